import { SECOND } from "../../domain/quantities.js";
import { LeaderLease } from "../../runtime/leader-lease.js";
import { type BackgroundJob, Loop } from "../../runtime/loop.js";
import type { StoredInput } from "../../store/shared/inputs/inputs.js";
import type { SendingContext } from "../context.js";
import { Reading, type ReadingDeps } from "./reading.js";

/** A change that another process has made to an input takes effect here within this time. */
const POLL_MS = 2 * SECOND;
const POLL_WITHOUT_INPUTS_MS = 5 * SECOND;
const LEASE_MS = 10 * SECOND;

/** Keeps this process reading each input that is not paused. An exclusive one is read by whichever process has its lease. */
export function createInputRunner(
  context: SendingContext,
  deps: ReadingDeps & { intermittent(): boolean },
): BackgroundJob {
  const { store, clock, log } = context;
  const readings = new Map<string, Reading>();
  const leases = new Map<string, LeaderLease>();

  function takeLease({ id }: StoredInput): Promise<boolean> {
    const lease = leases.get(id) ?? new LeaderLease(store.leaderLeases, clock, `input ${id}`, LEASE_MS);
    leases.set(id, lease);
    return lease.take();
  }

  /** Stops every reading but those of these revisions, and gives up the leases of the other inputs. */
  async function keepOnly(wanted: StoredInput[]): Promise<void> {
    const revisions = new Map(wanted.map(({ id, revision }) => [id, revision]));
    const outdated = [...readings.values()].filter(({ input }) => revisions.get(input.id) !== input.revision);
    await Promise.all(outdated.map((reading) => reading.stop()));
    for (const { input } of outdated) readings.delete(input.id);
    for (const [id, lease] of leases) if (!revisions.has(id) && leases.delete(id)) await lease.release();
  }

  async function step(): Promise<number> {
    if (deps.intermittent()) return Infinity;
    const active = (await store.inputs.all()).flatMap((input) => {
      const kind = deps.kinds.find((each) => each.kind === input.kind);
      return kind && !input.paused ? { input, kind } : [];
    });
    const allowed = await Promise.all(active.map(({ input, kind }) => !kind.exclusive || takeLease(input)));
    const ours = active.filter((_, index) => allowed[index]);
    await keepOnly(ours.map(({ input }) => input));
    for (const { input, kind } of ours)
      if (!readings.has(input.id) && !loop.stopped) readings.set(input.id, new Reading(input, kind, context, deps));
    return active.length > 0 ? POLL_MS : POLL_WITHOUT_INPUTS_MS;
  }

  const loop: Loop = new Loop("inputs", step, log);
  return { loop, release: () => keepOnly([]) };
}
