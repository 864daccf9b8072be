import type { Clock } from "../runtime/clock.js";
import type { LeaderLeases } from "../runtime/leader-lease.js";
import type { Accepting } from "./accepting.js";
import type { CallerTransactions } from "./caller-transactions.js";
import type { Nodes, Queue } from "./queue.js";
import type { KeyCheckReads, KeyCheckWrites } from "./shared/access/key-check.js";
import type { PortalTokenReads, PortalTokenWrites } from "./shared/access/portal-tokens.js";
import type { TokenReads, TokenWrites } from "./shared/access/tokens.js";
import type { AlertReads, AlertWrites } from "./shared/alerts/alerts.js";
import type { EndpointAlertReads, EndpointAlertWrites } from "./shared/alerts/endpoint-alerts.js";
import type { NoticeReads, NoticeWrites } from "./shared/alerts/notices.js";
import type { BlockReads, BlockWrites } from "./shared/blocks.js";
import type { EventTypeReads, EventTypeWrites } from "./shared/event-types/event-types.js";
import type { CatalogueReads, CatalogueWrites } from "./shared/event-types/versions.js";
import type { FeedReads } from "./shared/feeds/feed-reads.js";
import type { FeedWrites } from "./shared/feeds/feed-writes.js";
import type { AttemptReads, AttemptWrites } from "./shared/history/attempts.js";
import type { DeliveryReads } from "./shared/history/deliveries.js";
import type { MessageSearchReads } from "./shared/history/message-search.js";
import type { MessageReads } from "./shared/history/messages.js";
import type { RoutingReads } from "./shared/history/routing-facts.js";
import type { AttentionReads } from "./shared/metrics/attention.js";
import type { BacklogReads } from "./shared/metrics/backlog.js";
import type { RollupReads, RollupWrites } from "./shared/metrics/rollups.js";
import type { OutboxReads, OutboxWrites } from "./shared/outbox/outbox.js";
import type { EndpointWrites } from "./shared/owners/endpoint-writes.js";
import type { EndpointReads } from "./shared/owners/endpoints.js";
import type { ImportReads, ImportWrites } from "./shared/owners/imports.js";
import type { OwnerWrites } from "./shared/owners/owner-writes.js";
import type { OwnerReads } from "./shared/owners/owners.js";
import type { SourceLogReads, SourceLogWrites } from "./shared/owners/source-logs.js";
import type { PreferenceReads, PreferenceWrites } from "./shared/preferences.js";
import type { ErasureReads, ErasureWrites } from "./shared/retention/erasure.js";
import type { Pruning } from "./shared/retention/pruning.js";
import type { ReplayWrites } from "./shared/tasks/replays.js";
import type { TaskReads } from "./shared/tasks/tasks.js";
import type { Timekeeping } from "./shared/timekeeping.js";

export type Watched = "deliveries" | "outbox";

/** All of Hookwright's state. Any call may reject with `store_unavailable`. */
export interface Store {
  owners: OwnerReads & OwnerWrites;
  endpoints: EndpointReads & EndpointWrites;
  eventTypes: EventTypeReads & EventTypeWrites;
  imports: ImportReads & ImportWrites;
  catalogue: CatalogueReads & CatalogueWrites;
  tokens: TokenReads & TokenWrites;
  portalTokens: PortalTokenReads & PortalTokenWrites;
  preferences: PreferenceReads & PreferenceWrites;
  keyCheck: KeyCheckReads & KeyCheckWrites;
  messages: Accepting & MessageReads;
  deliveries: DeliveryReads;
  feeds: FeedReads & FeedWrites;
  attempts: AttemptReads & AttemptWrites;
  queue: Queue;
  nodes: Nodes;
  replays: ReplayWrites;
  erasure: ErasureReads & ErasureWrites;
  routing: RoutingReads;
  blocks: BlockReads & BlockWrites;
  tasks: TaskReads;
  outbox: OutboxReads & OutboxWrites;
  sourceLogs: SourceLogReads & SourceLogWrites;
  notices: NoticeReads & NoticeWrites;
  alerts: AlertReads & AlertWrites;
  endpointAlerts: EndpointAlertReads & EndpointAlertWrites;
  rollups: RollupReads & RollupWrites;
  backlog: BacklogReads;
  attention: AttentionReads;
  messageSearch: MessageSearchReads;
  leaderLeases: LeaderLeases;
  timekeeping: Timekeeping;
  pruning: Pruning;
  callerTransactions: CallerTransactions;
  /** The time that all processes on this database agree on. */
  clock: Clock;
  /** Rejects unless a write would commit now. */
  ping(): Promise<void>;
  /** `changed` is called soon after another connection may have written there. */
  watch(what: Watched, changed: () => void): () => void;
  /** `uncertain` is called when a write has been reported as failed, yet may have committed. */
  onUncertainCommit(uncertain: () => void): () => void;
  /** Finishes the writes that were asked for, first. */
  close(): Promise<void>;
}
