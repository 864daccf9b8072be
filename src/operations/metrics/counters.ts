import { type AttemptErrorCode, succeeded } from "../../domain/attempts/attempt.js";
import { MINUTE } from "../../domain/quantities.js";
import type { OwnerKind } from "../../domain/records.js";
import { type TrafficKind, trafficOf } from "../../domain/records.js";
import {
  ACCEPTED,
  addCounts,
  bucketOf,
  type Cell,
  DUPLICATES,
  FAILED,
  FIRST_BUCKET,
  LATENCY_EDGES_MS,
  noCounts,
  REJECTED,
  SUCCEEDED,
  stepOf,
} from "../../domain/reporting/rollups.js";
import type { Clock } from "../../runtime/clock.js";
import type { Subscribers } from "../../runtime/diagnostics.js";

/** Cells pile up while the database is down. Beyond this many, counts reach the totals but not the charts. */
const MAX_CELLS = 100_000;

const ERROR_OUTCOMES: Record<AttemptErrorCode, string> = {
  dns: "connection_error",
  connection_refused: "connection_error",
  connection_reset: "connection_error",
  connection_failed: "connection_error",
  tls: "connection_error",
  proxy: "connection_error",
  invalid_response: "connection_error",
  timeout: "timeout",
  blocked_address: "blocked_address",
  destination_error: "destination_error",
  oauth_error: "oauth_error",
  script_error: "script_error",
  handler_error: "handler_error",
  permanent_error: "handler_error",
  retry_after: "retry_after",
  rolled_back: "handler_error",
  lease_lost: "interrupted",
  interrupted: "interrupted",
  internal: "internal_error",
};
const STATUS_OUTCOMES: Record<number, string> = { 2: "success", 3: "redirect", 4: "client_error", 5: "server_error" };
const OUTCOMES = [...new Set([...Object.values(STATUS_OUTCOMES), ...Object.values(ERROR_OUTCOMES)])];

type ByLabel = Record<string, number>;

/** What this process has counted for one kind of owner since it began. */
export class Totals {
  accepted = 0;
  invalid = 0;
  unhandled = 0;
  duplicates = 0;
  retries = 0;
  gaps = 0;
  latencySumMs = 0;
  readonly latency = [...LATENCY_EDGES_MS.map(() => 0), 0];
  readonly rejections: ByLabel = {};
  readonly attempts: ByLabel = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, 0]));
  readonly failures: ByLabel = {};
}

function raise<Key extends string | number>(counts: Record<Key, number>, key: Key, by = 1): void {
  counts[key] = (counts[key] ?? 0) + by;
}

/** Counts the diagnostic events in memory: by the minute for the charts, and in total for the metrics. */
export class Counters {
  readonly totals: Record<TrafficKind, Totals> = { app: new Totals(), src: new Totals(), ops: new Totals() };
  /** This is called for the first count after a `take`, so that the recorder can plan a write. */
  onCounted: () => void = () => {};
  readonly #clock: Clock;
  readonly #minutes = new Map<number, Map<number | OwnerKind, Cell>>();
  #size = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  readonly subscribers: Required<Subscribers> = {
    accept: ({ owner: { kind, key }, group, at, messages, deliveries }) => {
      this.totals[trafficOf(kind)].accepted += messages.length;
      for (const { invalid } of messages) if (invalid !== null) this.totals[trafficOf(kind)].invalid++;
      // A source's messages are accepted one at a time.
      if (kind === "src" && deliveries.length === 0 && messages[0]?.invalid === null) this.totals.src.unhandled++;
      raise(this.#countsOf(kind, key, 0, at), ACCEPTED, messages.length);
      if (group) raise(this.#countsOf("grp", group.key, 0, at), ACCEPTED, messages.length);
      for (const { endpoint } of deliveries) raise(this.#countsOf(kind, endpoint.ownerKey, endpoint.key, at), ACCEPTED);
    },

    duplicate: ({ owner: { kind, key }, count }) => {
      this.totals[trafficOf(kind)].duplicates += count;
      raise(this.#countsOf(kind, key, 0, this.#clock.now()), DUPLICATES, count);
    },

    reject: ({ owner: { kind, key }, reason }) => {
      raise(this.totals[trafficOf(kind)].rejections, reason);
      raise(this.#countsOf(kind, key, 0, this.#clock.now()), REJECTED);
    },

    attempt: ({ endpoint: { ownerKind, ownerKey, key }, at, attempts, willRetry }) => {
      const [totals, counts] = [this.totals[ownerKind], this.#countsOf(ownerKind, ownerKey, key, at)];
      if (willRetry) totals.retries++;
      for (const attempt of attempts) {
        const { statusCode, durationMs, error } = attempt;
        const outcome =
          STATUS_OUTCOMES[Math.floor(statusCode / 100)] ?? ERROR_OUTCOMES[error?.code ?? "invalid_response"];
        const bucket = bucketOf(durationMs);
        raise(totals.attempts, outcome);
        raise(totals.latency, bucket);
        totals.latencySumMs += durationMs;
        if (error?.code !== "retry_after") raise(counts, succeeded(attempt) ? SUCCEEDED : FAILED);
        raise(counts, FIRST_BUCKET + bucket);
      }
    },

    reconcile: ({ owner, found }) => {
      this.totals[trafficOf(owner.kind)].gaps += found;
    },
  };

  /** Counts deliveries that failed for good, in the totals only. The store adds them to the rollups itself. */
  gaveUp(kind: OwnerKind, reason: string, count: number): void {
    raise(this.totals[trafficOf(kind)].failures, reason, count);
  }

  /** Removes and returns the cells that have not been written. */
  take(): Cell[] {
    const cells = [...this.#minutes.values()].flatMap((minute) => [...minute.values()]);
    this.#minutes.clear();
    this.#size = 0;
    return cells;
  }

  /** Restores cells whose write has failed. */
  putBack(cells: readonly Cell[]): void {
    for (const { kind, ownerKey, endpointKey, at, counts } of cells)
      addCounts(this.#countsOf(kind, ownerKey, endpointKey, at), counts);
  }

  #countsOf(kind: OwnerKind, ownerKey: number, endpointKey: number, time: number): number[] {
    const at = stepOf(time, MINUTE);
    // The maps' keys are small integers, which V8 finds without allocating. An owner's is negated to tell it from an
    // endpoint's.
    const [index, name] = [Math.round(at / MINUTE), endpointKey || -ownerKey || kind];
    const minute = this.#minutes.get(index);
    const known = minute?.get(name);
    if (known) return known.counts;
    const counts = noCounts();
    if (this.#size >= MAX_CELLS) return counts;
    this.#minutes.set(index, (minute ?? new Map()).set(name, { kind, ownerKey, endpointKey, at, counts }));
    if (++this.#size === 1) this.onCounted();
    return counts;
  }
}
