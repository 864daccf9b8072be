import { hasCode } from "../../domain/errors.js";
import { SECOND } from "../../domain/quantities.js";
import { OPERATIONS_ID } from "../../domain/records.js";
import { type AlertType, type OperationalType, typesMatching } from "../../domain/reporting/operational-events.js";
import { findOwner } from "../../endpoints/lookup.js";
import { ownMessage } from "../../endpoints/own-message.js";
import type { Acceptor } from "../../engine/accepting/acceptor.js";
import type { Routes } from "../../engine/accepting/route-cache.js";
import type { Context } from "../../engine/context.js";
import { LeaderLease } from "../../runtime/leader-lease.js";
import type { Logger } from "../../runtime/logger.js";
import { type BackgroundJob, Loop } from "../../runtime/loop.js";
import type { NewMessage } from "../../store/accepting.js";
import type { HealthChanges } from "../../store/shared/alerts/endpoint-alerts.js";
import type { Notice } from "../../store/shared/alerts/notices.js";
import { meaningOf } from "./from-notices.js";

const POLL_MS = SECOND;
const LEADER_LEASE_MS = 5 * SECOND;
const BATCH_SIZE = 1000;
const MAX_BATCH_DELIVERIES = 10_000;

/** The operator's enabled endpoints, and the event types that any of them takes. */
interface Subscribers extends Routes {
  types: ReadonlySet<OperationalType>;
}

/** An event to store. `key` deduplicates it, and is the same whichever process makes it. `data` is JSON text. */
type Announcement = { key: string; type: OperationalType; data: string };

type Work = { notices: boolean; health: HealthChanges | null; alerts: AlertType[] };

const isAny = ({ notices, health, alerts }: Work): boolean => notices || health !== null || alerts.length > 0;

/**
 * Turns notices and alerts into operational events. Each event is stored under a deduplication key before its notice is
 * removed, so a crash or a second process repeats the work and not the message.
 */
export function createAnnouncer(context: Context, acceptor: Pick<Acceptor, "acceptAlong">, log: Logger): BackgroundJob {
  const { store, clock } = context;
  const lease = new LeaderLease(store.leaderLeases, clock, "announcer", LEADER_LEASE_MS);
  // Work moves from table to table during a step, so `hasWork` could miss it by reading the tables alone.
  let working = false;

  async function findWork(): Promise<Work> {
    const { notices, alerts, watchesHealth } = await store.notices.peek();
    const due = alerts ? await store.alerts.due(clock.now()) : [];
    const health = watchesHealth ? await store.endpointAlerts.listChanges(clock.now(), BATCH_SIZE) : null;
    return { notices, alerts: due, health: health?.failing.length || health?.recovered.length ? health : null };
  }

  /** Call this after reading the notices or the alert, so that it finds the subscription that caused them. */
  async function findSubscribers(): Promise<Subscribers> {
    const owner = await findOwner(context, OPERATIONS_ID);
    const endpoints = await store.endpoints.enabled(owner.key);
    return {
      owner,
      endpoints,
      types: new Set(endpoints.flatMap(({ settings }) => typesMatching(settings.eventTypes))),
    };
  }

  function toMessage({ key, type, data }: Announcement): NewMessage {
    return { ...ownMessage(context, type, `{"type":"${type}","data":${data}}`), dedupeKey: key };
  }

  /**
   * Stores each event by itself, since one may be a repeat and the next not. Resolves to false if the subscribers have
   * changed meanwhile.
   */
  async function storeEvents(subscribers: Subscribers, announcements: Announcement[]): Promise<boolean> {
    const results = await Promise.allSettled(
      announcements.map((announcement) => acceptor.acceptAlong(subscribers, toMessage(announcement), null)),
    );
    for (const result of results)
      if (result.status === "rejected" && !hasCode(result.reason, "conflict")) throw result.reason;
    return results.every((result) => result.status === "rejected" || result.value);
  }

  async function consume(waiting: Notice[]): Promise<void> {
    if (waiting.length === 0) return;
    const subscribers = await findSubscribers();
    const { types, endpoints } = subscribers;
    const watchesHealth = types.has("alert.endpoint.failing") || types.has("alert.endpoint.recovered");
    const meanings = waiting
      .slice(0, Math.ceil(MAX_BATCH_DELIVERIES / endpoints.length))
      .map((notice) => ({ key: notice.key, ...meaningOf(notice) }));
    const events = meanings.flatMap(({ key, event }) =>
      event && types.has(event.type)
        ? { key: `notice ${key}`, type: event.type, data: JSON.stringify(event.data) }
        : [],
    );
    if (!(await storeEvents(subscribers, events))) return;
    await store.notices.consume(
      meanings.map(({ key, incident, failed }) => ({
        key,
        incident: incident && types.has(incident.type) ? incident : null,
        failed: failed && watchesHealth ? failed : null,
      })),
    );
  }

  /** An alert is frozen under a serial number before it is stored, and that number is its deduplication key. */
  async function sendAlert(type: AlertType): Promise<void> {
    const alert = await store.alerts.freeze(type, clock.now());
    if (!alert) return;
    const subscribers = await findSubscribers();
    const wanted = subscribers.types.has(type) ? [{ key: `${type} ${alert.serial}`, type, data: alert.data }] : [];
    if (await storeEvents(subscribers, wanted)) await store.alerts.markSent(type, alert.serial);
  }

  // Every step does a little of each kind of work, so that a flood of notices holds up no alert that is due.
  async function step(): Promise<number> {
    const work = await findWork();
    working = isAny(work) && (await lease.take());
    if (!working) return POLL_MS;
    if (work.notices) await consume(await store.notices.waiting(BATCH_SIZE));
    if (work.health) await store.endpointAlerts.mark(work.health, clock.now());
    for (const type of work.alerts) await sendAlert(type);
    return 0;
  }

  // `working` is read again at the end, because a step may have begun while the tables were being read.
  const hasWork = async (): Promise<boolean> => working || isAny(await findWork()) || working;

  return { loop: new Loop("announcer of operational events", step, log), release: lease.release, hasWork };
}
