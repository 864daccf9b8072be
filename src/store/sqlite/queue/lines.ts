import type { Database } from "better-sqlite3";
import { MIN_PARKED_MS } from "../../../domain/attempts/waiting.js";
import type { MessageContent } from "../../../domain/records.js";
import { bestPattern } from "../../../domain/routing/routing.js";
import type { Claim, LeasedRun, RunKey, Want } from "../../queue.js";
import { RUN_KEY, THE_RUN } from "./runs.js";
import type { Waiting } from "./waiting.js";

/** Deliveries to one endpoint that share a key, and so run one at a time. */
export interface Lines {
  isNext(run: Waiting, line: string, want: Want, now: number): boolean;
  park(run: Waiting, claim: Claim): void;
  /** Wakes the first that is parked. Call it whenever a delivery leaves the front of its line. */
  advance(endpointKey: number, line: string): void;
  /** Lifts the block that its earlier failure left, and remembers its resource's version. */
  noteDelivered(run: RunKey, now: number): void;
  freshness(endpointKey: number, message: MessageContent): LeasedRun["freshness"];
}

type Member = RunKey & { topic: string | null; parkedSince: number | null };

export function linesOn(db: Database): Lines {
  const members = (index: string): string => `SELECT ${RUN_KEY}, topic, parked_since AS parkedSince
    FROM hookwright_pending INDEXED BY hookwright_pending_${index} WHERE endpoint_id = ? AND line_key = ?`;
  const ORDER = "ORDER BY line_rank, message_id";
  // In a resource's line, one that awaits its retry holds nobody back.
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
  const selectNewest = db.prepare<[number, string], { version: number; sequence: number | null }>(
    "SELECT version, sequence FROM hookwright_resources WHERE endpoint_id = ? AND line_key = ?",
  );
  const upsertNewest = db.prepare(`
    INSERT INTO hookwright_resources AS r (endpoint_id, line_key, version, sequence, handled_at)
    SELECT ?, order_key, version, sequence, ? FROM hookwright_messages WHERE id = ? AND order_key IS NOT NULL AND version IS NOT NULL
    ON CONFLICT DO UPDATE SET version = max(r.version, excluded.version), handled_at = excluded.handled_at,
      sequence = CASE WHEN excluded.version > r.version THEN excluded.sequence
        WHEN excluded.version < r.version OR excluded.sequence = r.sequence THEN r.sequence END`);

  /** Nor does one whose handler no process has, since it may be gone for good. */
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
    isNext(run, line, want, now) {
      if (selectHolder.get(run.endpointKey, line)) return false;
      if (run.inOrder && selectBlock.get(run.endpointKey, line, run.rank)) return false;
      const first = run.inOrder ? selectFirst.get(run.endpointKey, line) : firstOf(line, want, now);
      if (first?.messageKey === run.messageKey) return true;
      wake(first);
      return false;
    },

    park({ messageKey, endpointKey, run, dueAt }, { now, retentionMs }) {
      const lookAgainAt = Math.min(now + Math.max(MIN_PARKED_MS, now - dueAt), dueAt + retentionMs);
      park.run(dueAt, lookAgainAt, messageKey, endpointKey, run);
    },

    advance: (endpointKey, line) => wake(selectParked.get(endpointKey, line)),

    noteDelivered({ messageKey, endpointKey }, now) {
      deleteBlock.run(messageKey, endpointKey);
      upsertNewest.run(endpointKey, now, messageKey);
    },

    freshness(endpointKey, { inbound, orderKey, sequence }) {
      const version = inbound?.version ?? null;
      const newest = version !== null && orderKey !== null && selectNewest.get(endpointKey, orderKey);
      if (version === null || !newest || version > newest.version) return null;
      return version < newest.version ? "stale" : sequence === newest.sequence ? null : "tied";
    },
  };
}
