import { createHash } from "node:crypto";
import type { Named } from "../naming.js";
import type { Db } from "../tables.js";
import type { Candidate } from "./finder.js";

/** The oldest dismissals make room for new ones. They do not expire, because their problems may not. */
const MAX_DISMISSALS = 10_000;

export interface Dismissal extends Named {
  key: string;
  mark: number;
}

/** A problem's key is a hash, because it is shown to users, and rows' keys never leave the process. */
export const keyOf = (kind: string, { ownerKey, endpointKey, subject }: Candidate): string =>
  createHash("sha256").update([kind, ownerKey, endpointKey, subject].join()).digest("hex").slice(0, 24);

/** Gives the mark up to which each problem has been dismissed. */
export async function readDismissals(db: Db): Promise<Map<string, number>> {
  const rows = await db.selectFrom("dismissals").select(["problem", "mark"]).where("created_at", ">", 0).execute();
  return new Map(rows.map(({ problem, mark }) => [problem, mark]));
}

/** Says whether the dismissal was stored. It is not if another already covers as much. */
export async function saveDismissal(trx: Db, dismissal: Dismissal, now: number): Promise<boolean> {
  const { key, mark, ownerKey = null, endpointKey } = dismissal;
  const owner = endpointKey ? trx.selectFrom("endpoints").select("owner_id").where("id", "=", endpointKey) : ownerKey;
  const saved = await trx
    .insertInto("dismissals")
    .values({ problem: key, mark, owner_id: owner, created_at: now })
    .onConflict((conflict) =>
      conflict.column("problem").doUpdateSet({ mark, created_at: now }).where("dismissals.mark", "<", mark),
    )
    .returning("problem")
    .executeTakeFirst();
  const newest = trx.selectFrom("dismissals").select("created_at").orderBy("created_at", "desc");
  await trx.deleteFrom("dismissals").where("created_at", "<=", newest.limit(1).offset(MAX_DISMISSALS)).execute();
  return saved !== undefined;
}
