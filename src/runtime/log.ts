import { createRequire } from "node:module";
import { isatty } from "node:tty";
import pino, { type DestinationStream, type Level, type Logger as Pino } from "pino";
import { loggable } from "./loggable.js";
import type { Logger } from "./logger.js";

const STDERR = 2;

/** Marks what `loggable` has been over. */
class Logged {}

const logged = (error: unknown): Logged =>
  error instanceof Logged ? error : Object.assign(new Logged(), loggable(error));

const serializers = {
  err: logged,
  // Fastify's own would give the URL, which for a source holds its token.
  req: (request: { method?: string; routeOptions?: { url?: string } }): object => ({
    method: request.method,
    route: request.routeOptions?.url,
  }),
};

function readable(destination: DestinationStream): DestinationStream {
  // Loaded only here, since a server's log is rarely a terminal.
  const { prettyFactory } = createRequire(import.meta.url)("pino-pretty") as typeof import("pino-pretty");
  const format = prettyFactory({ ignore: "pid,hostname,name", translateTime: "SYS:HH:MM:ss", singleLine: true });
  return { write: (line) => destination.write(format(line)) };
}

function standardError(): DestinationStream {
  // A log that cannot be written, on a full disk say, must not stop deliveries or fill the memory.
  const destination = pino.destination({ dest: STDERR, sync: true, maxLength: 1 << 20 }).on("error", () => {});
  return isatty(STDERR) ? readable(destination) : destination;
}

/** JSON lines on standard error, or text where that is a terminal. */
export function createLog(level: Level | "silent", destination = standardError()): Pino {
  return pino({ name: "hookwright", level, serializers }, destination);
}

/** Any logger, kept from the values that an `err` carries. */
export function withSafeErrors(log: Logger): Logger {
  const at = (level: keyof Logger) => (fields: object, message: string) =>
    log[level]("err" in fields ? { ...fields, err: logged(fields.err) } : fields, message);
  return { info: at("info"), warn: at("warn"), error: at("error") };
}
