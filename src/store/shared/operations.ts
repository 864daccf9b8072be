import { keyCheckReads, keyCheckWrites } from "./access/key-check.js";
import { portalTokenReads, portalTokenWrites } from "./access/portal-tokens.js";
import { tokenReads, tokenWrites } from "./access/tokens.js";
import { alertReads, alertWrites } from "./alerts/alerts.js";
import { endpointAlertReads, endpointAlertWrites } from "./alerts/endpoint-alerts.js";
import { noticeReads, noticeWrites } from "./alerts/notices.js";
import { blockReads, blockWrites } from "./blocks.js";
import { eventTypeReads, eventTypeWrites } from "./event-types/event-types.js";
import { catalogueReads, catalogueWrites } from "./event-types/versions.js";
import { feedReads } from "./feeds/feed-reads.js";
import { feedWrites } from "./feeds/feed-writes.js";
import { attemptReads, attemptWrites } from "./history/attempts.js";
import { deliveryReads } from "./history/deliveries.js";
import { messageSearchReads } from "./history/message-search.js";
import { messageReads } from "./history/messages.js";
import { routingReads } from "./history/routing-facts.js";
import { leaderLeases } from "./leader-leases.js";
import { attentionReads } from "./metrics/attention.js";
import { backlogReads } from "./metrics/backlog.js";
import { rollupReads, rollupWrites } from "./metrics/rollups.js";
import { type BytesOf, outboxReads, outboxWrites } from "./outbox/outbox.js";
import { endpointWrites } from "./owners/endpoint-writes.js";
import { endpointReads } from "./owners/endpoints.js";
import { importReads, importWrites } from "./owners/imports.js";
import { ownerWrites } from "./owners/owner-writes.js";
import { ownerReads } from "./owners/owners.js";
import { sourceLogReads, sourceLogWrites } from "./owners/source-logs.js";
import { preferenceReads, preferenceWrites } from "./preferences.js";
import { erasureReads, erasureWrites } from "./retention/erasure.js";
import { pruning } from "./retention/pruning.js";
import type { Db } from "./tables.js";
import { replayWrites } from "./tasks/replays.js";
import { taskReads } from "./tasks/tasks.js";
import { timekeeping } from "./timekeeping.js";

/** Operations by group and name. Only a `HookwrightError` promises that the operation has written nothing. */
export type Operations = Record<string, object>;

export type StoreRequest = [group: string, method: string, args: unknown[]];

export function invoke(operations: Operations, [group, method, args]: StoreRequest): unknown {
  return Reflect.apply(Reflect.get(operations[group] ?? {}, method), undefined, args);
}

/** Where one has to lock a row it says so, and SQLite, whose one writer needs no locks, leaves that out. */
export function sharedWrites(db: Db): Operations {
  return {
    owners: ownerWrites(db),
    endpoints: endpointWrites(db),
    eventTypes: eventTypeWrites(db),
    imports: importWrites(db),
    catalogue: catalogueWrites(db),
    tokens: tokenWrites(db),
    portalTokens: portalTokenWrites(db),
    preferences: preferenceWrites(db),
    keyCheck: keyCheckWrites(db),
    attempts: attemptWrites(db),
    feeds: feedWrites(db),
    replays: replayWrites(db),
    erasure: erasureWrites(db),
    outbox: outboxWrites(db),
    sourceLogs: sourceLogWrites(db),
    blocks: blockWrites(db),
    notices: noticeWrites(db),
    alerts: alertWrites(db),
    endpointAlerts: endpointAlertWrites(db),
    rollups: rollupWrites(db),
    leaderLeases: leaderLeases(db),
    timekeeping: timekeeping(db),
    pruning: pruning(db),
  };
}

export function sharedReads(db: Db, bytesOf: BytesOf): Operations {
  return {
    owners: ownerReads(db),
    endpoints: endpointReads(db),
    eventTypes: eventTypeReads(db),
    imports: importReads(db),
    catalogue: catalogueReads(db),
    tokens: tokenReads(db),
    portalTokens: portalTokenReads(db),
    preferences: preferenceReads(db),
    keyCheck: keyCheckReads(db),
    sourceLogs: sourceLogReads(db),
    blocks: blockReads(db),
    notices: noticeReads(db),
    alerts: alertReads(db),
    endpointAlerts: endpointAlertReads(db),
    tasks: taskReads(db),
    erasure: erasureReads(db),
    routing: routingReads(db),
    messages: messageReads(db),
    deliveries: deliveryReads(db),
    feeds: feedReads(db),
    attempts: attemptReads(db),
    rollups: rollupReads(db),
    backlog: backlogReads(db),
    attention: attentionReads(db),
    messageSearch: messageSearchReads(db),
    outbox: outboxReads(db, bytesOf),
  };
}
