import { Loop } from "../delivery/loop.js";
import { Turn } from "../delivery/turn.js";
import type { Clock } from "../domain/clock.js";
import type { Logger } from "../domain/logger.js";
import { HOUR, MINUTE, SECOND } from "../domain/quantities.js";
import type { Store } from "../store/store.js";
import type { Chore } from "./worker.js";

const BATCH_SIZE = 500;
const TURN_MS = 5 * SECOND;
const MAX_REWIND_MS = 6 * HOUR;

export interface Pruner extends Chore {
  /** Starts a round without waiting for its time. */
  wake(): void;
}

/** Deletes what has outlived its retention, one bounded batch a commit. One process does so at a time. */
export function createPruner(deps: {
  store: Pick<Store, "pruning" | "turns">;
  clock: Clock;
  log: Logger;
  retentionMs: number;
}): Pruner {
  const { store, clock, log, retentionMs } = deps;
  const everyMs = Math.min(MINUTE, retentionMs);
  const jobs = Object.values(store.pruning).map((prune) => ({ prune, cursor: 0 }));
  const turn = new Turn(store.turns, clock, "pruner", TURN_MS);
  let round: typeof jobs = [];
  let dueAt = 0;
  let rewindAt = 0;

  async function step(): Promise<number> {
    const now = clock.now();
    if (round.length === 0 && now >= dueAt) {
      round = [...jobs];
      dueAt = now + everyMs;
      // Rows that had to be kept are passed once, and looked at again only now and then: there may be millions.
      if (now >= rewindAt) {
        for (const job of jobs) job.cursor = 0;
        rewindAt = now + Math.min(retentionMs / 30, MAX_REWIND_MS);
      }
    }
    // In turn, so that a long job does not keep the others waiting.
    const [job] = round;
    if (!job || !(await turn.take())) return SECOND;
    round.shift();
    round.push(job);
    const cursor = await job.prune({ now, retentionMs, batchSize: BATCH_SIZE, cursor: job.cursor });
    if (cursor === null) round.pop();
    else job.cursor = cursor;
    return 0;
  }

  const loop = new Loop("pruner", step, log);
  return {
    loop,
    release: turn.release,
    wake() {
      dueAt = 0;
      loop.wake();
    },
  };
}
