import type { Database } from "better-sqlite3";
import { CANCELLING, type EndReason, FAILURES_BEFORE_DISABLING } from "../../../domain/attempts/retrying.js";
import { storable } from "../../../domain/errors.js";
import type { DisabledReason } from "../../../domain/records.js";
import type { NewAttempt, RunKey } from "../../queue.js";
import { type DisabledEndpoint, disablingRow } from "../../shared/audit/disabling.js";
import { auditOn } from "./auditing.js";
import { linesOn } from "./lines.js";
import { THE_RUN } from "./runs.js";

// What happens when a run ends: its delivery's final state, the block that it may leave in its line, the notices for the
// operator, and the disabling of its endpoint. Settling, claiming and reclaiming all end runs, and share these steps.

export function endingsOn(db: Database) {
  const insertAttempt = db.prepare(`
    INSERT INTO hookwright_attempts (public_id, message_id, endpoint_id, manual, started_at, duration_ms,
      payload_bytes, status_code, error_code, error_message, url, response, transformed, downgraded_to)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);
  const lines = linesOn(db);
  const deleteRun = db.prepare<
    [number, number, number],
    { line: string | null; rank: number; inOrder: number; resend: number }
  >(
    `DELETE FROM hookwright_pending WHERE ${THE_RUN} RETURNING line_key AS line, line_rank AS rank, in_order AS inOrder,
      run > 0 AND task_id IS NULL AS resend`,
  );
  const postponeExpiry = db.prepare(
    `UPDATE hookwright_pending SET due_at = ?, parked_since = NULL WHERE ${THE_RUN} AND crashes > 0`,
  );
  const selectBlocked = db.prepare("SELECT 1 FROM hookwright_blocks WHERE endpoint_id = ? AND line_key = ? LIMIT 1");
  const insertBlock = db.prepare(`
    INSERT OR IGNORE INTO hookwright_blocks (endpoint_id, line_key, line_rank, message_id, created_at)
    SELECT id, ?, ?, ?, ? FROM hookwright_endpoints WHERE id = ? AND carries_on = 0 AND deleted_at IS NULL`);
  const deleteBlock = db.prepare("DELETE FROM hookwright_blocks WHERE message_id = ? AND endpoint_id = ?");
  const insertNotice = db.prepare(`
    INSERT INTO hookwright_notices (kind, endpoint_id, message_id, created_at, detail, attempt_id)
    SELECT w.kind, e.id, ?, ?, ?, ? FROM hookwright_wanted_notices w, hookwright_endpoints e
    WHERE w.kind = ? AND e.id = ? AND e.owner_kind <> 'ops'`);
  const insertUncounted = db.prepare(`
    INSERT INTO hookwright_uncounted (owner_kind, owner_id, endpoint_id, reason, created_at)
    SELECT owner_kind, owner_id, id, ?, ? FROM hookwright_endpoints WHERE id = ?`);
  const markDelivered = db.prepare(`
    UPDATE hookwright_deliveries SET status = 'delivered', reason = NULL, finished_at = ?
    WHERE message_id = ? AND endpoint_id = ?`);
  const endDelivery = db.prepare(`
    UPDATE hookwright_deliveries AS d SET status = ?, reason = ?, finished_at = ?
    WHERE message_id = ? AND endpoint_id = ? AND status = 'pending'
      AND NOT EXISTS (SELECT 1 FROM hookwright_pending p WHERE p.message_id = d.message_id AND p.endpoint_id = d.endpoint_id)`);
  const disableEndpoint = db
    .prepare<[DisabledReason, number, number, number], number>(`
      UPDATE hookwright_endpoints SET disabled_reason = ?, updated_at = ?, revision = revision + 1
      WHERE id = ? AND revision = ? AND disabled_reason IS NULL AND owner_kind = 'app' RETURNING owner_id`)
    .pluck();
  const touchOwner = db.prepare("UPDATE hookwright_owners SET version = version + 1 WHERE id = ?");
  const selectDisabled = db.prepare<[number], DisabledEndpoint>(`
    SELECT e.public_id AS id, e.uid, o.public_id AS ownerId, e.revision
    FROM hookwright_endpoints e JOIN hookwright_owners o ON o.id = e.owner_id WHERE e.id = ? AND e.deleted_at IS NULL`);
  const audit = auditOn(db);
  const selectFailing = db.prepare(
    `SELECT 1 FROM hookwright_endpoints WHERE id = ? AND failing_since <= ? AND failures >= ${FAILURES_BEFORE_DISABLING}`,
  );

  /** Writes a notice, if one of the operator's endpoints wants that kind. Their own deliveries cause none, which would loop. */
  function notify(
    kind: string,
    endpointKey: number,
    messageKey: number | null,
    now: number,
    detail?: string,
    attemptId?: string,
  ): void {
    insertNotice.run(messageKey, now, detail ?? null, attemptId ?? null, kind, endpointKey);
  }

  function block({ messageKey, endpointKey }: RunKey, line: string, rank: number, now: number): void {
    // The operator is told when a line becomes blocked, and not of each later failure in it.
    const first = !selectBlocked.get(endpointKey, line);
    if (insertBlock.run(line, rank, messageKey, now, endpointKey).changes === 1 && first)
      notify("blocked", endpointKey, messageKey, now, line);
  }

  /** Disables the endpoint, and says whether it did. Only an application's is disabled, and only if it is still at `revision`. */
  function disable(endpointKey: number, revision: number, reason: DisabledReason, now: number): boolean {
    const ownerKey = disableEndpoint.get(reason, now, endpointKey, revision);
    if (ownerKey === undefined) return false;
    // A new version of the owner makes every process route its messages afresh.
    touchOwner.run(ownerKey);
    notify("disabled", endpointKey, null, now, reason);
    const disabled = selectDisabled.get(endpointKey);
    if (disabled) audit(disablingRow(disabled, reason, now));
    return true;
  }

  return {
    /** Adds an attempt to the history. */
    log({ messageKey, endpointKey, run }: RunKey, attempt: NewAttempt): void {
      insertAttempt.run(
        attempt.id,
        messageKey,
        endpointKey,
        run > 0 ? 1 : 0,
        attempt.startedAt,
        attempt.durationMs,
        attempt.payloadBytes,
        attempt.statusCode,
        attempt.error?.code ?? null,
        attempt.error ? storable(attempt.error.message) : null,
        attempt.url,
        attempt.response,
        attempt.transformed === undefined ? null : Number(attempt.transformed),
        attempt.downgradedTo ?? null,
      );
    },

    notify,

    /**
     * Removes the run, and fails or cancels its delivery unless that has succeeded or has another run. A failure in an
     * ordered line blocks the line, unless the endpoint is set to continue.
     */
    giveUp(key: RunKey, reason: EndReason, now: number, attemptId?: string): void {
      const { messageKey, endpointKey, run } = key;
      // A run that was taken back from a dead node is made due now, so that it is sent again before it can expire.
      if (reason === "expired" && postponeExpiry.run(now, messageKey, endpointKey, run).changes > 0) return;
      const { line = null, rank = 0, inOrder, resend } = deleteRun.get(messageKey, endpointKey, run) ?? {};
      const status = CANCELLING.includes(reason) ? "cancelled" : "failed";
      const failed = endDelivery.run(status, reason, now, messageKey, endpointKey).changes === 1 && status === "failed";
      if (failed) {
        notify(resend ? "resend_failed" : "failed", endpointKey, messageKey, now, reason, attemptId);
        // Only the store knows that the delivery has failed for good, so it leaves a row for the metrics to count.
        insertUncounted.run(reason, now, endpointKey);
      }
      if (line === null) return;
      if (failed && inOrder) block(key, line, rank, now);
      if (status === "cancelled") deleteBlock.run(messageKey, endpointKey);
      lines.advance(endpointKey, line);
    },

    /** Marks the run's delivery as delivered. The caller has removed the run. */
    markDelivered: (run: RunKey, now: number): void => void markDelivered.run(now, run.messageKey, run.endpointKey),

    disable,

    /** Disables the endpoint only if it has failed both often enough and for `disableAfterMs`. */
    disableIfFailing: (endpointKey: number, revision: number, now: number, disableAfterMs: number): boolean =>
      !!selectFailing.get(endpointKey, now - disableAfterMs) && disable(endpointKey, revision, "failing", now),
  };
}
