import { LEASE_MS } from "../../domain/attempts/waiting.js";
import { HookwrightError, hasCode, invalid, messageOf, storable } from "../../domain/errors.js";
import { MAX_PAGE_SIZE, pageRequest } from "../../domain/paging.js";
import { HOUR, SECOND } from "../../domain/quantities.js";
import type { OwnerRecord } from "../../domain/records.js";
import { STORED_JOB_NAME } from "../../domain/records.js";
import { checkRef } from "../../domain/validation.js";
import { findOwner } from "../../endpoints/lookup.js";
import type { Context } from "../../engine/context.js";
import { detached } from "../../runtime/detached.js";
import { LeaderLease } from "../../runtime/leader-lease.js";
import { outlineOf } from "../../runtime/loggable.js";
import type { Logger } from "../../runtime/logger.js";
import { Loop } from "../../runtime/loop.js";
import type { ReconcilerState } from "../../store/shared/owners/source-logs.js";
import { openDefinition } from "../sources/definition.js";
import type { ReconcileJob } from "./job.js";
import { ProviderError } from "./providers/provider-api.js";
import { type RunContext, runJob } from "./run.js";
import {
  dueAt,
  type Ending,
  parseSchedule,
  periodOf,
  type ReconcileOptions,
  type Schedule,
  stateAfter,
} from "./schedule.js";
import { storedJob } from "./stored-job.js";

const MAX_RUNNING = 8;
const MAX_RUN_MS = HOUR;
const MAX_ERROR_LENGTH = 1000;
// Sources are listed again this often, to find the API keys that another process has stored.
const RESCAN_MS = 10 * SECOND;

interface Entry {
  source: string;
  schedule: Schedule;
  job: ReconcileJob;
  /** When to look at the job next. This only saves reads, since the stored state decides whether it runs. */
  dueAt: number;
  /** The version of the source, for a job that was made from the source's API key. */
  version?: number;
}

const nameOf = ({ source, schedule }: Entry): string => `${source} ${schedule.name}`;

function nameTaken({ source, schedule }: Entry): HookwrightError {
  const message = `The source "${source}" already has a job named "${schedule.name}". Give this one another name.`;
  return new HookwrightError("conflict", message);
}

/** Starts reconciliation jobs when they are due, each on one process at a time. */
export class Reconciler {
  readonly loop: Loop;
  readonly #context: RunContext & { log: Logger };
  readonly #registered: Entry[] = [];
  #stored = new Map<string, Entry>();
  #scannedAt = -Infinity;
  #runsEnded = 0;
  #runsFollowedUp = 0;
  readonly #running = new Map<string, { controller: AbortController; ended: Promise<void> }>();

  constructor(context: Context, deps: Pick<RunContext, "writer" | "sender"> & { log: Logger }) {
    this.#context = { ...context, ...deps };
    this.loop = new Loop("reconciler", () => this.#step(), deps.log);
  }

  add(source: string, options: ReconcileOptions, job: ReconcileJob): void {
    const entry = { source: checkRef("source", source), schedule: parseSchedule(options), job, dueAt: 0 };
    if (typeof job !== "function") throw invalid(["job"], "must be an async generator function");
    if (entry.schedule.name === STORED_JOB_NAME)
      throw invalid(["name"], "is kept for the job that an API key turns on");
    if (this.#registered.some((other) => nameOf(other) === nameOf(entry))) throw nameTaken(entry);
    this.#registered.push(entry);
    this.loop.wake();
  }

  sourcesChanged(): void {
    this.#scannedAt = -Infinity;
    for (const entry of [...this.#registered, ...this.#stored.values()]) entry.dueAt = 0;
    this.loop.wake();
  }

  /** A run that has just ended counts as work until the next step: it may have left part of its period, or let another job start. */
  readonly hasWork = async (): Promise<boolean> => this.#running.size > 0 || this.#runsFollowedUp < this.#runsEnded;

  readonly release = async (): Promise<void> => {
    const running = [...this.#running.values()];
    for (const { controller } of running) controller.abort(new Error("The process stopped before the run ended."));
    await Promise.all(running.map(({ ended }) => ended));
  };

  async #scan(): Promise<void> {
    const { store, vault } = this.#context;
    const stored = new Map<string, Entry>();
    for (let iterator: string | null = null, done = false; !done; ) {
      const page = await store.owners.list(
        { kind: "src", reconciling: true },
        pageRequest({ iterator, limit: MAX_PAGE_SIZE }, "ascending", "src"),
      );
      for (const owner of page.data) {
        const known = this.#stored.get(owner.id);
        const entry = known?.version === owner.version ? known : storedJob(openDefinition(vault, owner));
        if (entry) stored.set(owner.id, { source: owner.id, version: owner.version, dueAt: 0, ...entry });
      }
      ({ iterator, done } = page);
    }
    this.#stored = stored;
  }

  async #step(): Promise<number> {
    const { clock } = this.#context;
    const runsEnded = this.#runsEnded;
    if (Math.abs(clock.now() - this.#scannedAt) >= RESCAN_MS) {
      this.#scannedAt = clock.now();
      await this.#scan().catch((error: unknown) => {
        this.#scannedAt = -Infinity;
        throw error;
      });
    }
    let fault: unknown;
    // The longest overdue job starts first, so that jobs which are always due cannot starve the others.
    const due = [...this.#registered, ...this.#stored.values()].filter(({ dueAt }) => dueAt <= clock.now());
    for (const entry of due.sort((a, b) => a.dueAt - b.dueAt)) {
      if (this.#running.size >= MAX_RUNNING) break;
      if (this.#running.has(nameOf(entry))) continue;
      await this.#startIfDue(entry).catch((error: unknown) => {
        if (!hasCode(error, "not_found") && !hasCode(error, "conflict")) throw error;
        if (entry.version === undefined) fault = error;
      });
    }
    this.#runsFollowedUp = runsEnded;
    // The fault is thrown last, so that one misspelt source does not stop the other jobs. Health reports it.
    if (fault) throw fault;
    return this.#scannedAt === -Infinity ? 0 : SECOND;
  }

  async #stateIfDue(entry: Entry, owner: OwnerRecord): Promise<ReconcilerState | undefined> {
    const { name, since = owner.createdAt } = entry.schedule;
    const first = {
      owner_id: owner.key,
      name,
      first_cursor: since,
      cursor: since,
      max_period_ms: null,
      ran_at: null,
      failed: 0,
      memo: null,
    };
    const state = (await this.#context.store.sourceLogs.reconciler(owner.key, name)) ?? first;
    entry.dueAt = dueAt(entry.schedule, state);
    return entry.dueAt <= this.#context.clock.now() ? state : undefined;
  }

  async #startIfDue(entry: Entry): Promise<void> {
    const { store, clock } = this.#context;
    const owner = await findOwner(this.#context, entry.source);
    // A changed source is read again first, or a key that another process has just removed would be used once more.
    if (entry.version !== undefined && entry.version !== owner.version) return this.sourcesChanged();
    // A source can be named by its id and by its uid, and two jobs with one cursor would each skip the other's periods.
    const first = this.#registered.find(
      ({ source, schedule }) => schedule.name === entry.schedule.name && (source === owner.id || source === owner.uid),
    );
    if (first && first !== entry) throw nameTaken(entry);
    const lease = new LeaderLease(store.leaderLeases, clock, `reconcile ${owner.key} ${entry.schedule.name}`, LEASE_MS);
    if (!(await this.#stateIfDue(entry, owner)) || !(await lease.take())) return;
    // The state is read again, since another process may have ended a run just before this one took the lease.
    const state = await this.#stateIfDue(entry, owner);
    if (!state) return lease.release();

    const controller = new AbortController();
    const lose = (): void => controller.abort(new Error("The process lost its lease before the run ended."));
    const renewal = setInterval(() => lease.take().then((held) => held || lose(), lose), SECOND);
    const limit = setTimeout(() => controller.abort(new Error("The run took over an hour.")), MAX_RUN_MS);
    const ended = detached(() => this.#run(entry, owner, state, controller.signal))
      .catch((err: unknown) =>
        this.#context.log.error(
          { err, sourceId: owner.id },
          "a reconciliation could not be recorded, and will run again",
        ),
      )
      .then(async () => {
        clearInterval(renewal);
        clearTimeout(limit);
        await lease.release();
        this.#running.delete(nameOf(entry));
        this.#runsEnded++;
        this.loop.wake();
      });
    this.#running.set(nameOf(entry), { controller, ended });
  }

  async #run({ schedule, job }: Entry, owner: OwnerRecord, state: ReconcilerState, signal: AbortSignal): Promise<void> {
    const { store, clock, newId, diagnostics, log } = this.#context;
    const [startedAt, { name }] = [clock.now(), schedule];
    const period = periodOf(schedule, state, startedAt);
    if (period.since > state.cursor) {
      const skipped = { skippedFrom: new Date(state.cursor), skippedUntil: new Date(period.since) };
      log.warn({ sourceId: owner.id, name, ...skipped }, "a period is too old to reconcile, and is skipped");
    }
    let found = 0;
    let error: string | null = null;
    let ending: Ending = "finished";
    const run = { jobId: `${owner.id} ${name}`, signal, countGap: () => void found++, memo: { text: state.memo } };
    try {
      await runJob(this.#context, owner, job, period, run);
    } catch (thrown) {
      error = storable(messageOf(thrown), MAX_ERROR_LENGTH);
      ending = signal.aborted || hasCode(thrown, "closed") ? "cut off" : "failed";
      // The error of a user's job may quote a key or an event, so only its outline is logged. The stored run has the message.
      const cause = thrown instanceof ProviderError ? { error } : { thrown: outlineOf(thrown) };
      if (ending === "failed") log.error({ sourceId: owner.id, job: name, ...cause }, "a reconciliation failed");
    }
    diagnostics.announce("reconcile", { owner, found });
    if (found > 0) log.warn({ sourceId: owner.id, job: name, found }, "reconciliation found missed events");
    const times = { ...period, created_at: startedAt, finished_at: clock.now() };
    const memo = ending === "finished" ? run.memo.text : state.memo;
    await store.sourceLogs.noteReconciliation(
      { owner_id: owner.key, public_id: newId("rec", startedAt), name, ...times, found, error },
      stateAfter(schedule, { ...state, memo }, period, startedAt, ending),
    );
  }
}
