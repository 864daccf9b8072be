import { HookwrightError } from "../domain/errors.js";

const MAX_FRAMES = 12;
const MAX_CAUSES = 3;
const FRAME = /^ +at .*(:\d+:\d+\)?|\((<anonymous>|native|index \d+)\))$/;
// Only the codes of Node, undici and SQLite are logged. An application's own `code` may be anything, such as a
// voucher's.
const KNOWN_CODE = /^(E[A-Z]{2,15}|(ERR|EAI|UND_ERR|SQLITE|HPE)_[A-Z\d_]{2,50})$/;
const POSTGRES_NAMES = ["code", "schema", "table", "column", "constraint", "routine"];

/** What can be said of an error without quoting any value that it was about. */
interface LoggableError {
  name: string;
  code?: string;
  message?: string;
  /** The stack's frames, without the message that comes before them. */
  stack?: string;
  cause?: LoggableError;
}

function framesOf({ stack, message }: Error): string {
  const text = String(stack ?? "");
  const at = message ? text.indexOf(message) : -1;
  // A message of several lines may hold some that look like frames.
  const lines = (at === -1 ? text : text.slice(at + message.length)).split("\n").slice(1);
  return lines
    .filter((line) => FRAME.test(line))
    .slice(0, MAX_FRAMES)
    .join("\n");
}

/**
 * Reduces an error to its name, code and stack. Messages are left out, because parsers, drivers and handlers quote
 * their input in them.
 */
export function outlineOf(thrown: unknown, causes = MAX_CAUSES): LoggableError {
  if (!(thrown instanceof Error)) return { name: typeof thrown };
  const fields = thrown as Error & Record<string, unknown>;
  const ours = thrown instanceof HookwrightError;
  const names =
    typeof fields.severity === "string"
      ? POSTGRES_NAMES
      : ours || KNOWN_CODE.test(String(fields.code))
        ? ["code", "syscall"]
        : [];
  return {
    name: /^\w{1,64}$/.test(thrown.name) ? thrown.name : "Error",
    ...Object.fromEntries(names.flatMap((name) => (typeof fields[name] === "string" ? [[name, fields[name]]] : []))),
    stack: framesOf(thrown),
    ...(thrown.cause !== undefined && causes > 0 && { cause: outlineOf(thrown.cause, causes - 1) }),
  };
}

/** Outlines an error from Hookwright's own work, and keeps its message where that is known to quote no value. */
export function loggable(thrown: unknown): LoggableError {
  const outline = outlineOf(thrown);
  const code = outline.code ?? "";
  // SQLite's messages quote no bound value, and those of PostgreSQL's class 42 name only tables, columns and rights.
  const safe = thrown instanceof HookwrightError ? code !== "invalid_input" : /^(SQLITE_|42)/.test(code);
  return safe ? { ...outline, message: (thrown as Error).message } : outline;
}
