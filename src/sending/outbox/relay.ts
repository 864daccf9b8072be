import { nextTick } from "node:process";
import { MIB, SECOND } from "../../domain/quantities.js";
import type { OwnerRecord } from "../../domain/records.js";
import { within } from "../../runtime/deadline.js";
import { LeaderLease } from "../../runtime/leader-lease.js";
import { type BackgroundJob, Loop } from "../../runtime/loop.js";
import type { SendingContext } from "../context.js";
import { createRelayer } from "./relaying.js";

// The store notifies the relay when a row may have arrived. The relay also polls, so a lost notification only delays a
// row.
const POLL_MS = 5 * SECOND;
const BLOCKED_MS = 75;
/**
 * The relay waits this long for an application's commit, which a locked row can hold up, and then goes on with the
 * others.
 */
const SLOW_MS = 500;
const BATCH = { limit: 500, maxBytes: 8 * MIB };
const PEEK = { limit: 1, maxBytes: 1, maxDataBytes: 0 };

export interface Relay extends BackgroundJob {
  /** Resolves when each row that the application committed before this call has become a message or been refused. */
  catchUp(owner: OwnerRecord): Promise<void>;
}

const namesOf = ({ id, uid }: OwnerRecord): string[] => (uid === null ? [id] : [id, uid]);

/**
 * Relays outbox rows in the background, and on demand for a publish that must not overtake them. Rows commit out of
 * order, so the relay keeps no cursor and takes whatever is visible. The leader lease only saves duplicate work:
 * `catchUp` relays without it, in any process.
 */
export function createRelay(context: SendingContext): Relay {
  const { store, clock, log, maxPayloadBytes } = context;
  const relay = createRelayer(context);
  const batch = { ...BATCH, maxDataBytes: maxPayloadBytes };
  const lease = new LeaderLease(store.leaderLeases, clock, "relay", SECOND);
  const underWay = new Map<OwnerRecord, Promise<void>>();
  const catchingUp = new Map<number, Promise<void>>();
  let asking: { apps: Set<string>; answer: Promise<Map<string | null, number>> } | undefined;
  let lastFirstKey: number | undefined;
  let unwatch: (() => void) | undefined;

  const hasWork = async (): Promise<boolean> => (await store.outbox.waiting(PEEK)).length > 0;

  async function step(): Promise<number> {
    unwatch ??= store.watch("outbox", () => loop.wake());
    if (!lease.held && !(await hasWork())) return POLL_MS;
    if (!(await lease.take())) return BLOCKED_MS;
    const rows = await store.outbox.waiting({ ...batch, exceptApps: [...underWay.keys()].flatMap(namesOf) });
    const parts = await relay(rows);
    for (const { owner, done } of parts) {
      const failed = (err: unknown): void =>
        log.warn({ err, appId: owner.id }, "an application's outbox rows must wait, and will be tried again");
      underWay.set(
        owner,
        done.catch(failed).finally(() => underWay.delete(owner)),
      );
    }
    await within(SLOW_MS, Promise.all(parts.map(({ done }) => done)), () => {});
    // A row that another transaction has locked is skipped and comes up again, so the relay pauses rather than spin on
    // it.
    const stuck = rows[0]?.key === lastFirstKey;
    lastFirstKey = rows[0]?.key;
    if (rows.length === 0) return underWay.size === 0 ? POLL_MS : BLOCKED_MS;
    return stuck ? BLOCKED_MS : 0;
  }

  /**
   * Finds the key of the application's last waiting row, or 0. The publishes of one tick share one query, which starts
   * after all of them were called and so sees every row committed before them.
   */
  async function lastWaitingKey(owner: OwnerRecord): Promise<number> {
    if (!asking || asking.apps.size >= BATCH.limit) {
      const apps = new Set<string>();
      const answer = new Promise(nextTick).then(async () => {
        asking = undefined;
        return new Map((await store.outbox.lastWaiting([...apps])).map(({ app, key }) => [app, key]));
      });
      asking = { apps, answer };
    }
    for (const name of namesOf(owner)) asking.apps.add(name);
    const keys = await asking.answer;
    return Math.max(...namesOf(owner).map((name) => keys.get(name) ?? 0));
  }

  async function relayUpTo(owner: OwnerRecord, upToKey: number): Promise<void> {
    for (let before: string | undefined; ; ) {
      const rows = await store.outbox.waiting({ ...batch, only: { apps: namesOf(owner), upToKey } });
      const keys = rows.map(({ key }) => key).join();
      // If the same rows come back, another transaction has locked them. They are skipped, as in the background.
      if (rows.length === 0 || keys === before) return;
      before = keys;
      await Promise.all((await relay(rows)).map(({ done }) => done));
    }
  }

  async function catchUp(owner: OwnerRecord): Promise<void> {
    const upToKey = await lastWaitingKey(owner);
    const earlier = catchingUp.get(owner.key);
    if (upToKey === 0) return earlier;
    // An application's catch-ups run one at a time, so that publishes which wait together do not each relay the same
    // rows.
    const mine = Promise.resolve(earlier).then(() => relayUpTo(owner, upToKey));
    catchingUp.set(owner.key, mine);
    await mine.finally(() => catchingUp.get(owner.key) === mine && catchingUp.delete(owner.key));
  }

  async function release(): Promise<void> {
    unwatch?.();
    unwatch = undefined;
    await Promise.all(underWay.values());
    await lease.release();
  }

  const loop: Loop = new Loop("relay", step, log);
  return { loop, release, hasWork, catchUp };
}
