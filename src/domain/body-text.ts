import { charsetOf, decode } from "../signatures/charsets.js";

/**
 * Converts a body to UTF-8 from the charset in its content type. A body that declares no other charset is returned as
 * it is.
 */
export function inUtf8(body: Buffer, contentType: string | null | undefined): Buffer {
  const charset = charsetOf(contentType);
  return charset ? Buffer.from(decode(body, charset)) : body;
}
