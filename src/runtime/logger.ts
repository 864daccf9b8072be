type Write = (fields: object, message: string) => void;

/** A pino logger fits. No secret, header value or payload is ever passed to it. */
export interface Logger {
  info: Write;
  warn: Write;
  error: Write;
}
