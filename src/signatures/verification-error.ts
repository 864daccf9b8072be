import { brand } from "./brand.js";

/** The `code` of a `VerificationError`. */
export type VerificationErrorCode =
  "missing_header" | "malformed_header" | "timestamp_out_of_range" | "signature_mismatch" | "unusable_secret";

/**
 * Says why a request did not verify. The code `unusable_secret` means a fault in your own configuration, and every other
 * code a fault in the request.
 *
 * @example
 * if (error instanceof VerificationError && error.code !== "unusable_secret") return new Response(null, { status: 401 });
 */
export class VerificationError extends Error {
  static {
    brand(VerificationError, "VerificationError");
  }

  override readonly name = "VerificationError";
  /** The reason, in a form that stays the same between releases. */
  readonly code: VerificationErrorCode;

  constructor(code: VerificationErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}
