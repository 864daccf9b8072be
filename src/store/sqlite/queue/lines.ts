import type { Database } from "better-sqlite3";
import { MIN_PARKED_MS } from "../../../domain/attempts/waiting.js";
import type { EndpointKeys, MessageContent } from "../../../domain/records.js";
import { resourceName } from "../../../domain/routing/placement.js";
import { bestPattern } from "../../../domain/routing/routing.js";
import type { Claim, LeasedRun, RunKey, Want } from "../../queue.js";
import { RESOURCE_NAME } from "../../queue.js";
import { RUN_KEY, THE_RUN } from "./runs.js";
import type { Waiting } from "./waiting.js";

// Decides which run of a line goes next. A line has at most one leased run, and its lowest rank goes first.
//
// In an ordered line (`in_order`) the rank is the message's sequence, and nothing passes a run that awaits its retry or a
// block that a failure has left. In a resource's line the rank is the resource's version, and only runs that could start
// now take part.
//
// A run that must wait is parked: its `due_at` moves ahead and `parked_since` keeps the true time, so that claims do not
// meet it again and again. It is woken when its turn comes. It also comes due by itself at doubling intervals, which is how
// it expires, and why a lost wake-up cannot strand it.

type Member = RunKey & { topic: string | null; parkedSince: number | null };
type Newest = { version: number; sequence: number | null };

const NEWEST = "SELECT version, sequence FROM hookwright_resources WHERE endpoint_id = ? AND line_key = ?";

export function linesOn(db: Database) {
  const members = (index: string): string => `SELECT ${RUN_KEY}, topic, parked_since AS parkedSince
    FROM hookwright_pending INDEXED BY hookwright_pending_${index} WHERE endpoint_id = ? AND line_key = ?`;
  const ORDER = "ORDER BY line_rank, message_id";
  // This leaves out runs that await a retry, since in a resource's line they hold nothing back.
  const selectReady = db.prepare<[number, string, number], Member>(
    `${members("in_line")} AND (parked_since IS NOT NULL OR due_at <= ?) ${ORDER}`,
  );
  const selectFirst = db.prepare<[number, string], Member>(`${members("in_line")} ${ORDER} LIMIT 1`);
  const selectBlock = db.prepare(
    "SELECT 1 FROM hookwright_blocks WHERE endpoint_id = ? AND line_key = ? AND line_rank < ? LIMIT 1",
  );
  const deleteBlock = db.prepare("DELETE FROM hookwright_blocks WHERE message_id = ? AND endpoint_id = ?");
  const selectParked = db.prepare<[number, string], Member>(
    `${members("parked")} AND parked_since IS NOT NULL ${ORDER} LIMIT 1`,
  );
  const selectHolder = db.prepare(`
    SELECT 1 FROM hookwright_pending INDEXED BY hookwright_pending_line_holder
    WHERE endpoint_id = ? AND line_key = ? AND node_id IS NOT NULL`);
  const selectHandling = db.prepare("SELECT 1 FROM hookwright_nodes WHERE instr(handlers, ?)");
  const park = db.prepare(`UPDATE hookwright_pending SET parked_since = ?, due_at = ? WHERE ${THE_RUN}`);
  const unpark = db.prepare(
    `UPDATE hookwright_pending SET due_at = parked_since, parked_since = NULL WHERE ${THE_RUN}`,
  );
  const selectNewest = db.prepare<[number, string], Newest>(NEWEST);
  // Format 1 stored a resource's version without its account.
  const selectNewestOfAnyAccount = db.prepare<[number, string], Newest>(`${NEWEST} AND any_account = 1`);
  // `sequence` names the message that brought the newest version. It is null once two messages have had that version.
  const upsertNewest = db.prepare(`
    INSERT INTO hookwright_resources AS r (endpoint_id, line_key, version, sequence, handled_at, any_account)
    SELECT e.id, ${RESOURCE_NAME}, m.version, m.sequence, ?, 0 FROM hookwright_messages m, hookwright_endpoints e
    WHERE m.id = ? AND e.id = ? AND m.order_key IS NOT NULL AND m.version IS NOT NULL
    ON CONFLICT DO UPDATE SET version = max(r.version, excluded.version), handled_at = excluded.handled_at, any_account = 0,
      sequence = CASE WHEN excluded.version > r.version THEN excluded.sequence
        WHEN excluded.version < r.version OR excluded.sequence = r.sequence THEN r.sequence END`);

  /** Finds the head of a resource's line. It skips runs whose handler no node has, since that may be gone for good. */
  function firstOf(line: string, { endpointKey, handler }: Want, now: number): Member | undefined {
    for (const member of selectReady.iterate(endpointKey, line, now)) {
      if (
        !handler ||
        selectHandling.get(`\n${endpointKey} ${bestPattern(handler.patterns, member.topic ?? "") ?? ""}\n`)
      )
        return member;
    }
    return undefined;
  }

  function wake(member: Member | undefined): void {
    if (member && member.parkedSince !== null) unpark.run(member.messageKey, member.endpointKey, member.run);
  }

  return {
    /** Says whether the run may start. If a parked run should go before it, that one is woken. */
    isNext(run: Waiting, line: string, want: Want, now: number): boolean {
      if (selectHolder.get(run.endpointKey, line)) return false;
      if (run.inOrder && selectBlock.get(run.endpointKey, line, run.rank)) return false;
      const first = run.inOrder ? selectFirst.get(run.endpointKey, line) : firstOf(line, want, now);
      if (first?.messageKey === run.messageKey) return true;
      wake(first);
      return false;
    },

    /** Moves the run's due time ahead by as long as it has waited, and at least a minute, but not past its expiry. */
    park({ messageKey, endpointKey, run, dueAt }: Waiting, { now, retentionMs }: Claim): void {
      const lookAgainAt = Math.min(now + Math.max(MIN_PARKED_MS, now - dueAt), dueAt + retentionMs);
      park.run(dueAt, lookAgainAt, messageKey, endpointKey, run);
    },

    /** Wakes the line's first parked run. It must be called whenever a run of the line is settled or ended. */
    advance: (endpointKey: number, line: string): void => wake(selectParked.get(endpointKey, line)),

    /** Lifts any block that an earlier failure of the delivery left, and remembers its resource's version. */
    noteDelivered({ messageKey, endpointKey }: RunKey, now: number): void {
      deleteBlock.run(messageKey, endpointKey);
      upsertNewest.run(now, messageKey, endpointKey);
    },

    /** Compares the message with the newest version of its resource that the endpoint has handled. */
    freshness({ key, ownerKey }: EndpointKeys, sourceKey: number, message: MessageContent): LeasedRun["freshness"] {
      const { inbound, orderKey, sequence } = message;
      const { version = null, account = null } = inbound ?? {};
      if (version === null || orderKey === null) return null;
      const name = resourceName(ownerKey, sourceKey, account, orderKey);
      const newest =
        selectNewest.get(key, name) ?? (account === null ? undefined : selectNewestOfAnyAccount.get(key, orderKey));
      if (!newest || version > newest.version) return null;
      return version < newest.version ? "stale" : sequence === newest.sequence ? null : "tied";
    },
  };
}
