import { type Acceptance, type AcceptResult, weightOf } from "../../accepting.js";
import type { Claim, Outcome, Queue, Settlement } from "../../queue.js";
import type { Operations } from "../../shared/operations.js";
import { Batcher } from "../batcher.js";
import type { Connections } from "../connections.js";
import type { Wakeups } from "../wakeups.js";
import { acceptAll, uniqueKeysOf } from "./accept.js";
import { claim } from "./claim.js";
import { nodesOn } from "./nodes.js";
import { settleAll } from "./settle.js";
import { survey } from "./survey.js";

export function hotOperations(
  hot: Connections,
  heartbeat: Connections,
  wakeups: Wakeups,
  uncertain: () => void,
): { operations: Operations; idle(): Promise<unknown> } {
  const ask = hot.asker(uncertain);
  const accepts = new Batcher<Acceptance, AcceptResult>({
    weightOf,
    uniqueKeysOf,
    async run(acceptances) {
      const results = await acceptAll(ask, acceptances);
      if (acceptances.some(({ messages }) => messages.some(({ waiting }) => waiting.length > 0))) wakeups.raise();
      return results;
    },
  });
  const settlements = new Batcher<Outcome, Settlement>({
    weightOf: () => 2,
    uniqueKeysOf: () => [],
    run: (outcomes) => settleAll(ask, outcomes),
  });
  const queue: Queue = {
    settle: (outcome) => settlements.add(outcome),
    survey: (request) => survey(hot.asker(), request),
    async claim(request: Claim) {
      // Requests that have ended must not count against `maxInFlight`.
      await settlements.caughtUp();
      return claim(
        ask,
        (text, values) =>
          hot.query<never>(text, values).catch((error: unknown) => {
            // The runs are leased, and this process will never hold them.
            uncertain();
            throw error;
          }),
        request,
      );
    },
  };
  return {
    operations: {
      queue,
      messages: { accept: (acceptance: Acceptance) => accepts.add(acceptance) },
      nodes: nodesOn(heartbeat.asker(), wakeups.raise),
    },
    idle: () => Promise.all([accepts.idle(), settlements.idle()]),
  };
}
