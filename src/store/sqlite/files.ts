import { randomBytes, randomUUID } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { HookwrightError, messageOf } from "../../domain/errors.js";
import { KEY_BYTES, parseEncryptionKey } from "../../domain/vault.js";

export const DEFAULT_DATABASE = "./hookwright-data/hookwright.db";

function unlessItExists(create: () => void): void {
  try {
    create();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

/** Made here so that only its owner can read the payloads. */
export function createDatabaseFile(path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    if (path === resolve(DEFAULT_DATABASE)) {
      unlessItExists(() => writeFileSync(join(dirname(path), ".gitignore"), "*\n", { flag: "wx" }));
    }
    // Never open a file that exists: closing it would drop the locks that SQLite holds on it in this process.
    unlessItExists(() => writeFileSync(path, "", { flag: "wx", mode: 0o600 }));
  } catch (cause) {
    throw new HookwrightError("store_unavailable", `The database cannot be created: ${messageOf(cause)}.`, { cause });
  }
}

function syncFolder(folder: string): void {
  try {
    const descriptor = openSync(folder, "r");
    try {
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
  } catch {
    // Windows cannot sync a folder, and has no need to.
  }
}

/** The key in the file beside the database. It is made only while nothing has been encrypted yet. */
export function keyBeside(databasePath: string, mayCreate: boolean): Buffer {
  const path = `${databasePath}.key`;
  if (!existsSync(path)) {
    if (!mayCreate) {
      const advice = "Restore that file, or set HOOKWRIGHT_ENCRYPTION_KEY (the option encryptionKey)";
      throw new HookwrightError(
        "wrong_encryption_key",
        `This database is encrypted, and ${path} is missing. ${advice}.`,
      );
    }
    // Linked into place whole, so that processes which start together all read the same key.
    const draft = `${path}.${randomUUID()}`;
    try {
      writeFileSync(draft, `${randomBytes(KEY_BYTES).toString("base64")}\n`, { mode: 0o600, flush: true });
      unlessItExists(() => linkSync(draft, path));
    } finally {
      rmSync(draft, { force: true });
    }
    syncFolder(dirname(path));
  }
  try {
    return parseEncryptionKey(readFileSync(path, "utf8"));
  } catch (cause) {
    const reason = cause instanceof RangeError ? "it does not hold 32 bytes in base64" : messageOf(cause);
    throw new HookwrightError("wrong_encryption_key", `The key file ${path} is unusable: ${reason}.`, { cause });
  }
}
