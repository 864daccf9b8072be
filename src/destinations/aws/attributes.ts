import type { OutgoingMessage } from "../destination-kind.js";

export interface AttributeRules {
  maxCount: number;
  maxBytes: number;
  allows(name: string, value: string): boolean;
}

/** The headers up to this one are the id and the signature. */
const FIRST_AFTER_SIGNATURE = "hookwright-event-type";

/** Chooses the headers that a service can carry, the most needed first. It throws rather than leave out the signature. */
export function chooseHeaders({ headers }: OutgoingMessage, rules: AttributeRules): [string, string][] {
  const chosen: [string, string][] = [];
  let bytes = 0;
  let needed = true;
  for (const [name, value] of Object.entries(headers)) {
    if (name === FIRST_AFTER_SIGNATURE) needed = false;
    const size = name.length + Buffer.byteLength(value);
    if (chosen.length < rules.maxCount && bytes + size <= rules.maxBytes && rules.allows(name, value)) {
      chosen.push([name, value]);
      bytes += size;
    } else if (needed) throw new Error(`The target cannot carry the header ${name}. Choose another signature scheme.`);
  }
  return chosen;
}
