import { sql } from "kysely";
import { write } from "../operation.js";

// A message's repeats are counted on its deduplication key, whose row is small and outlives the message.

export interface Repeats {
  ownerKey: number;
  dedupeKey: string;
  count: number;
}

/** The largest value of PostgreSQL's `integer`. */
const MAX_REPEATS = 2 ** 31 - 1;

/** Selects a message's repeats, or null if it has none. Adding 0 keeps the planner on the index of repeated keys. */
export const REPEATS = sql<number | null>`case when ${sql.ref("messages.provenance")} is not null then (
  select sum(k.repeats) from ${sql.table("event_keys")} k where k.repeats is not null
    and k.message_public_id = ${sql.ref("messages.public_id")} and k.owner_id + 0 = ${sql.ref("messages.owner_id")}) end`;

export const repeats = {
  add: write(async (trx, counts: Repeats[]) => {
    for (const { ownerKey, dedupeKey, count } of counts)
      await trx
        .updateTable("event_keys")
        .set({ repeats: sql`coalesce(repeats, 0) + ${count}` })
        .where("owner_id", "=", ownerKey)
        .where("event_id", "=", dedupeKey)
        .where(sql`coalesce(repeats, 0)`, "<=", MAX_REPEATS - count)
        .execute();
  }),
};
