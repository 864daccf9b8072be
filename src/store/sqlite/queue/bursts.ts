import type { Database } from "better-sqlite3";
import { MAX_BURST } from "../../../domain/routing/debounce.js";
import type { Want } from "../../queue.js";
import { endingsOn } from "./endings.js";
import { linesOn } from "./lines.js";
import { THE_RUN } from "./runs.js";
import { takes, type Waiting } from "./waiting.js";

// Debounces. Accepting only names each run's burst, and makes the run due when the burst would end if nothing followed.
// The claim that could lease one of them decides the rest, so nothing depends on which process took which event.

type Member = { messageKey: number; topic: string; version: number | null; dueAt: number; endsAt: number };

/** Finds the last member to arrive, leaving out any whose version is known to be older than an earlier one's. */
function newestOf(members: Member[]): Member {
  let [newest, highest] = [members[0] as Member, -Infinity];
  for (const member of members) {
    if (member.version !== null && member.version < highest) continue;
    [newest, highest] = [member, member.version ?? highest];
  }
  return newest;
}

export function burstsOn(db: Database) {
  const [endings, lines] = [endingsOn(db), linesOn(db)];
  // A run's rank cannot stand for its version, since an ordered line ranks by sequence.
  const members = `SELECT message_id AS messageKey, topic, coalesce(parked_since, due_at) AS dueAt, burst_ends_at AS endsAt,
      (SELECT version FROM hookwright_messages WHERE id = message_id) AS version
    FROM hookwright_pending INDEXED BY hookwright_pending_in_burst WHERE endpoint_id = ? AND burst = ? ORDER BY message_id`;
  const selectFirst = db.prepare<[number, string], Member>(`${members} LIMIT 1`);
  const selectLast = db.prepare<[number, string], Member>(`${members} DESC LIMIT 1`);
  const selectAll = db.prepare<[number, string], Member>(`${members} LIMIT ${MAX_BURST}`);
  const postpone = db.prepare(`UPDATE hookwright_pending SET due_at = ?, parked_since = NULL WHERE ${THE_RUN}`);
  const choose = db.prepare(
    `UPDATE hookwright_pending SET due_at = ?, parked_since = NULL, burst = NULL WHERE ${THE_RUN}`,
  );
  const leave = db.prepare(`UPDATE hookwright_pending SET burst = NULL WHERE ${THE_RUN}`);
  const point = db.prepare(`
    UPDATE hookwright_deliveries SET superseded_by = (SELECT public_id FROM hookwright_messages WHERE id = ?)
    WHERE message_id = ? AND endpoint_id = ?`);

  /**
   * Takes a due run of a burst, and says how many runs it has moved. None means that the run is alone, and may start.
   * While the burst goes on, the run is put off. Once it has ended, its newest version is due and the rest are superseded.
   */
  return (run: Waiting, burst: string, { handler }: Want, now: number): number => {
    const { endpointKey } = run;
    const [first, last] = [selectFirst, selectLast].map((each) => each.get(endpointKey, burst)) as [Member, Member];
    if (first.messageKey === last.messageKey) return 0;
    if (last.dueAt > now && first.endsAt > now) {
      // The last run ends the burst when it comes due, unless it waits behind this one in an ordered line.
      postpone.run(run.inOrder ? Math.min(last.dueAt, first.endsAt) : first.endsAt, run.messageKey, endpointKey, 0);
      if (run.line !== null) lines.advance(endpointKey, run.line);
      return 1;
    }
    const all = selectAll.all(endpointKey, burst);
    // A handler that has been added since they came may take some of them, and one handler's run cannot stand for another's.
    const others = all.filter(({ topic }) => !takes(handler, topic));
    for (const { messageKey } of others) leave.run(messageKey, endpointKey, 0);
    if (others.length > 0) return others.length;
    const newest = newestOf(all);
    choose.run(run.dueAt, newest.messageKey, endpointKey, 0);
    for (const { messageKey } of all) {
      if (messageKey === newest.messageKey) continue;
      endings.giveUp({ messageKey, endpointKey, run: 0 }, "superseded", now);
      point.run(newest.messageKey, messageKey, endpointKey);
    }
    return all.length;
  };
}
