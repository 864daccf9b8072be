import { setTimeout as sleep } from "node:timers/promises";
import { type Acceptance, type AcceptResult, weightOf } from "../../accepting.js";
import { Batcher } from "../../batching.js";
import type { Claim, Outcome, Queue, Settlement } from "../../queue.js";
import { noteWriteSql } from "../../shared/timekeeping.js";
import type { QueueOperations } from "../../store.js";
import type { Connections, Query } from "../connections.js";
import { unavailable } from "../errors.js";
import { V } from "../versioning.js";
import type { Wakeups } from "../wakeups.js";
import { type Accepted, acceptAll, LOCKED, uniqueKeysOf } from "./accept.js";
import { listBacklogs } from "./backlogs.js";
import { type ClaimAnswer, claimCall, readGrants } from "./grants.js";
import { createLocking } from "./locks.js";
import { nodesOn } from "./nodes.js";
import { type Call, written } from "./parameters.js";
import { readSettlements, type SettleAnswer, settleCall } from "./settle.js";
import { settingWideApart } from "./wide-accepts.js";

/** A batch of this many calls means that the store is under load. */
const BUSY_BATCH = 32;
const LOCK_WAIT_MS = 5000;
const LOCK_POLL_MS = 20;
const NOTE_WRITE = noteWriteSql("hookwright.meta", "$1");

/** A claim that waits for a result to be recorded. It has an `answer` if it has run in the same statement. */
interface WaitingClaim {
  request: Claim;
  after: Outcome;
  answer?: ClaimAnswer;
}

/**
 * Says whether the claim may follow these results in their statement, which saves a line a round trip for each message.
 * It may if it needs only locks that the results hold already, since taking others after those could deadlock.
 */
function mayFollow({ request, after }: WaitingClaim, outcomes: Outcome[]): boolean {
  const locked = new Set(outcomes.flatMap(({ inLine, endpointKey }) => (inLine ? endpointKey : [])));
  return (
    outcomes.includes(after) &&
    request.wants.every(
      ({ endpointKey, limited, heldBackBefore }) => locked.has(endpointKey) && !limited && heldBackBefore === null,
    )
  );
}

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
  let lastResult: { outcome: Outcome; recording: Promise<unknown> } | undefined;
  let waitingClaim: WaitingClaim | undefined;
  const call = <Answer>(one: Call): Promise<Answer> => ask(`SELECT ${written(one)}`, one.values);
  const batchAccepts = (isUsual: boolean) =>
    new Batcher<Acceptance, Accepted>({
      maxInFlight: 1,
      weightOf,
      uniqueKeysOf,
      async run(acceptances) {
        const running = locking((passOver) => acceptAll(ask, acceptances, passOver));
        if (isUsual)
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
  const accepts = settingWideApart(batchAccepts(true), batchAccepts(false));
  const settlements = new Batcher<Outcome, Settlement>({
    maxInFlight: 1,
    weightOf: () => 2,
    // Waiting for the accept in flight keeps results out of the publishers' way.
    gather: { canWait: () => true, leadsAnother: ({ inLine }) => inLine, from: "end", thenUntil: () => accepting },
    async run(outcomes) {
      const following = waitingClaim && mayFollow(waitingClaim, outcomes) ? waitingClaim : undefined;
      const answer = await locking(async (passOver): Promise<SettleAnswer> => {
        const settle = settleCall(outcomes, passOver);
        if (!following) return call(settle);
        const claim = claimCall(following.request, passOver);
        const text = `SELECT json_build_array(settled, ${written(claim, settle.values.length)}) FROM ${written(settle)} settled`;
        const [settled, claimed] = await ask<[SettleAnswer, ClaimAnswer]>(text, [...settle.values, ...claim.values]);
        following.answer = claimed;
        return settled;
      });
      // The next delivery in a line may be for a handler that only another process has.
      if (outcomes.some(({ inLine }) => inLine)) wakeups.raise();
      return readSettlements(outcomes, answer);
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

  /** Resolves when every result so far has been recorded, with the claim's answer if it has run along with the last. */
  async function afterResults(request: Claim): Promise<ClaimAnswer | undefined> {
    if (!lastResult) return undefined;
    const waiting: WaitingClaim = { request, after: lastResult.outcome };
    waitingClaim = waiting;
    settlements.stopGathering();
    await lastResult.recording.catch(() => {});
    if (waitingClaim === waiting) waitingClaim = undefined;
    return waiting.answer;
  }

  const queue: Queue = {
    settle(outcome) {
      const recording = settlements.add(outcome);
      lastResult = { outcome, recording };
      return recording;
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
      const followed =
        request.wants.some(({ counted, hasLines }) => counted || hasLines) && (await afterResults(request));
      const answer = followed || (await locking((passOver) => call<ClaimAnswer>(claimCall(request, passOver))));
      return readGrants(readLeased, request, answer);
    },
  };
  return {
    operations: {
      queue,
      messages: { accept },
      nodes: nodesOn(heartbeat.asker(), wakeups.raise),
      timekeeping: { noteWrite: (now) => quick.asker()(NOTE_WRITE, [String(now)]) },
    },
    drain: () => Promise.all([accepts.drain(), settlements.drain()]),
  };
}
