import { MINUTE } from "../../../domain/quantities.js";
import { KIND_OF_MODE } from "../../../domain/records.js";
import { CURRENT_KEY, skipScan, WAITING } from "../indexes.js";
import { stateOf } from "../inputs/input-state.js";
import { allInputs } from "../inputs/inputs.js";
import { count, type Finder, MAX_CANDIDATES, MAX_ITEM_COUNT } from "./finder.js";

/** A restart or a deployment leaves nobody at work for a moment, which is not reported. */
const IDLE_AFTER_MS = MINUTE;

export const stoppedDelivery: Finder = async (db, { now }) => {
  if ((await count(db, db.selectFrom("nodes").where("expires_at", ">", now))) > 0) return [];
  const waiting = db.selectFrom("pending").where(WAITING).where("endpoint_id", "=", CURRENT_KEY);
  const pushed = db
    .selectFrom("endpoints")
    .where("id", "=", CURRENT_KEY)
    .where("paused", "=", 0)
    .where("kind", "not in", [KIND_OF_MODE.pulled, KIND_OF_MODE.handled]);
  const lanes = await skipScan<{ dueAt: number; pushed: number | null }>(
    db,
    { table: "pending", column: "endpoint_id", where: WAITING },
    { dueAt: waiting.select("due_at").orderBy("due_at").limit(1), pushed: pushed.select("id") },
    MAX_CANDIDATES,
  );
  const since = lanes.reduce((first, { dueAt, pushed }) => (pushed === null ? first : Math.min(first, dueAt)), now);
  if (since > now - IDLE_AFTER_MS) return [];
  const messages = db.selectFrom("pending").select("message_id").distinct().orderBy("message_id").limit(MAX_ITEM_COUNT);
  return [{ subject: since, read: async () => ({ count: (await messages.execute()).length, since, cause: null }) }];
};

export const refusedOutboxRows: Finder = async (db) => {
  const refused = db.selectFrom("outbox").where("refused_at", "is not", null);
  const edge = async (direction: "asc" | "desc"): Promise<number | null> =>
    (await refused.select("refused_at").orderBy("refused_at", direction).limit(1).executeTakeFirst())?.refused_at ??
    null;
  const mark = await edge("desc");
  if (mark === null) return [];
  return [{ read: async () => ({ count: await count(db, refused), since: await edge("asc"), cause: null, mark }) }];
};

const inputsThatAre =
  (state: "failing" | "waiting"): Finder =>
  async (db, { now }) =>
    (await allInputs(db))
      .filter(
        (input) => stateOf(input, now) === state && (state === "failing" || input.updatedAt <= now - IDLE_AFTER_MS),
      )
      .map(({ id, name, error, readAt, updatedAt }) => {
        const cause = state === "failing" ? `"${name}" cannot be read. ${error}` : `"${name}"`;
        const facts = { count: 1, since: readAt ?? updatedAt, cause, inputId: id };
        return { subject: `${id} ${readAt}`, read: async () => facts };
      });

export const failingInputs = inputsThatAre("failing");
export const unreadInputs = inputsThatAre("waiting");
