import { createBrotliDecompress, createInflateRaw, createUnzip } from "node:zlib";
import type { HeldBody } from "../../runtime/bodies/held-body.js";
import { isForm } from "../../signatures/forms.js";
import { headerValue } from "../reading/event-headers.js";
import type { InboundRequest } from "../reading/reading.js";
import { Refusal } from "./rejections.js";
import type { IngestRequest } from "./request.js";

const MAX_CODINGS = 3;
const SUPPORTED = ["gzip", "x-gzip", "deflate", "br"];
// Node 20 cannot undo these codings. Any other word in the header, such as `utf-8`, is no coding at all, and is ignored.
const UNSUPPORTED = ["zstd", "compress", "x-compress"];

export type RequestBody = Pick<InboundRequest, "body" | "packed">;

/** The codings that a `Content-Encoding` header names, in the order in which to undo them. */
function codingsOf(header: string | undefined): string[] {
  if (header === undefined) return [];
  const named = header.split(",").map((name) => name.trim().toLowerCase());
  const codings = named.filter((name) => SUPPORTED.includes(name)).reverse();
  if (named.some((name) => UNSUPPORTED.includes(name)) || codings.length > MAX_CODINGS)
    throw new Refusal(
      "unsupported_encoding",
      `The Content-Encoding must be gzip, deflate or br, and at most ${MAX_CODINGS} of them.`,
    );
  return codings;
}

/** Undoes each coding, or gives undefined if the bytes are not in the codings that their header names. */
async function unpack(held: HeldBody, packed: Buffer, codings: string[]): Promise<Buffer | undefined> {
  let body = packed;
  for (const coding of codings) {
    const input = body;
    // Some senders' deflate lacks zlib's header, whose first byte names the method 8.
    const bare = coding === "deflate" && ((input[0] ?? 0) & 0x0f) !== 8;
    const decoder = coding === "br" ? createBrotliDecompress() : bare ? createInflateRaw() : createUnzip();
    try {
      body = await held.read(async (take) => {
        for await (const chunk of decoder.end(input)) take(chunk as Buffer);
      });
    } catch (error) {
      if ("errno" in (error as Error)) return undefined;
      throw error;
    }
    // These two codings have no checksum, so the start of a plain text can pass for a whole stream.
    if ((bare || coding === "br") && decoder.bytesWritten < input.length) return undefined;
  }
  return body;
}

/** Reads and decompresses a body. The size limit holds for its bytes as they came, and again after each coding is undone. */
export async function readRequestBody({ headers, readBody }: IngestRequest, held: HeldBody): Promise<RequestBody> {
  const codings = codingsOf(headerValue(headers, "content-encoding"));
  const sent = await held.read(readBody, headers["content-length"]);
  // Express's raw parser unpacks a body and leaves its header, so one that cannot be unpacked is stored as it came.
  const unpacked = codings.length > 0 && sent.length > 0 ? await unpack(held, sent, codings) : undefined;
  const body = unpacked ?? sent;
  held.holdForParsing(body, isForm(headerValue(headers, "content-type")?.trim()));
  return { body, packed: unpacked && sent };
}
