// A debounced target may skip an event, but only for one that stands in for it. What the events were comes from the
// ledger, so Hookwright is believed only about which of them it says were superseded, and by what.

const burstOf = ({ source, account, resource }) => `${source} ${account} ${resource}`;

const successesAt = ({ arrivals, handled, events }, target) =>
  [...arrivals.filter(({ success }) => success), ...handled].filter(
    (each) => each.target === target && events[each.event],
  );

/**
 * Gives a test of whether an event need not have reached a target. A soak has pruned most records of superseding, so
 * there it is enough that the target took a version of the tenant's resource that is at least as new.
 */
export function excuses(ledger) {
  const { events, superseded, statesAreComplete } = ledger;
  const [recorded, newest] = [new Set(), new Map()];
  for (const [target, records] of Object.entries(superseded)) {
    for (const { event } of records) recorded.add(`${target} ${event}`);
    for (const { event } of statesAreComplete ? [] : successesAt(ledger, target)) {
      const burst = `${target} ${burstOf(events[event])}`;
      newest.set(burst, Math.max(newest.get(burst) ?? 0, events[event].version));
    }
  }
  return (id, target) =>
    recorded.has(`${target} ${id}`) || newest.get(`${target} ${burstOf(events[id])}`) >= events[id].version;
}

/** Says why `winner` cannot stand in for `loser`, if it cannot. */
function faultOf(loser, winner, winnerRanAt) {
  if (!winner) return "which never completed";
  if (burstOf(winner) !== burstOf(loser)) return "which is of another tenant or resource";
  if (winner.version < loser.version) return "which is older";
  if (winnerRanAt < loser.sentAt) return "whose run had begun before it was sent";
}

export function* debouncing(ledger) {
  const { events, arrivals, handled, starts, superseded, statesAreComplete } = ledger;
  for (const [target, records] of Object.entries(superseded)) {
    // A soak's last messages may all have been pruned.
    if (records.length === 0 && statesAreComplete) yield ["too gentle", `${target} superseded nothing`];
    const completed = new Map(successesAt(ledger, target).map(({ messageId, event }) => [messageId, event]));
    const ranAt = new Map();
    for (const run of [...starts, ...arrivals, ...handled])
      if (run.target === target && !ranAt.has(run.event)) ranAt.set(run.event, run.at);

    for (const { event, by } of records) {
      if (!events[event] || events[event].outcome === "withdrawn") {
        yield ["phantom", `${event} was never sent in full, and is superseded at ${target}`];
        continue;
      }
      if (ranAt.has(event)) yield ["superseded and run", `${event} ran at ${target}`];
      const winner = completed.get(by);
      const fault = faultOf(events[event], events[winner], ranAt.get(winner));
      if (fault) yield ["wrongly superseded", `${event} gave way at ${target} to ${winner ?? by}, ${fault}`];
    }
  }
}
