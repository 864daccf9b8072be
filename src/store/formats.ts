import { HookwrightError } from "../domain/errors.js";

/** This release reads and writes this format of the database. */
export const FORMAT = 2;

/** This row of the table `meta` names the latest format that has declared itself usable by releases of ours. */
const USABLE = `usable_by_${FORMAT}`;

/** Gives a row if this release may work on the database whose table `meta` has this name. */
export const selectUsable = (meta: string): string =>
  `SELECT 1 FROM ${meta} WHERE name = '${USABLE}' AND value = (SELECT value FROM ${meta} WHERE name = 'version')`;

export const OUTDATED =
  "it has been upgraded to a format that this release of Hookwright cannot work with. Replace this process with the newer release";

export const STILL_DELIVERING =
  "A process of Hookwright 0.1.0 is delivering from this database. Stop it, and then upgrade the database.";

/**
 * A migration takes a database from the format before to the one that its file is numbered with. It never changes once
 * it has been released.
 */
export interface Migration {
  sql: string;
  /** This says whether running processes of the format before may go on working afterwards. */
  compatible: boolean;
}

export interface StoredFormat {
  version: number;
  usable: boolean;
}

export function storedFormatOf(meta: readonly { name: string; value: string }[]): StoredFormat {
  const [version, usable] = ["version", USABLE].map((wanted) => meta.find(({ name }) => name === wanted)?.value);
  return { version: Number(version ?? 0), usable: usable === version };
}

/** Says whether migrations are needed. It throws where this release must not touch the database. */
export function isBehind({ version, usable }: StoredFormat, mayMigrate: boolean): boolean {
  if (version > FORMAT && !usable) {
    throw new HookwrightError(
      "newer_database",
      `This database has format ${version}, and this Hookwright knows formats up to ${FORMAT}. Upgrade Hookwright.`,
    );
  }
  if (version < FORMAT && !mayMigrate) {
    throw new HookwrightError(
      "migration_needed",
      `This database has format ${version}, and this Hookwright needs format ${FORMAT}. Run "hookwright migrate".`,
    );
  }
  return version < FORMAT;
}

/** Gives the SQL of the migrations after a format, and of the rows in the table `meta` that record them. */
export function stepsSql(migrations: readonly Migration[], fromVersion: number, meta: string): string {
  const steps = migrations.slice(fromVersion);
  const keepUsable = `UPDATE ${meta} SET value = '${FORMAT}' WHERE name LIKE 'usable_by_%' AND value = '${fromVersion}';`;
  return [
    ...steps.map(({ sql }) => sql),
    ...(steps.every(({ compatible }) => compatible) ? [keepUsable] : []),
    `INSERT INTO ${meta} VALUES ('version', '${FORMAT}'), ('${USABLE}', '${FORMAT}')`,
    "  ON CONFLICT (name) DO UPDATE SET value = excluded.value;",
  ].join("\n");
}

/** A lease that has longer than this to run was written before the clock stepped back, and not by a living node. */
export const LONGEST_LEASE_MS = 60_000;

export const LEASE_POLL_MS = 200;

/**
 * Says whether to go on waiting for the nodes of format 1, given the end of their latest lease when first seen and now.
 * The lease of a node that was killed runs out. One that is renewed has a living node behind it.
 */
export function awaitsOldNodes(firstEnd: number | null, latestEnd: number | null): boolean {
  if (latestEnd === null) return false;
  if (latestEnd > (firstEnd ?? 0)) throw new HookwrightError("migration_needed", STILL_DELIVERING);
  return true;
}

export function outdated(): HookwrightError {
  return new HookwrightError("store_unavailable", `The database is unavailable: ${OUTDATED}.`);
}
