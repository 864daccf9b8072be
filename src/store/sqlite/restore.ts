import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { hasCode } from "../../domain/errors.js";
import { syncFolder } from "./files.js";
import { backUp } from "./maintenance/backup.js";
import { exportFrom } from "./maintenance/export.js";

/**
 * The log files move with the database. A log that stayed would be played into the next file of that name, and corrupt
 * it.
 */
const SUFFIXES = ["-shm", "-wal", ""];

function requireUnused(path: string): void {
  try {
    exportFrom(path).close();
  } catch (error) {
    // Other errors are ignored, because a missing or damaged database is just what a restore is for.
    if (hasCode(error, "database_in_use")) throw error;
  }
}

/** Puts a copy of `backup` at `path` if `check` accepts it. Gives the new name of the database that was there. */
export async function restoreTo(
  path: string,
  backup: string,
  check: (draft: string) => Promise<void>,
): Promise<string | null> {
  const time = new Date().toISOString().replaceAll(":", "");
  const [draft, kept] = [`${path}.from-${time}`, `${path}.until-${time}`];
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    backUp(backup, draft);
    await check(draft);
    requireUnused(path);
    for (const suffix of SUFFIXES) if (existsSync(path + suffix)) renameSync(path + suffix, kept + suffix);
    renameSync(draft, path);
    syncFolder(dirname(path));
    return existsSync(kept) ? kept : null;
  } finally {
    for (const suffix of SUFFIXES) rmSync(draft + suffix, { force: true });
  }
}
