import type { Database } from "better-sqlite3";
import { DELIVERED_STATUS, LEASE_LOST } from "../../../domain/attempts/attempt.js";
import { FAIL_AFTER_LONE_CRASHES } from "../../../domain/attempts/suspects.js";
import { createIds } from "../../../domain/ids.js";
import type { Guarantee } from "../../../domain/records.js";
import { wrongKey } from "../../../domain/vault.js";
import { FORMAT } from "../../formats.js";
import type { Nodes, RunKey } from "../../queue.js";
import { endingsOn } from "./endings.js";
import { linesOn } from "./lines.js";
import { RUN_KEY, THE_RUN } from "./runs.js";

// Keeps the nodes' leases, and decides what becomes of the runs that a dead node held. Each gets an attempt in the log.
// One that its handler had completed is delivered. One fails as `interrupted` if its endpoint is `at-most-once`, or if it
// seems to be what crashes processes (domain/attempts/suspects.ts). Any other waits to be claimed again.

/** A run whose node is gone. */
type Orphan = RunKey & {
  loneCrashes: number;
  /** Whether its node held no other run. */
  alone: number;
  done: number;
  line: string | null;
  guarantee: Guarantee;
  url: string;
};

/** Gives the calls of `Nodes` without promises, as the writer thread makes them. */
export function nodesOn(db: Database) {
  const endings = endingsOn(db);
  const newId = createIds();
  const insertNode = db.prepare(
    `INSERT INTO hookwright_nodes (expires_at, format) SELECT ?, ${FORMAT} FROM hookwright_meta WHERE name = 'key_check' AND value = ?`,
  );
  const updateNode = db.prepare("UPDATE hookwright_nodes SET expires_at = ? WHERE id = ?");
  const deleteNode = db.prepare("DELETE FROM hookwright_nodes WHERE id = ?");
  const deleteExpired = db.prepare("DELETE FROM hookwright_nodes WHERE expires_at < ? AND id <> ?");
  const selectOrphans = db.prepare<[number], Orphan>(`
    SELECT ${RUN_KEY}, lone_crashes AS loneCrashes, done, line_key AS line, guarantee, url,
      count(*) OVER (PARTITION BY node_id) = 1 AS alone
    FROM hookwright_pending INDEXED BY hookwright_pending_leased CROSS JOIN hookwright_endpoints e ON e.id = endpoint_id
    WHERE node_id IS NOT NULL AND node_id NOT IN (SELECT id FROM hookwright_nodes)
    ORDER BY node_id, endpoint_id, message_id, run LIMIT ? + 0`);
  const putBack = db.prepare(`
    UPDATE hookwright_pending SET node_id = NULL, interruptions = interruptions + 1, crashes = crashes + 1, lone_crashes = ?
    WHERE ${THE_RUN}`);
  const lines = linesOn(db);
  const deleteRun = db.prepare(`DELETE FROM hookwright_pending WHERE ${THE_RUN}`);

  /** Records the success of a run whose handler committed its transaction before the process died. */
  function finish(orphan: Orphan, now: number): void {
    deleteRun.run(orphan.messageKey, orphan.endpointKey, orphan.run);
    endings.markDelivered(orphan, now);
    if (orphan.line === null) return;
    lines.noteDelivered(orphan, now);
    lines.advance(orphan.endpointKey, orphan.line);
  }

  return {
    join(expiresAt: number, keyFingerprint: string): number {
      const { changes, lastInsertRowid } = insertNode.run(expiresAt, keyFingerprint);
      if (changes === 0) throw wrongKey();
      return lastInsertRowid as number;
    },
    renew: (node: number, expiresAt: number): boolean => updateNode.run(expiresAt, node).changes === 1,
    leave: (node: number): void => void deleteNode.run(node),

    reclaim({ self, now, limit }: Parameters<Nodes["reclaim"]>[0]): number {
      deleteExpired.run(now, self);
      const orphans = selectOrphans.all(limit);
      for (const orphan of orphans) {
        const id = newId("atmpt", now);
        endings.log(orphan, {
          id,
          url: orphan.url,
          startedAt: now,
          statusCode: orphan.done ? DELIVERED_STATUS : 0,
          error: orphan.done ? null : LEASE_LOST,
          durationMs: 0,
          payloadBytes: 0,
          response: null,
        });
        const loneCrashes = orphan.alone ? orphan.loneCrashes + 1 : 0;
        if (orphan.done) {
          finish(orphan, now);
        } else if (orphan.guarantee === "at-most-once" || loneCrashes >= FAIL_AFTER_LONE_CRASHES) {
          endings.giveUp(orphan, "interrupted", now, id);
        } else {
          putBack.run(loneCrashes, orphan.messageKey, orphan.endpointKey, orphan.run);
        }
      }
      return orphans.length;
    },
  };
}
