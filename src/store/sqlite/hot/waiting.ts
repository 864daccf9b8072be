import type { Database, Statement } from "better-sqlite3";
import { PROBE_CANDIDATES } from "../../../domain/waiting.js";
import type { RunKey } from "../../queue.js";
import { RUN_KEY } from "./endings.js";

// How the operations read deliveries that nobody holds.

export const STANDING = "e.paused, e.deleted_at IS NOT NULL OR e.disabled_reason IS NOT NULL AS closed";
export const WAITING = "hookwright_pending INDEXED BY hookwright_pending_waiting WHERE node_id IS NULL";

export type Waiting = RunKey & { retriesMade: number; dueAt: number };

type Due = Statement<[endpointKey: number, dueBy: number, limit: number], Waiting>;

export function dueOn(db: Database): { oldest: Due; newest: Due } {
  const due = `SELECT ${RUN_KEY}, retries AS retriesMade, due_at AS dueAt FROM ${WAITING} AND endpoint_id = ? AND due_at <= ?`;
  return {
    // The sum keeps SQLite from planning the statement again whenever the limit is bound.
    oldest: db.prepare(`${due} ORDER BY due_at LIMIT ? + 0`),
    newest: db.prepare(`
      SELECT * FROM (${due} ORDER BY due_at DESC, message_id DESC LIMIT ${PROBE_CANDIDATES})
      ORDER BY retriesMade, dueAt DESC, messageKey DESC LIMIT ? + 0`),
  };
}
