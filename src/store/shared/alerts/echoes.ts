import { sql } from "kysely";
import { OPERATIONS_ID } from "../../../domain/records.js";
import { OPERATIONAL_HEADER } from "../../../domain/reporting/operational-events.js";
import type { Db } from "../tables.js";

// An echo is one of this installation's operational webhooks, received by one of its own sources.

const HEADERS = sql.ref("messages.headers");

/** This selects a message's headers if it may be an echo, and null otherwise. */
export const MARKED_HEADERS = sql<
  string | null
>`case when ${HEADERS} like ${`%"${OPERATIONAL_HEADER}"%`} then ${HEADERS} end`;

/**
 * Says, for each of the `MARKED_HEADERS`, whether its message is an echo. Another installation's events are not, and
 * are reported like any others.
 */
export async function findEchoes(db: Db, marked: (string | null)[]): Promise<boolean[]> {
  const senders = marked.map(
    (headers) => headers && (JSON.parse(headers) as Record<string, string>)[OPERATIONAL_HEADER],
  );
  const named = [...new Set(senders)].filter((id) => typeof id === "string");
  if (named.length === 0) return marked.map(() => false);
  const ours = await db
    .selectFrom("endpoints")
    .select("public_id")
    .where("owner_id", "=", db.selectFrom("owners").select("id").where("public_id", "=", OPERATIONS_ID))
    .where("public_id", "in", named)
    .execute();
  return senders.map((id) => ours.some(({ public_id }) => public_id === id));
}
