import type { Insertable } from "kysely";
import type { EndpointRecord, EndpointSettings } from "../../../domain/records.js";
import { type NoticeKind, noticesFor, typesMatching } from "../../../domain/reporting/operational-events.js";
import type { Db, Row, Tables } from "../tables.js";

// These functions write notices. Each runs in the transaction of the change that it reports.

/** Writes a notice, unless no endpoint of the operator's wants that kind. */
export async function writeNotice(trx: Db, notice: Insertable<Tables["notices"]>): Promise<void> {
  const wanted = trx.selectFrom("wanted_notices").select("kind").where("kind", "=", notice.kind);
  if (await wanted.executeTakeFirst()) await trx.insertInto("notices").values(notice).execute();
}

/** Writes a notice that is not about a delivery. `facts` holds what may be gone by the time it is read. */
export function note(trx: Db, kind: NoticeKind, ownerKey: number | null, now: number, facts: object): Promise<void> {
  return writeNotice(trx, { kind, owner_id: ownerKey, created_at: now, detail: JSON.stringify(facts) });
}

/**
 * Works out which kinds of notice the operator's endpoints want. The caller holds the owner's lock, so two changes
 * cannot miss each other.
 */
async function recomputeWanted(trx: Db, ownerKey: number): Promise<void> {
  const enabled = await trx
    .selectFrom("endpoints")
    .select("settings")
    .where("owner_id", "=", ownerKey)
    .where("deleted_at", "is", null)
    .where("disabled_reason", "is", null)
    .execute();
  const kinds = noticesFor(
    enabled.flatMap(({ settings }) => typesMatching((JSON.parse(settings) as EndpointSettings).eventTypes)),
  );
  await trx.deleteFrom("wanted_notices").execute();
  if (kinds.length === 0) return;
  await trx
    .insertInto("wanted_notices")
    .values(kinds.map((kind) => ({ kind })))
    .execute();
}

/** Reports a change to an endpoint. `before` is null for a new endpoint, and `after` for one that is deleted. */
export async function noteEndpoint(
  trx: Db,
  before: EndpointRecord | null,
  after: EndpointRecord | null,
  now: number,
): Promise<void> {
  const { ownerKey, ownerKind, id, uid } = (after ?? before) as EndpointRecord;
  if (ownerKind === "ops") return recomputeWanted(trx, ownerKey);
  const facts = { endpointId: id, endpointUid: uid };
  const tell = (kind: NoticeKind, more = {}): Promise<void> => note(trx, kind, ownerKey, now, { ...facts, ...more });
  const ofApp = ownerKind === "app";
  if (ofApp) await tell(!before ? "endpoint.created" : after ? "endpoint.updated" : "endpoint.deleted");
  if (!before || !after || !before.disabledReason === !after.disabledReason) return;
  if (after.disabledReason) {
    const failSince = before.failingSince === null ? null : new Date(before.failingSince);
    await tell(ofApp ? "endpoint.disabled" : "ingest.endpoint.disabled", { failSince, trigger: "manual" });
  } else if (ofApp) {
    await tell("endpoint.enabled");
    // Its contact must hear of it if it is disabled again, even with no success in between.
    const toldDisabled = trx
      .updateTable("endpoints")
      .where("id", "=", after.key)
      .where("contact_told", "=", "disabled");
    await toldDisabled.set({ contact_told: "enabled" }).execute();
  }
}

/** Reports that a task has ended, and does nothing for one that is still running. */
export async function noteTask(trx: Db, task: Row<"tasks">, now: number): Promise<void> {
  if (task.status === "running") return;
  const count = task.type === "application.purge_content" ? "messagesPurged" : "messagesSent";
  await note(trx, "background_task.finished", task.started_by === null ? task.owner_id : null, now, {
    taskId: task.public_id,
    task: task.type,
    status: task.status,
    data: { ...(task.started_by === null && { [count]: task.queued }), error: task.error ?? undefined },
  });
}

/**
 * Reports a reconciliation's gaps or failure. The error's text is left out, because it is the job's own and may hold
 * anything.
 */
export async function noteReconciliation(trx: Db, entry: Row<"reconciliations">, failed: boolean): Promise<void> {
  const { owner_id, finished_at, found } = entry;
  const facts = { name: entry.name, reconciliationId: entry.public_id };
  if (found > 0) await note(trx, "gaps", owner_id, finished_at, { ...facts, found });
  if (failed) await note(trx, "reconciliation_failed", owner_id, finished_at, facts);
}
