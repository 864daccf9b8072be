import { isId } from "../ids.js";
import { MINUTE } from "../quantities.js";
import type { OwnerRecord } from "../records.js";
import type { Alert, AlertType, OfApp, OfGroup, OfSource } from "./operational-events.js";

/** The least time between two alerts of a type. */
export const ALERT_GAP_MS = 5 * MINUTE;
/** An endpoint must fail for this long before an alert reports it. */
export const FAILING_AFTER_MS = MINUTE;
const MAX_ITEMS = 50;

/** One thing that an alert counts. */
export interface Incident {
  type: AlertType;
  at: number;
  count: number;
  reason: string | null;
  ownerKey: number | null;
  /** Incidents with the same subject share an item, which shows the latest one's fields. */
  subject: string;
  fields: object;
}

type Item = Pick<Incident, "ownerKey" | "subject" | "fields" | "count">;

/** The incidents gathered for an alert that is not yet sent. Its size is bounded, however many it has counted. */
export interface Gathered {
  count: number;
  since: number;
  until: number;
  reasons: Record<string, number>;
  items: Item[];
  truncated: boolean;
}

export function ownerFields({ id, uid }: Pick<OwnerRecord, "id" | "uid">): OfApp | OfSource | OfGroup {
  if (isId("grp", id)) return { groupId: id, groupUid: uid };
  return isId("src", id) ? { sourceId: id, sourceUid: uid } : { appId: id, appUid: uid };
}

export function gatherIncidents(before: Gathered | null, incidents: readonly Incident[]): Gathered {
  let { count = 0, since = Infinity, until = 0, truncated = false } = before ?? {};
  const reasons = { ...before?.reasons };
  const items = new Map(before?.items.map((item) => [item.subject, item]));
  for (const { at, count: more, reason, ownerKey, subject, fields } of incidents) {
    count += more;
    [since, until] = [Math.min(since, at), Math.max(until, at)];
    if (reason !== null) reasons[reason] = (reasons[reason] ?? 0) + more;
    const known = items.get(subject);
    if (known || items.size < MAX_ITEMS)
      items.set(subject, { ownerKey, subject, fields, count: (known?.count ?? 0) + more });
    else truncated = true;
  }
  return { count, since, until, reasons, items: [...items.values()], truncated };
}

/**
 * Makes the alert's data, without the items of owners that have been deleted. Gives null if nothing is left to tell.
 */
export function alertOf(gathered: Gathered, live: ReadonlySet<number>): Alert | null {
  const items = gathered.items.filter(({ ownerKey }) => ownerKey === null || live.has(ownerKey));
  if (items.length === 0 && !gathered.truncated) return null;
  return {
    ...gathered,
    since: new Date(gathered.since).toISOString(),
    until: new Date(gathered.until).toISOString(),
    items: items.map(({ fields, count }) => ({ ...fields, count })),
  };
}
