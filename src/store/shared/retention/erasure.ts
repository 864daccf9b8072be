import type { SelectQueryBuilder } from "kysely";
import { type Attribution, type AuditRecord, ownedBy } from "../../../domain/audit.js";
import { initialValues } from "../../../domain/audit-changes.js";
import type { EndpointKeys, OwnerRecord } from "../../../domain/records.js";
import { writeEntry } from "../audit/writing.js";
import { idempotentWrite } from "../idempotency.js";
import { numbers } from "../indexes.js";
import { lookup, withEffects, write } from "../operation.js";
import { deleteRefused, deleteRowsOf } from "../outbox/outbox-copies.js";
import { messagesOf } from "../owners/source-groups.js";
import type { Db, Tables } from "../tables.js";
import { type Choose, HAS_PAYLOAD, nextItems, pass, scanBatch, stepTask } from "../tasks/task-steps.js";
import { requireRoom, startTask, type TaskRecord } from "../tasks/tasks.js";
import { expungeMessages, SIZE, UNSWEPT, withinBytes } from "./erasing.js";

const BATCH = 250;

type Owner = Pick<OwnerRecord, "key" | "kind" | "id" | "uid">;

/** Selects the `UNSWEPT` messages of which no process holds a run any more. */
function unswept(db: Db): SelectQueryBuilder<Tables, "messages", { id: number }> {
  return db
    .selectFrom("messages")
    .select("id")
    .where("payload_expires_at", "=", UNSWEPT)
    .where((eb) =>
      eb(
        eb
          .selectFrom("pending")
          .select((runs) => runs.fn.count("node_id").as("held"))
          .whereRef("message_id", "=", "messages.id"),
        "=",
        0,
      ),
    );
}

/** Finds each message by id or event id. Ids win, since a provider's event id may look like one of ours. */
async function keysOf(trx: Db, owner: Owner, refs: string[]): Promise<(number | undefined)[]> {
  const held = await trx
    .selectFrom("event_keys")
    .select(["event_id", "message_public_id"])
    .where("owner_id", "=", owner.key)
    .where("event_id", "in", refs)
    .execute();
  const ids = new Map(held.map((row) => [row.event_id, row.message_public_id]));
  const rows = await trx
    .selectFrom("messages")
    .select(["id", "public_id"])
    .where(messagesOf(owner))
    .where("public_id", "in", [...refs, ...ids.values()])
    .execute();
  const keys = new Map(rows.map((row) => [row.public_id, row.id]));
  return refs.map((ref) => keys.get(ref) ?? keys.get(ids.get(ref) ?? ""));
}

/** Gives the ids of those messages that still have something to erase: a payload, or an attempt's response. */
async function withContents(trx: Db, keys: number[]): Promise<string[]> {
  const answered = trx
    .selectFrom("attempts")
    .select("message_id")
    .where("message_id", "in", numbers(keys))
    .where("expunged", "=", 0);
  const rows = await trx
    .selectFrom("messages")
    .select("public_id")
    .where("id", "in", numbers(keys))
    .where((eb) => eb.or([eb("body", "is not", null), eb("id", "in", answered)]))
    .orderBy("id")
    .execute();
  return rows.map((row) => row.public_id);
}

/** The entry names messages by our ids, because a caller's event id may say something of the payload. */
function expungingEntry(by: Attribution, owner: Owner, ids: string[]): AuditRecord {
  const only = ids.length === 1 ? ids[0] : undefined;
  const target = { kind: "message", id: only ?? null, name: null, ...ownedBy(owner.id) };
  return {
    ...by,
    action: "message.expunge",
    target,
    changes: only ? {} : initialValues({ count: ids.length, messages: ids }),
  };
}

export interface Expunging {
  owner: Owner;
  refs: string[];
  now: number;
  by: Attribution;
}

export interface NewPurge {
  id: string;
  owner: Owner;
  now: number;
  entry: AuditRecord;
}

export const erasure = withEffects(["wakesNodes", "erases"], {
  needsSweep: lookup(async (db): Promise<boolean> => !!(await unswept(db).limit(1).executeTakeFirst())),

  /**
   * Expunges messages. Each of `refs` is an id or an `eventId`, and `found` says for each whether it named anything.
   */
  expunge: idempotentWrite(async (trx, { owner, refs, now, by }: Expunging) => {
    const keys = await keysOf(trx, owner, refs);
    const stored = [...new Set(keys.filter((key) => key !== undefined))];
    const ids = await withContents(trx, stored);
    const touched = await expungeMessages(trx, stored, now);
    const refused = new Set(owner.kind === "app" ? await deleteRefused(trx, owner, refs) : []);
    if (ids.length + refused.size > 0) await writeEntry(trx, expungingEntry(by, owner, ids));
    return { found: refs.map((ref, index) => keys[index] !== undefined || refused.has(ref)), touched };
  }),

  /** Starts a task that expunges every message that the owner has now. */
  begin: idempotentWrite(async (trx, { id, owner, now, entry }: NewPurge): Promise<TaskRecord> => {
    const type = "application.purge_content" as const;
    const task = { id, type, endpoint: { ownerKey: owner.key }, since: 0, until: Number.MAX_SAFE_INTEGER, now };
    await requireRoom(trx, task);
    if (owner.kind === "app") await deleteRowsOf(trx, owner, "refused");
    await writeEntry(trx, entry);
    return startTask(trx, task);
  }),

  step: write(async (trx, id: string, now: number): Promise<EndpointKeys[]> => {
    let touched: EndpointKeys[] = [];
    await stepTask(trx, id, now, async (task) => {
      const choose: Choose<{ id: number; sequence: number; size: number | null }> = (which) =>
        trx.selectFrom("messages").select(["id", "sequence", SIZE]).where(which).where(HAS_PAYLOAD).execute();
      if (!(await scanBatch(trx, task, choose))) return;
      const items = await nextItems(trx, task, BATCH);
      const sizes = new Map((await items.among(choose)).map((row) => [row.id, row.size]));
      const taken = withinBytes(items.rows.map(({ message_id: id }) => ({ id, size: sizes.get(id) ?? null })));
      const keys = taken.filter((key) => sizes.has(key));
      touched = await expungeMessages(trx, keys, now);
      task.queued += keys.length;
      await pass(trx, task, items.rows.slice(0, taken.length));
    });
    return touched;
  }),

  /** Erases what was left by attempts that were in flight when their messages were expunged. */
  sweep: write(async (trx, now: number): Promise<EndpointKeys[]> => {
    const keys = (await unswept(trx).limit(BATCH).execute()).map((row) => row.id);
    return expungeMessages(trx, keys, now);
  }),
});
