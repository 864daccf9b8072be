type Write = (fields: object, message: string) => void;

/** Where Hookwright writes its log. A pino logger fits. No secret, header value or payload is ever passed to it. */
export interface Logger {
  info: Write;
  warn: Write;
  error: Write;
}
