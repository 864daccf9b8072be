import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { messageOf } from "../domain/errors.js";
import { formatSize, KIB } from "../domain/quantities.js";
import { readAll } from "../runtime/streams.js";
import { settingError } from "../settings.js";
import type { CommandInput } from "./command.js";
import type { Terminal } from "./terminal.js";

const MAX_SECRET_BYTES = 16 * KIB;

export const nameOfInput = (path: string): string => (path === "-" ? "standard input" : path);

/** Reads a file, or standard input if the path is `-`. */
export async function readInput(terminal: Terminal, path: string, maxBytes: number): Promise<Buffer> {
  try {
    const stream = (path === "-" ? terminal.host.stdin : createReadStream(path)) as AsyncIterable<Buffer>;
    return await readAll(stream, maxBytes, () => new RangeError(`it is over ${formatSize(maxBytes)}`));
  } catch (error) {
    throw settingError(nameOfInput(path), `cannot be read: ${messageOf(error)}`);
  }
}

/** Reads UTF-8 text. A byte-order mark, if there is one, is kept. */
export async function readText(terminal: Terminal, path: string, maxBytes: number): Promise<string> {
  const bytes = await readInput(terminal, path, maxBytes);
  const text = bytes.toString();
  // NULs are refused too, because UTF-16 with no byte-order mark and no accents is valid UTF-8 that is full of them.
  if (isUtf8(bytes) && !text.includes("\0")) return text;
  const line = text.slice(0, text.replaceAll("\0", "\ufffd").indexOf("\ufffd")).split("\n").length;
  throw settingError(`${nameOfInput(path)}, line ${line}`, "is not UTF-8 text. Save it as UTF-8");
}

export interface SecretFlags {
  secret?: string;
  secretFile?: string;
}

export async function readSecret({ given, terminal, flags }: CommandInput<SecretFlags>): Promise<string | undefined> {
  if (flags.secretFile === undefined) return given.text("secret");
  if (flags.secret !== undefined) throw settingError("--secret", "cannot be given with --secret-file");
  return (await readText(terminal, flags.secretFile, MAX_SECRET_BYTES)).trim();
}
