import { nextTick } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { type Acceptance, type AcceptResult, weightOf } from "../../accepting.js";
import { GATHER_RESULTS_MS } from "../../batching.js";
import type { Claim, Outcome, Queue, Settlement } from "../../queue.js";
import type { Operations } from "../../shared/operations.js";
import type { Connections, Query } from "../connections.js";
import { unavailable } from "../errors.js";
import { V } from "../versioning.js";
import type { Wakeups } from "../wakeups.js";
import { type Accepted, acceptAll, LOCKED, uniqueKeysOf } from "./accept.js";
import { survey } from "./backlogs.js";
import { Batcher } from "./batcher.js";
import { claim } from "./claim.js";
import { createLocking } from "./locks.js";
import { nodesOn } from "./nodes.js";
import { settleAll } from "./settle.js";

/** A batch of this many calls means that the store is under load. */
const BUSY_BATCH = 32;
const LOCK_WAIT_MS = 5000;
const LOCK_POLL_MS = 20;

export function hotOperations(
  hot: Connections,
  heartbeat: Connections,
  wakeups: Wakeups,
  uncertain: () => void,
): { operations: Operations; idle(): Promise<unknown> } {
  const ask = hot.asker(uncertain);
  const locking = createLocking();
  let accepting: Promise<void> | undefined;
  /** How many calls wait for results to be recorded. */
  let awaited = 0;
  let stopGathering: (() => void) | undefined;
  const accepts = new Batcher<Acceptance, Accepted>({
    weightOf,
    uniqueKeysOf,
    async run(acceptances) {
      const running = locking((passOver) => acceptAll(ask, acceptances, passOver));
      accepting = running.then(
        () => {},
        () => {},
      );
      const results = await running;
      if (acceptances.some(({ messages }) => messages.some(({ waiting, placed }) => waiting.length > 0 || placed)))
        wakeups.raise();
      // Lets results that were waiting for this commit leave first, to be recorded while publishers make their next calls.
      if (acceptances.length >= BUSY_BATCH) await new Promise(setImmediate);
      return results;
    },
    // A tick comes after those next calls, and before any I/O that they began.
    pause: () => new Promise(nextTick),
  });
  const settlements = new Batcher<Outcome, Settlement>({
    weightOf: () => 2,
    uniqueKeysOf: () => [],
    async run(outcomes) {
      const results = await locking((passOver) => settleAll(ask, outcomes, passOver));
      // The next in a line may be for a handler that only another process has.
      if (outcomes.some(({ inLine }) => inLine)) wakeups.raise();
      return results;
    },
    pause: async () => {
      if (awaited > 0) return;
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        stopGathering = resolve;
        // Waiting for the accept in flight keeps results out of the publishers' way.
        timer = setTimeout(() => resolve(accepting), GATHER_RESULTS_MS);
      });
      clearTimeout(timer);
    },
  });

  async function accept(acceptance: Acceptance): Promise<AcceptResult> {
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (let pauseMs = LOCK_POLL_MS; ; pauseMs *= 1.25) {
      const result = await accepts.add(acceptance);
      if (result !== LOCKED) return result;
      if (performance.now() > deadline)
        throw unavailable("another transaction keeps this application or source locked");
      await sleep(pauseMs);
    }
  }

  function hurry<Result>(settled: () => Promise<Result>): Promise<Result> {
    awaited++;
    stopGathering?.();
    return settled().finally(() => awaited--);
  }

  const readLeased: Query = (text, values) =>
    hot.query<never>(text, values).catch((error: unknown) => {
      // The runs are leased, and this process will never hold them.
      uncertain();
      throw error;
    });

  const queue: Queue = {
    settle: (outcome) => (outcome.inLine ? hurry(() => settlements.add(outcome)) : settlements.add(outcome)),
    closeHandlerRun: ({ messageKey, endpointKey, run, node, claims }) =>
      hot.asker()(`SELECT hookwright.seal${V}($1, $2, $3, $4, $5)`, [messageKey, endpointKey, run, node, claims]),
    listBacklogs: (request) => survey(hot.asker(), request),
    async claim(request: Claim) {
      // Requests that have ended must not count against `maxInFlight`.
      if (request.wants.some(({ counted }) => counted)) await hurry(() => settlements.caughtUp());
      return locking((passOver) => claim(ask, readLeased, request, passOver));
    },
  };
  return {
    operations: {
      queue,
      messages: { accept },
      nodes: nodesOn(heartbeat.asker(), wakeups.raise),
    },
    idle: () => Promise.all([accepts.idle(), hurry(() => settlements.idle())]),
  };
}
