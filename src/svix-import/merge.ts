import { hash } from "node:crypto";

export type Fields = Record<string, unknown>;

/** For each field, a digest of what was last brought over. A field that had no value has none. */
export type Digests = Record<string, string>;

/** Stands for a value that Svix has and does not show. */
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
  /** The fields to change. Null clears one. */
  taken: Fields;
  /** Those that both sides have changed, differently. Ours stay. */
  conflicts: string[];
  digests: Digests;
}

/** Takes what has changed at Svix since `base`, unless it has changed here too. */
export function merge(base: Digests, ours: Fields, theirs: Fields): Merged {
  const merged: Merged = { taken: {}, conflicts: [], digests: { ...base } };
  for (const name of new Set([...Object.keys(base), ...Object.keys(theirs)])) {
    if (theirs[name] === WITHHELD) continue;
    const [before, here, there] = [base[name], digestOf(ours[name]), digestOf(theirs[name])];
    if (there === before) continue;
    if (here !== before && here !== there) {
      // The base stays, so that every run reports it until the two agree.
      merged.conflicts.push(name);
      continue;
    }
    if (here !== there) merged.taken[name] = theirs[name] ?? null;
    if (there === undefined) delete merged.digests[name];
    else merged.digests[name] = there;
  }
  return merged;
}

/** Svix keeps sets, which it may list in another order each time. */
export function sorted(list: readonly string[] | null | undefined): string[] | null {
  return list ? list.toSorted() : null;
}
