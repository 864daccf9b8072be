import { Loop } from "../delivery/loop.js";
import type { Clock } from "../domain/clock.js";
import type { Logger } from "../domain/logger.js";
import { MINUTE, SECOND } from "../domain/quantities.js";
import type { Prune, Pruning } from "../store/shared/pruning.js";

const BATCH_SIZE = 500;

export interface Pruner {
  loop: Loop;
  /** Starts a round without waiting for its time. */
  wake(): void;
}

/** Deletes what has outlived its retention, one bounded batch a commit. Any number of processes may run it. */
export function createPruner(deps: { pruning: Pruning; clock: Clock; log: Logger; retentionMs: number }): Pruner {
  const { pruning, clock, log, retentionMs } = deps;
  const everyMs = Math.min(MINUTE, retentionMs);
  let round: { prune: Prune; cursor: number }[] = [];
  let dueAt = 0;

  async function step(): Promise<number> {
    const now = clock.now();
    if (round.length === 0 && now >= dueAt) {
      round = Object.values(pruning).map((prune) => ({ prune, cursor: 0 }));
      dueAt = now + everyMs;
    }
    // In turn, so that a long job does not keep the others waiting.
    const job = round.shift();
    if (!job) return SECOND;
    round.push(job);
    const cursor = await job.prune({ now, retentionMs, batchSize: BATCH_SIZE, cursor: job.cursor });
    if (cursor === null) round.pop();
    else job.cursor = cursor;
    return 0;
  }

  const loop = new Loop("pruner", step, log);
  return {
    loop,
    wake() {
      dueAt = 0;
      loop.wake();
    },
  };
}
