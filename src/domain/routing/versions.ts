import { invalid } from "../errors.js";

// A stamp is a reading of one counter, which rises with every change to any type's versions.

/** One shape of an event type's data. */
export interface Version {
  /** The version's name, which is a date: `YYYY-MM` or `YYYY-MM-DD`. */
  version: string;
  schema: Record<string, unknown>;
  /**
   * The source of `function downgrade(data)`, which returns the previous version's data. The first version has none.
   */
  downgrade: string | null;
  retired: boolean;
}

export interface StampedVersion extends Version {
  /** The stamp of the write that added the version. */
  stamp: number;
}

/** The fields of a version that decide whether an endpoint gets it. */
export type VersionMark = Pick<StampedVersion, "version" | "stamp" | "retired">;

export interface Pin {
  apiVersion: string | null;
  /**
   * The stamp from when the endpoint was made, or its `apiVersion` last changed. It pins the endpoint with no write
   * when a version is added.
   */
  catalogueStamp: number;
}

/** A version as a write gives it. If `retired` is left out, it stays as it is. */
export type VersionChange = Omit<Version, "retired"> & { retired?: boolean | undefined };

/** Gives a version as a full date, so that versions compare as text. */
export function dayOf(version: string): string {
  return version.length === 7 ? `${version}-01` : version;
}

/** Finds a version by its name, or gives -1 if there is no such version. */
export function indexOfVersion(versions: readonly Pick<Version, "version">[], name: string): number {
  const day = dayOf(name);
  return versions.findIndex(({ version }) => dayOf(version) === day);
}

/**
 * Finds the index of the version that an endpoint is on. `versions` are oldest first, and at least one is not retired.
 */
export function pinnedIndex(versions: readonly VersionMark[], { apiVersion, catalogueStamp }: Pin): number {
  const day = apiVersion === null ? null : dayOf(apiVersion);
  // For a type that came after the endpoint, a date chooses among the versions that the type began with.
  const horizon = day === null ? catalogueStamp : Math.max(catalogueStamp, versions[0]?.stamp ?? 0);
  const newest = versions.findLastIndex(({ version, stamp, retired }) => {
    if (retired) return false;
    if (day === null) return stamp <= horizon;
    return dayOf(version) === day || (stamp <= horizon && dayOf(version) < day);
  });
  return newest >= 0 ? newest : versions.findIndex(({ retired }) => !retired);
}

/** Gives the versions after a write at `stamp`. It throws unless the write only appends, corrects and retires. */
export function reviseVersions(
  current: readonly StampedVersion[],
  changes: readonly VersionChange[],
  stamp: number,
): StampedVersion[] {
  const lost = current.findIndex(({ version }, index) => changes[index]?.version !== version);
  if (lost >= 0) {
    const names = current.map(({ version }) => version).join(", ");
    throw invalid(["versions"], `must begin with those that the type has: ${names}. Retire a version that is not used`);
  }
  const revised = changes.map(({ version, schema, downgrade, retired }, index): StampedVersion => {
    const at = ["versions", String(index)];
    const [before, previous] = [current[index], changes[index - 1]];
    if (previous && dayOf(version) <= dayOf(previous.version))
      throw invalid([...at, "version"], `must be later than ${previous.version}`);
    if (previous && downgrade === null)
      throw invalid([...at, "downgrade"], `is required, to make the data of ${previous.version}`, "missing");
    if (!previous && downgrade !== null) throw invalid([...at, "downgrade"], "is not for the first version");
    if (before?.retired && retired === false)
      throw invalid([...at, "retired"], "cannot be undone, because endpoints would move back to the version");
    return { version, schema, downgrade, retired: retired ?? before?.retired ?? false, stamp: before?.stamp ?? stamp };
  });
  if (revised.length > 0 && revised.every(({ retired }) => retired))
    throw invalid(["versions"], "must keep one version that is not retired");
  return revised;
}

/** Lists the versions that these changes would retire, which no endpoint may still be on. */
export function newlyRetired(
  current: readonly VersionMark[],
  changes: readonly Pick<VersionChange, "version" | "retired">[],
): string[] {
  const names = new Set(changes.flatMap(({ version, retired }) => (retired ? dayOf(version) : [])));
  return current.flatMap(({ version, retired }) => (!retired && names.has(dayOf(version)) ? version : []));
}

/** Lists the versions in use that are older than the newest, whose endpoints need downgrades. */
export function outdated(versions: readonly VersionMark[]): string[] {
  return versions.flatMap(({ version, retired }) => (retired ? [] : version)).slice(0, -1);
}
