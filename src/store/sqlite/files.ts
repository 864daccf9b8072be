import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, linkSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { HookwrightError, messageOf } from "../../domain/errors.js";

export const DEFAULT_DATABASE = "./hookwright-data/hookwright.db";

export function unlessItExists(create: () => void): void {
  try {
    create();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

/** Makes the file before SQLite does, so that only its owner can read the payloads. */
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

export function syncFolder(folder: string): void {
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

/** Makes a private file appear whole and on disk, or not at all. It fails with EEXIST if one is there. */
export function createWhole(path: string, fill: (draft: string) => void): void {
  const draft = `${path}.${randomUUID()}`;
  try {
    const descriptor = openSync(draft, "wx", 0o600);
    try {
      fill(draft);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    linkSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  syncFolder(dirname(path));
}
