import type { Database } from "better-sqlite3";
import { APART_AFTER_CRASHES, SUSPECT_WAIT_MS } from "../../../domain/attempts/suspects.js";
import { TOO_LARGE_RECHECK_MS } from "../../../domain/attempts/waiting.js";
import type { Claim, Grant, Want } from "../../queue.js";
import { CONTENT_COLUMNS, type ContentRow, toContent } from "../../shared/content.js";
import { endingsOn } from "./endings.js";
import { linesOn } from "./lines.js";
import { THE_RUN } from "./runs.js";
import { backlogsOn } from "./waiting.js";

/** What is left to one claim, so that it never holds the writer for long. */
export interface Budget {
  bytes: number;
  endings: number;
}

/** Leases up to `count` deliveries into the grant, and parks those on the way whose turn it is not. */
export type Take = (claim: Claim, want: Want, count: number, budget: Budget, grant: Grant) => void;

export function takeOn(db: Database): Take {
  const [backlogs, lines, endings] = [backlogsOn(db), linesOn(db), endingsOn(db)];
  const selectMessage = db.prepare<[number, number], ContentRow>(
    `SELECT ${CONTENT_COLUMNS} FROM hookwright_messages WHERE id = ? AND length(body) + coalesce(octet_length(extra), 0) <= ?`,
  );
  const selectHasBody = db.prepare("SELECT 1 FROM hookwright_messages WHERE id = ? AND length(body) IS NOT NULL");
  const lease = db.prepare(
    `UPDATE hookwright_pending SET node_id = ?, claims = claims + 1, due_at = ?, parked_since = NULL WHERE ${THE_RUN}`,
  );
  const keepApart = db.prepare(`
    UPDATE hookwright_pending SET due_at = ? + abs(random() % ${SUSPECT_WAIT_MS}), parked_since = NULL WHERE ${THE_RUN}
      AND EXISTS (SELECT 1 FROM hookwright_pending INDEXED BY hookwright_pending_leased WHERE node_id = ? AND crashes >= ${APART_AFTER_CRASHES})`);

  return (claim, want, count, budget, grant) => {
    const { node, now, retentionMs } = claim;
    let bytesLeft = Math.min(want.maxBytes, budget.bytes);
    for (let passedSome = true; passedSome && grant.runs.length < count; ) {
      passedSome = false;
      for (const candidate of backlogs.candidates(want, now, count - grant.runs.length)) {
        const { messageKey, endpointKey, run, retriesMade, interruptions, crashes, dueAt, line } = candidate;
        if (bytesLeft <= 0) return;
        if (line !== null && !lines.isNext(candidate, line, want, now)) {
          if (budget.endings === 0) return;
          budget.endings--;
          if (dueAt <= now - retentionMs) endings.giveUp(candidate, "expired", now);
          else lines.park(candidate, claim);
          passedSome = true;
          continue;
        }
        if (
          crashes >= APART_AFTER_CRASHES &&
          keepApart.run(now + SUSPECT_WAIT_MS, messageKey, endpointKey, run, node).changes > 0
        ) {
          passedSome = true;
          continue;
        }
        const row = selectMessage.get(messageKey, want.maxDeliveryBytes);
        if (!row && !selectHasBody.get(messageKey)) {
          if (budget.endings === 0) return;
          budget.endings--;
          endings.giveUp(candidate, "expunged", now);
          passedSome = true;
          continue;
        }
        if (!row) {
          grant.notBefore = now + TOO_LARGE_RECHECK_MS;
          return;
        }
        const message = toContent(row);
        lease.run(node, dueAt, messageKey, endpointKey, run);
        grant.runs.push({
          messageKey,
          endpointKey,
          run,
          node,
          claims: candidate.claims + 1,
          retriesMade,
          interruptions,
          crashes,
          resend: candidate.resend === 1,
          dueAt,
          message,
          inLine: line !== null,
          freshness: line === null ? null : lines.freshness(endpointKey, message),
        });
        const bytes = message.body.length + (message.extra?.length ?? 0);
        bytesLeft -= bytes;
        budget.bytes -= bytes;
      }
    }
  };
}
