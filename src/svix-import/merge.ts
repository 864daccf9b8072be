import { hash } from "node:crypto";

export type Fields = Record<string, unknown>;

/** A digest of each field's value as it was last imported. A field that had no value has no digest. */
export type Digests = Record<string, string>;

/** Stands for a value that Svix has but does not reveal. */
export const WITHHELD = Symbol("withheld");

function inOrder(_: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function digestOf(value: unknown): string | undefined {
  const text = JSON.stringify(value ?? null, inOrder);
  return ["null", '""', "false", "{}"].includes(text) ? undefined : hash("sha256", text, "base64url").slice(0, 22);
}

interface Merged {
  /** The fields to change here. Null clears a field. */
  taken: Fields;
  /** The fields that both sides have changed in different ways. They keep the value that they have here. */
  conflicts: string[];
  digests: Digests;
}

/**
 * Merges three ways: it takes each field that has changed at Svix since `base`, unless the field has changed here too.
 */
export function merge(base: Digests, ours: Fields, theirs: Fields): Merged {
  const merged: Merged = { taken: {}, conflicts: [], digests: { ...base } };
  for (const name of new Set([...Object.keys(base), ...Object.keys(theirs)])) {
    if (theirs[name] === WITHHELD) continue;
    const [before, here, there] = [base[name], digestOf(ours[name]), digestOf(theirs[name])];
    if (there === before) continue;
    if (here !== before && here !== there) {
      // The field's digest is left as it was, so that every run reports the conflict until both sides agree.
      merged.conflicts.push(name);
      continue;
    }
    if (here !== there) merged.taken[name] = theirs[name] ?? null;
    if (there === undefined) delete merged.digests[name];
    else merged.digests[name] = there;
  }
  return merged;
}

/** Sorts a list that Svix stores as a set, and may therefore return in a different order each time. */
export function sorted(list: readonly string[] | null | undefined): string[] | null {
  return list ? list.toSorted() : null;
}
