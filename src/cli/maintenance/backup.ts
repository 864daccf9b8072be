import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { settingError } from "../../settings.js";
import { keyFileOf } from "../../store/sqlite/key-file.js";
import { backUp } from "../../store/sqlite/maintenance/backup.js";
import type { CommandInput } from "../command.js";
import { existing, locate } from "../database.js";

export async function backup({ given, terminal, args: [file = ""] }: CommandInput): Promise<void> {
  const [location, destination] = [existing(locate(given)), resolve(file)];
  if (location.kind !== "sqlite")
    throw settingError(
      "--database",
      "backup is for SQLite. For PostgreSQL, use pg_dump, and keep the encryption key too",
    );
  if (existsSync(destination)) throw settingError("file", `${destination} exists, and is never overwritten`);
  if (!existsSync(dirname(destination))) throw settingError("file", `there is no folder ${dirname(destination)}`);
  backUp(location.path, destination);
  const keyFile = existsSync(keyFileOf(location.path)) ? keyFileOf(location.path) : null;
  await terminal.result({ file: destination, keyFile }, [
    `Wrote ${destination}`,
    `It cannot be opened without ${keyFile ? `the key file, ${keyFile}` : "HOOKWRIGHT_ENCRYPTION_KEY"}. Back that up too, in another place.`,
  ]);
}
