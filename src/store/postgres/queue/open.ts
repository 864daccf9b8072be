import { setTimeout as sleep } from "node:timers/promises";
import { type Acceptance, type AcceptResult, weightOf } from "../../accepting.js";
import { Batcher } from "../../batching.js";
import type { Outcome, Queue, Settlement } from "../../queue.js";
import type { QueueOperations } from "../../store.js";
import type { Connections, Query } from "../connections.js";
import { unavailable } from "../errors.js";
import { V } from "../versioning.js";
import type { Wakeups } from "../wakeups.js";
import { type Accepted, acceptAll, LOCKED, uniqueKeysOf } from "./accept.js";
import { listBacklogs } from "./backlogs.js";
import { claim } from "./claim.js";
import { createLocking } from "./locks.js";
import { nodesOn } from "./nodes.js";
import { settleAll } from "./settle.js";

/** A batch of this many calls means that the store is under load. */
const BUSY_BATCH = 32;
const LOCK_WAIT_MS = 5000;
const LOCK_POLL_MS = 20;

/** Accepts and results are batched apart, each with one statement in flight, so a publisher never waits behind results. */
export function openQueue(
  quick: Connections,
  heartbeat: Connections,
  wakeups: Wakeups,
  uncertain: () => void,
): { operations: QueueOperations; drain(): Promise<unknown> } {
  const ask = quick.asker(uncertain);
  const locking = createLocking();
  let accepting: Promise<void> | undefined;
  let lastSettlement: Promise<unknown> | undefined;
  const accepts = new Batcher<Acceptance, Accepted>({
    maxInFlight: 1,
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
      // Results that were waiting for this commit leave first, and are recorded while publishers make their next calls.
      if (acceptances.length >= BUSY_BATCH) await new Promise(setImmediate);
      return results;
    },
  });
  const settlements = new Batcher<Outcome, Settlement>({
    maxInFlight: 1,
    weightOf: () => 2,
    // Waiting for the accept in flight keeps results out of the publishers' way.
    gather: { canWait: ({ inLine }) => !inLine, from: "end", thenUntil: () => accepting },
    async run(outcomes) {
      const results = await locking((passOver) => settleAll(ask, outcomes, passOver));
      // The next delivery in a line may be for a handler that only another process has.
      if (outcomes.some(({ inLine }) => inLine)) wakeups.raise();
      return results;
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

  const readLeased: Query = (text, values) =>
    quick.query<never>(text, values).catch((error: unknown) => {
      // The claim has committed, so its runs are leased to a process that will never send them.
      uncertain();
      throw error;
    });

  const queue: Queue = {
    settle(outcome) {
      // A result that holds up its line goes at once, and takes the gathered ones along, so results stay in order.
      if (outcome.inLine) settlements.stopGathering();
      const settlement = settlements.add(outcome);
      lastSettlement = settlement;
      return settlement;
    },
    closeHandlerRun: ({ messageKey, endpointKey, run, node, claims }) =>
      quick.asker()(`SELECT hookwright.close_handler_run${V}($1, $2, $3, $4, $5)`, [
        messageKey,
        endpointKey,
        run,
        node,
        claims,
      ]),
    listBacklogs: (request) => listBacklogs(quick.asker(), request),
    async claim(request) {
      // Results are recorded first, or requests that have ended would count against `maxInFlight`.
      if (request.wants.some(({ counted }) => counted)) {
        settlements.stopGathering();
        await lastSettlement?.catch(() => {});
      }
      return locking((passOver) => claim(ask, readLeased, request, passOver));
    },
  };
  return {
    operations: { queue, messages: { accept }, nodes: nodesOn(heartbeat.asker(), wakeups.raise) },
    drain: () => Promise.all([accepts.drain(), settlements.drain()]),
  };
}
