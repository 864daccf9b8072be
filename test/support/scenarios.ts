import fc from "fast-check";
import { DAY, HOUR, MINUTE } from "../../src/domain/quantities.js";

// Random lists of things to do to a store. A step names an endpoint, a node or a run by a number that is taken modulo
// how many there are by then, so any list makes sense, and so does whatever fast-check shrinks it to.

export const RETENTION_MS = 2 * HOUR;
export const DISABLE_AFTER_MS = MINUTE;
export const PATTERNS = ["a.*", "a.x", "*"];

/** Repeating a value makes it likelier. */
const oneOf = <const Value>(...values: Value[]) => fc.constantFrom(...values);
const oneIn = (count: number) => fc.nat(count - 1).map((n) => n === count - 1);
/** Gives the value one time in `count`, and otherwise null. */
const rarely = <Value>(count: number, value: fc.Arbitrary<Value>) =>
  fc.tuple(oneIn(count), value).map(([chosen, it]) => (chosen ? it : null));
const some = <Value>(value: fc.Arbitrary<Value>, minLength: number, maxLength: number) =>
  fc.array(value, { minLength, maxLength, size: "max" });
const index = fc.nat(59);
const step = <const Kind, Fields>(kind: Kind, fields: { [Name in keyof Fields]: fc.Arbitrary<Fields[Name]> }) =>
  fc.record(fields).map((values) => ({ kind, ...(values as Fields) }));

/** With everything equally likely, a scenario seldom gets far into any one rule. A theme says what is common. */
interface Theme {
  owners: ("app" | "src")[];
  endpoints: string[];
  orderKeys: (string | null)[];
  /** Each of these happens one time in so many. */
  ordered: number;
  limited: number;
  atMostOnce: number;
  probing: number;
  refused: number;
  tenantLimits: number;
  debounced: number;
  /** Whether all the owners are in a group, which has endpoints too. */
  grouped: boolean;
  /** The events that are several times as likely as the others. */
  often: string[];
}

const NEVER = 1e6;
const PLAIN: Theme = {
  ...{ owners: ["app"], endpoints: ["http", "unknown"], orderKeys: [null], often: [] },
  ...{ ordered: NEVER, limited: NEVER, atMostOnce: NEVER, probing: 12, refused: 40 },
  ...{ tenantLimits: NEVER, debounced: NEVER, grouped: false },
};

export const THEMES = {
  "results and resends": { ...PLAIN, often: ["presetFailures", "resend"] },
  "ordered lines": {
    ...PLAIN,
    orderKeys: ["k", "k", "l", "m"],
    ordered: 6,
    often: ["resend", "waitUntilDue", "remove"],
  },
  "handlers and resources": {
    ...PLAIN,
    owners: ["src"],
    endpoints: ["handler", "handler", "http"],
    orderKeys: ["k", "k", "l", null],
    often: ["complete", "resend"],
  },
  "tenants of a group": {
    ...PLAIN,
    ...{ owners: ["src"], endpoints: ["handler", "handler", "http"], orderKeys: ["k", "l", null, null] },
    ...{ grouped: true, tenantLimits: 2, ordered: 10, refused: 20, often: ["pause", "claim", "pauseSource"] },
  },
  bursts: {
    ...PLAIN,
    ...{ owners: ["src"], endpoints: ["handler", "http"], orderKeys: ["k", "k", "k", "l", null] },
    ...{ debounced: 1, tenantLimits: 6, ordered: 8, often: ["pause", "claim", "waitUntilDue"] },
  },
  "throttles and maxInFlight": { ...PLAIN, limited: 2, often: ["pause", "claim"] },
  "probing and expiry": {
    ...PLAIN,
    orderKeys: [null, null, "k"],
    probing: 1,
    often: ["wait", "waitUntilDue", "presetFailures"],
  },
  crashes: {
    ...PLAIN,
    endpoints: ["http", "handler"],
    orderKeys: [null, null, "k"],
    atMostOnce: 4,
    often: ["crash", "crashLoop", "presetCrashes", "complete", "waitUntilDue"],
  },
  "anything at all": {
    ...{ owners: ["app", "src"], endpoints: ["http", "unknown", "handler", "poller"], orderKeys: [null, "k", "l"] },
    ...{ ordered: 5, limited: 5, atMostOnce: 5, probing: 4, refused: 4, often: ["edit", "remove", "wait"] },
    ...{ tenantLimits: NEVER, debounced: 4, grouped: false },
  },
} satisfies Record<string, Theme>;

const limitsFor = (theme: Theme) => ({
  guarantee: oneIn(theme.atMostOnce).map((chosen) => (chosen ? "at-most-once" : "at-least-once")),
  throttleRate: rarely(theme.limited, oneOf(1, 7, 40)),
  maxInFlight: rarely(theme.limited, oneOf(1, 2, 4)),
  ordered: oneIn(theme.ordered),
  onOrderFailure: oneOf("block", "block", "continue"),
  debounce: rarely(
    theme.debounced,
    oneOf({ waitMs: 100, maxMs: 150, key: null }, { waitMs: 25, maxMs: 1000, key: null }),
  ),
});

function acceptFor({ orderKeys, refused }: Theme) {
  const message = fc.record({
    type: oneOf("a.x", "a.y", "a.z", "b"),
    orderKey: oneOf(...orderKeys),
    version: oneOf(null, 1, 2, 2, 2, 3.5),
    account: oneOf(null, null, null, "x", "x", "é"),
    bytes: oneOf(2, 2, 0, 40),
    extra: rarely(4, oneOf('{"é":"€€€€€€€€€€€€"}')),
    delayMs: rarely(12, oneOf(100, MINUTE)),
    dedupeKey: rarely(2 * refused, oneOf("d", "e", "f")),
  });
  const call = fc.record({
    owner: index,
    messages: some(message, 1, 3),
    /** The node that takes the fast path, for the deliveries that are not in a line or under a topic. */
    leaseTo: rarely(4, index),
    idempotency: rarely(refused, fc.record({ key: oneOf("i", "j"), fingerprint: oneOf("f", "f", "g") })),
    outbox: rarely(refused, oneOf("waiting", "waiting", "relayed")),
    stale: rarely(2 * refused, oneOf("routes", "catalogue", "group")),
  });
  return step("accept", { calls: some(call, 1, 3) });
}

function claimFor({ probing, tenantLimits }: Theme) {
  const want = fc.record({
    start: oneOf(8, 8, 8, 3, 3, 2, 1, 1, 0),
    prefetch: oneOf(0, 0, 4),
    maxBytes: rarely(8, oneOf(30, 42)),
    maxDeliveryBytes: rarely(12, oneOf(2, 39, 40)),
    probe: rarely(probing, fc.record({ newestFirst: oneIn(2), heldBackMs: oneOf(100, MINUTE, MINUTE) })),
    /** The handlers that ask, if the endpoint is handled. Null asks as a process that has none. */
    patterns: oneOf(PATTERNS, PATTERNS, PATTERNS, PATTERNS, ["a.*"], ["*", "a.x"], [null]),
    oldRevision: oneIn(10),
    perTenant: rarely(tenantLimits, oneOf(1, 2)),
    throttle: rarely(tenantLimits, fc.record({ limit: oneOf(1, 3), windowMs: oneOf(100, 2000), perTenant: oneIn(2) })),
    debounces: oneIn(10).map((chosen) => !chosen),
  });
  return step("claim", { node: index, wants: some(want, 2, 2), maxBytes: rarely(10, oneOf(44)) });
}

const result = fc.record({
  run: index,
  next: oneOf(
    ...([
      "delivered",
      "delivered",
      "delivered",
      "delivered",
      "delivered",
      "retry",
      "retry",
      "retry",
      "delayed",
      "released",
    ] as const),
    ...(["exhausted", "exhausted", "exhausted", "rejected", "filtered", "script_error"] as const),
  ),
  /** Turns `exhausted` into a 410. */
  gone: oneIn(12),
  retryInMs: oneOf(0, 0, 100, MINUTE),
  notifies: oneIn(8),
  touched: oneIn(12),
  oldRevision: oneIn(12),
  response: oneOf(null, "", "ok"),
  error: oneOf(null, "timed out", 'a "name"\\ with \0 in it'),
});

/** A node claims one run and dies, several times over, as when a message kills each process that takes it. */
const crashLoop = oneOf(2, 4, 5).map((times) => {
  const want = {
    prefetch: 0,
    maxBytes: null,
    maxDeliveryBytes: null,
    probe: null,
    patterns: ["a.*"],
    oldRevision: false,
  };
  const claim = {
    kind: "claim" as const,
    node: 0,
    wants: [1, 0, 0, 0].map((start) => ({ ...want, start })),
    maxBytes: null,
  };
  const crash = { kind: "crash" as const, node: 0, busy: false, leaves: false, reclaimLimit: 100 };
  return Array.from({ length: times }, () => [claim, crash]).flat();
});

function eventFor(theme: Theme) {
  const state = fc.record({ paused: oneIn(2), disabledReason: rarely(3, oneOf("manual")) });
  const removal = oneOf("cancel", "cancel", "cancel", "cancel", "expunge", "expunge", "payload", "payload", "endpoint");
  const events = {
    pause: step("wait", { ms: oneOf(10, 25, 100, 100, 1000) }),
    wait: step("wait", { ms: oneOf(100, MINUTE, MINUTE, MINUTE, MINUTE, 15 * MINUTE, HOUR, DAY) }),
    waitUntilDue: step("waitUntilDue", { run: index, andExpired: oneIn(3) }),
    claim: claimFor(theme),
    crash: step("crash", {
      node: index,
      busy: oneOf(true, true, false),
      leaves: oneIn(3),
      reclaimLimit: oneOf(100, 100, 100, 2, 1, 0),
    }),
    crashLoop,
    resend: step("resend", { delivery: index, times: oneOf(1, 1, 2, 3), asReplay: oneIn(2) }),
    complete: step("complete", { run: index, closeFirst: oneIn(3) }),
    edit: step("edit", { endpoint: index, changes: fc.oneof(fc.record(limitsFor(theme)), state) }),
    pauseSource: step("pauseSource", { owner: index }),
    remove: step("remove", { what: removal, which: index }),
    // These two give a history that would take dozens of steps to build up.
    presetFailures: step("presetFailures", { endpoint: index, failures: oneOf(22, 23, 24, 24, 25) }),
    presetCrashes: step("presetCrashes", {
      run: rarely(2, index),
      crashes: oneOf(1, 2, 3, 4),
      alone: oneOf(0, 3, 4, 4),
    }),
  };
  const weighted = Object.entries(events).map(([name, arbitrary]) => ({
    arbitrary,
    weight: theme.often.includes(name) ? 6 : 1,
  }));
  return fc.oneof(...weighted) as (typeof events)[keyof typeof events];
}

export function scenariosFor(theme: Theme) {
  const owner = fc.record({
    kind: oneOf(...theme.owners),
    throttleRate: rarely(theme.limited, oneOf(7, 40)),
    endpoints: some(fc.record({ ...limitsFor(theme), kind: oneOf(...theme.endpoints) }), 1, 2),
  });
  const group = owner.map((each) => (theme.grouped ? { ...each, kind: "grp" as const, throttleRate: null } : null));
  const events = some(eventFor(theme), 0, 2);
  const settle = fc.option(step("settle", { results: some(result, 2, 12) }), { freq: 6 });
  // Steps in no order would mostly find nothing to do, so they follow a delivery's life, with events in between.
  const round = fc
    .tuple(
      rarely(2, step("reopen", {})),
      fc.option(acceptFor(theme), { freq: 3 }),
      events,
      claimFor(theme),
      events,
      settle,
    )
    .map((steps) => steps.flat(2).filter((each) => each !== null));
  // Three lists are joined so that few scenarios are short, while each can still shrink to nothing.
  const steps = fc.tuple(some(round, 0, 10), some(round, 0, 10), some(round, 0, 10)).map((rounds) => rounds.flat(2));
  return fc.noBias(fc.record({ owners: some(owner, 1, theme.grouped ? 3 : 2), group, steps }));
}

export type Scenario = ReturnType<typeof scenariosFor> extends fc.Arbitrary<infer Value> ? Value : never;
export type Step<Kind = string> = Extract<Scenario["steps"][number], { kind: Kind }>;
