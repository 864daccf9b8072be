import type { OwnerView } from "../session/owner-view";
import { matchesType, useCatalogue } from "./catalogue";

const MAX_WARNINGS = 5;
const MAX_COMPARED_CHARS = 64;

/** Counts the characters that must be added, removed or replaced to turn one text into the other. */
function distance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let at = 0; at < from.length; at++) {
    const next = [at + 1];
    for (let index = 0; index < to.length; index++) {
      const replaced = (row[index] as number) + (from[at] === to[index] ? 0 : 1);
      next.push(Math.min(replaced, (row[index + 1] as number) + 1, (next[index] as number) + 1));
    }
    row = next;
  }
  return row[to.length] as number;
}

/** Finds the name that is most like `given`. For a pattern it finds a pattern, such as `invoice.*`. */
function nearest(given: string, names: string[]): string | undefined {
  const plain = (text: string): string => text.slice(0, MAX_COMPARED_CHARS).toLowerCase();
  const all = given.endsWith("*") ? [...new Set(names.map((name) => name.replace(/\.[^.]*$/, ".*")))] : names;
  const containing = all.filter((name) => plain(name).includes(plain(given)));
  return (containing.length > 0 ? containing : all)
    .map((name) => ({ name, edits: distance(plain(given), plain(name)) }))
    .sort((a, b) => a.edits - b.edits)[0]?.name;
}

/** Warns of each name or pattern that matches nothing in the catalogue. With no catalogue there is nothing to go by. */
export function TypeWarning({ kind, types }: { kind: OwnerView["kind"]; types: string[] }) {
  const names = (useCatalogue(kind).data ?? []).map(({ name }) => name);
  const unknown = types.filter((type) => type && names.length > 0 && !names.some((name) => matchesType(type, name)));
  return (
    <div className="type-warning" aria-live="polite">
      {unknown.slice(-MAX_WARNINGS).map((type) => (
        <p key={type}>
          <code>{type}</code> is not in the catalogue. Did you mean <code>{nearest(type, names)}</code>?
        </p>
      ))}
    </div>
  );
}
