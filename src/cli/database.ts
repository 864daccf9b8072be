import { existsSync } from "node:fs";
import { parseEncryptionKey } from "../domain/vault.js";
import { parseDatabase, settingError } from "../settings.js";
import type { Location } from "../store/open.js";
import type { Given } from "./flags.js";

export function locate(given: Given): Location {
  return given.read("database", parseDatabase);
}

export function isMissing(location: Location): boolean {
  return location.kind === "sqlite" && !existsSync(location.path);
}

/**
 * Refuses a SQLite file that does not exist. Run in the wrong folder, a command would otherwise create an empty
 * database and seem to have worked.
 */
export function existing(location: Location, flag = "--database"): Location {
  if (isMissing(location)) throw settingError(flag, `there is no database at ${shown(location)}`);
  return location;
}

/** Describes a database for the user. A URL loses its login and its query, since either may hold a password. */
export function shown(location: Location): string {
  if (location.kind === "sqlite") return location.path;
  const text = String(location.target);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // If an @ follows the host, the parser may have taken a part of the password for the host.
  return url && !`${url.pathname}${url.search}${url.hash}`.includes("@")
    ? `${url.protocol}//${url.host}${url.pathname}`
    : "PostgreSQL";
}

/** The file that the first admin token is written to when it cannot be printed. */
export const tokenFileOf = (databasePath: string): string => `${databasePath}.token`;

export function givenKey(given: Given, name: "encryptionKey" | "newEncryptionKey"): Uint8Array | null {
  return given.optional(name, parseEncryptionKey) ?? null;
}
