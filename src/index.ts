export type { AuditEntry } from "./access/audit/audit-log.js";
export type { Branding, BrandingChanges, BrandingInput } from "./access/branding.js";
export type { Capability, PortalExpiry, PortalInput, PortalLink, PortalSession } from "./access/portal.js";
export type { Session } from "./access/sign-in/sessions.js";
export type { Token, TokenInput } from "./access/tokens.js";
export {
  type DestinationClient,
  type DestinationKind,
  type DestinationTools,
  defineDestination,
  type OutgoingMessage,
} from "./destinations/destination-kind.js";
export type { AttemptErrorCode } from "./domain/attempts/attempt.js";
export { RetryAfter } from "./domain/attempts/retry-after.js";
export type { EndReason } from "./domain/attempts/retrying.js";
export { type ErrorCode, HookwrightError, type Issue, PermanentError } from "./domain/errors.js";
export type { CallOptions } from "./domain/idempotency.js";
export type { InvalidCause } from "./domain/invalid-events.js";
export { type RawJson, rawJson } from "./domain/json/json-text.js";
export type { Page } from "./domain/paging.js";
export type { Actor } from "./domain/principal.js";
export type { OperationalEvents } from "./domain/reporting/operational-events.js";
export type { Filter } from "./domain/routing/filter-input.js";
export type { Role, Scope } from "./domain/scopes.js";
export type { EndpointMtls, EndpointOauth, MtlsInput, OauthInput } from "./endpoints/authentication/calls.js";
export type { Endpoint } from "./endpoints/endpoint.js";
export type { HandlerOptions } from "./endpoints/handlers/options.js";
export type { EndpointHeaders } from "./endpoints/headers.js";
export type { EndpointChanges, EndpointInput } from "./endpoints/inputs.js";
export type { OfferedKind } from "./endpoints/kind-calls.js";
export type { PreviousSecret } from "./endpoints/secrets.js";
export type {
  EndpointTransformation,
  TransformationChanges,
  TransformationDraft,
  TransformationSample,
  TransformationTrial,
} from "./endpoints/transformations.js";
export type { Attempt } from "./history/attempts.js";
export type { Delivery, LoggedDelivery } from "./history/deliveries.js";
export type { Explanation } from "./history/explain.js";
export type { Message, StoredMessage } from "./history/messages.js";
export type { BlockedKey } from "./history/ordering.js";
export type { PolledMessage } from "./history/polling/page.js";
export type { ConsumerPollOptions, PolledPage, PollOptions } from "./history/polling/pollers.js";
export type { Series } from "./history/series.js";
export type { CatchUpOptions, CatchUpPreview } from "./history/tasks/replays.js";
export type { AppEventTypes, AppStats, AppStatsInput } from "./history/tasks/statistics.js";
export type { ReplayOutcome, Task } from "./history/tasks/tasks.js";
export { Hookwright, type HookwrightFor } from "./hookwright.js";
export type { Calls } from "./library-calls.js";
export type { OperationalEvent } from "./operations/alerts/operational-webhooks.js";
export type { Health } from "./operations/health.js";
export type { Overview } from "./operations/metrics/overview.js";
export type { FoundEndpoint, FoundMessage } from "./operations/search.js";
export type { ProviderDescriptor, SourceDescriptor } from "./providers/descriptor.js";
export type { Group } from "./receiving/groups.js";
export type { ReceivedEvent } from "./receiving/handlers/event.js";
export type { SourceHandlerOptions, TypedSource } from "./receiving/handlers/typed-source.js";
export type { Receiver } from "./receiving/ingest/receiver.js";
export type { Rejection } from "./receiving/ingest/rejections.js";
export { defineProvider } from "./receiving/reading/define-provider.js";
export type { SourceType } from "./receiving/reading/source-types.js";
export type { Reconciliation } from "./receiving/reconciling/history.js";
export type { ReconciledEvent, ReconcileJob, ReconcileRun } from "./receiving/reconciling/job.js";
export { type GithubDeliveriesOptions, githubDeliveries } from "./receiving/reconciling/providers/github-deliveries.js";
export { type HookwrightFeedOptions, hookwrightFeed } from "./receiving/reconciling/providers/hookwright-feed.js";
export { type StripeEventsOptions, stripeEvents } from "./receiving/reconciling/providers/stripe-events.js";
export type { ReconcileOptions } from "./receiving/reconciling/schedule.js";
export type { SourceChanges, SourceInput } from "./receiving/sources/inputs.js";
export type { SourceMessage } from "./receiving/sources/source-message.js";
export type { Source } from "./receiving/sources/sources.js";
export type { Logger } from "./runtime/logger.js";
export type { Application, ApplicationChanges, ApplicationInput } from "./sending/applications.js";
export type { CatalogueChanges, OpenApiExport } from "./sending/catalogue.js";
export type { ExampleInput } from "./sending/contracts/examples.js";
export type { ImportedTypes, OpenApiImport } from "./sending/contracts/openapi-import.js";
export type { PinnedEndpoint, VersionCount } from "./sending/contracts/version-usage.js";
export { defineVersion, type EventDeclarations, type VersionDeclaration } from "./sending/declared/events.js";
export type { Event } from "./sending/event.js";
export type { EventType, EventTypeChanges, EventTypeInput } from "./sending/event-types.js";
export type { Input, InputChanges, InputFields } from "./sending/inputs/fields.js";
export type { Enlisted } from "./sending/outbox/enlist.js";
export type { RefusedRow } from "./sending/outbox/refused.js";
export type { PublishOptions } from "./sending/publisher.js";
export type { Options } from "./settings.js";
export type { SqliteTransaction, Transaction } from "./store/caller-transactions.js";
export type { DeliveryStatus } from "./store/shared/history/deliveries.js";
export type { CatalogueSettings } from "./store/shared/preferences.js";
export type { ReplayCounts } from "./store/shared/tasks/outcomes.js";
export type { EnvironmentExport, EnvironmentInput, LeftOut } from "./svix-import/environment-document.js";
