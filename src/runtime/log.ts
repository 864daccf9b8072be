import { createRequire } from "node:module";
import { isatty } from "node:tty";
import pino, { type DestinationStream, type Level, type Logger as Pino } from "pino";
import { loggable } from "./loggable.js";
import type { Logger } from "./logger.js";

const STDERR = 2;

/** This class marks an error that `loggable` has already reduced, so that it is not reduced twice. */
class Logged {}

const logged = (error: unknown): Logged =>
  error instanceof Logged ? error : Object.assign(new Logged(), loggable(error));

const serializers = {
  err: logged,
  // Fastify's own serializer would log the URL, which for a source holds its token.
  req: (request: { method?: string; routeOptions?: { url?: string } }): object => ({
    method: request.method,
    route: request.routeOptions?.url,
  }),
};

function readable(destination: DestinationStream): DestinationStream {
  // The formatter is loaded only here, since a server's log is rarely a terminal.
  const { prettyFactory } = createRequire(import.meta.url)("pino-pretty") as typeof import("pino-pretty");
  const format = prettyFactory({ ignore: "pid,hostname,name", translateTime: "SYS:HH:MM:ss", singleLine: true });
  return { write: (line) => destination.write(format(line)) };
}

function standardError(): DestinationStream {
  // A log that cannot be written, on a full disk say, must not stop deliveries or fill the memory.
  const destination = pino.destination({ dest: STDERR, sync: true, maxLength: 1 << 20 }).on("error", () => {});
  return isatty(STDERR) ? readable(destination) : destination;
}

/** Makes a logger that writes JSON lines to standard error, or readable text where that is a terminal. */
export function createLog(level: Level | "silent", destination = standardError()): Pino {
  return pino({ name: "hookwright", level, serializers }, destination);
}

/** Wraps a logger so that an `err` reaches it without the secrets or payloads that the error may quote. */
export function withSafeErrors(log: Logger): Logger {
  const at = (level: keyof Logger) => (fields: object, message: string) =>
    log[level]("err" in fields ? { ...fields, err: logged(fields.err) } : fields, message);
  return { info: at("info"), warn: at("warn"), error: at("error") };
}
