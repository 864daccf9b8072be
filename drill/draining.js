import { setTimeout as sleep } from "node:timers/promises";
import { AT_MOST_ONCE, ENDPOINTS, HANDLERS, resourcesOf, SOURCE } from "./topology.js";
import { until } from "./waiting.js";

/**
 * This covers a lease, the further lease that a node waits after an outage, and a probe's gap, with some to spare. It
 * is under the minute after which a parked delivery comes up by itself, so a lost wake-up counts as stuck.
 */
const STUCK_AFTER_MS = 40_000;
export const DRAIN_WITHIN_MS = 180_000;

const TARGETS = [...ENDPOINTS, { owner: SOURCE, uid: HANDLERS }];

async function outboxRows(hooks) {
  const gauges = [...(await hooks.metrics()).matchAll(/^\w*outbox_rows\{.*\} (\d+)$/gm)];
  if (gauges.length === 0) throw new Error("The metrics do not count the outbox's rows.");
  return gauges.reduce((sum, [, count]) => sum + Number(count), 0);
}

/** A soak prunes its failures, but the charts remember them. */
async function* givenUp(hooks) {
  for (const { owner, uid } of TARGETS.filter((target) => target.uid !== AT_MOST_ONCE)) {
    const { gaveUp } = (await resourcesOf(hooks, owner).series.getByEndpoint(owner, uid)).totals;
    if (gaveUp > 0) yield `${uid} gave up ${gaveUp}; on a machine too busy for the --rate, waits outlast the retention`;
  }
}

/** Waits, through the public API, until no work is left or none has moved for too long, and notes how things stand. */
export async function awaitDrained({ ledger, nodes, client, receiver }, hooks) {
  const deadline = performance.now() + DRAIN_WITHIN_MS;
  let [last, movedAt, rows] = ["", 0, 0];
  while (performance.now() < deadline) {
    for (const { owner, uid } of TARGETS)
      ledger.states[uid] = await resourcesOf(hooks, owner).deliveries.stats(owner, uid);
    rows = await outboxRows(hooks);
    const open = Object.entries(ledger.states).map(
      ([uid, { pending, sending, failed }]) => pending + sending + (uid === AT_MOST_ONCE ? 0 : failed),
    );
    const now = String([rows, ...open]);
    // The counts must be zero twice running, since they are not read at one moment, and a handler makes more work.
    if (now === last && rows === 0 && open.every((count) => count === 0)) break;
    if (now !== last) [last, movedAt] = [now, performance.now()];
    if (performance.now() - movedAt > STUCK_AFTER_MS) break;
    await sleep(1000);
  }
  if (rows > 0) ledger.leftovers.push(`${rows} rows are still in the outbox`);
  if (!ledger.statesAreComplete) for await (const text of givenUp(hooks)) ledger.leftovers.push(text);

  for (const node of nodes) {
    const isWell = async () => (await client.send(node, { path: "/api/v1/health" }))?.status === 200;
    if (!(await until(isWell, 15_000, 250))) ledger.leftovers.push(`${node.name} is not healthy`);
  }
  if (!(await until(() => receiver.unanswered.size === 0, 10_000)))
    ledger.leftovers.push(`${receiver.unanswered.size} requests have outlived their timeout`);
}
