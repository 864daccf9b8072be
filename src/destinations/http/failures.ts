import type { AttemptError, AttemptErrorCode } from "../../domain/attempts/attempt.js";

/** An error whose message is already fit for the attempt log. */
export class SendFailure extends Error {
  readonly kind: AttemptErrorCode;

  constructor(kind: AttemptErrorCode, message: string) {
    super(message);
    this.kind = kind;
  }
}

const TLS_CODE = /^ERR_(TLS|SSL|OSSL)_|CERT|^UNABLE_TO_|^EPROTO$|^INVALID_(CA|PURPOSE)$|^PATH_LENGTH_EXCEEDED$/;
const RESET_CODES = new Set(["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"]);
const NOT_HTTP_CODES = new Set(["UND_ERR_HEADERS_OVERFLOW", "UND_ERR_RES_CONTENT_LENGTH_MISMATCH"]);

/** Says whether `explain` knows the error: one of the guard's, of a socket's, or of TLS. */
export function isNetworkError(error: Error): boolean {
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (error instanceof SendFailure || syscall !== undefined) return true;
  return (
    typeof code === "string" &&
    (TLS_CODE.test(code) || RESET_CODES.has(code) || /^(UND_ERR_|ECONN|ETIMEDOUT$)/.test(code))
  );
}

/** Describes a network error in plain words, because customers read the attempt log. */
export function explain(error: Error): AttemptError {
  if (error instanceof SendFailure) return { code: error.kind, message: error.message };
  // With several addresses, each has an error of its own. The last is that of the address which had the most time.
  if (error instanceof AggregateError && error.errors.length > 0) return explain(error.errors.at(-1));
  const { code = "", reason } = error as Error & { code?: string; reason?: string };
  if (code === "ECONNREFUSED") {
    return { code: "connection_refused", message: "The connection was refused: nothing is listening on that port." };
  }
  if (code === "UND_ERR_CONNECT_TIMEOUT" || code === "ETIMEDOUT") {
    return { code: "timeout", message: "The connection timed out." };
  }
  if (TLS_CODE.test(code)) return { code: "tls", message: `The TLS handshake failed: ${reason ?? error.message}.` };
  if (RESET_CODES.has(code)) {
    return { code: "connection_reset", message: "The endpoint closed or reset the connection before it had answered." };
  }
  if (error.name === "HTTPParserError" || NOT_HTTP_CODES.has(code)) {
    return { code: "invalid_response", message: `The answer was not valid HTTP: ${error.message}.` };
  }
  return { code: "connection_failed", message: `The connection failed: ${code || error.message}.` };
}
