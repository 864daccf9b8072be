import { MAX_CAP_WHILE_SLOW } from "../domain/attempts/endpoint-health.js";
import type { ClientErrors } from "../domain/attempts/retrying.js";
import type { EndpointRules } from "../endpoints/draft.js";
import type { Endpoints } from "../endpoints/endpoints.js";
import type { Context } from "../engine/context.js";
import type { DeliveryDefaults } from "../engine/scheduling/lane.js";
import { presentStored, type StoredMessage } from "../history/messages.js";
import { createOwnedResources, type OwnedResources } from "../history/resources.js";
import type { Loop } from "../runtime/loop.js";
import { type Applications, createApplications } from "./applications.js";
import type { SendingContext } from "./context.js";
import { createExamples, type Examples } from "./contracts/examples.js";
import { createEventTypes, type EventTypes } from "./event-types.js";
import { createEnlister, type Enlister } from "./outbox/enlist.js";
import { createOutbox, type Outbox } from "./outbox/refused.js";
import { createRelay, type Relay } from "./outbox/relay.js";
import { createPrecheck, type Precheck } from "./precheck.js";
import { createPublisher, type Publisher } from "./publisher.js";

export type AppEndpoints = Endpoints & Examples;
export type AppMessages = OwnedResources<StoredMessage>["messages"] & Precheck;

export interface Sending extends OwnedResources<StoredMessage> {
  apps: Applications;
  endpoints: AppEndpoints;
  messages: AppMessages;
  eventTypes: EventTypes;
  outbox: Outbox;
  publisher: Publisher;
  enlister: Enlister;
  relay: Relay;
}

interface SendingDeps extends Pick<SendingContext, "acceptor" | "contractCache" | "log"> {
  taskLoop: Pick<Loop, "wake">;
  pruner: Pick<Loop, "wake">;
  settings: Omit<EndpointRules, "kind"> & DeliveryDefaults & { maxPayloadBytes: number; clientErrors: ClientErrors };
}

export function createSending(context: Context, deps: SendingDeps): Sending {
  const { acceptor, contractCache, taskLoop, pruner, log, settings } = deps;
  const { maxPayloadBytes } = settings;
  const apps = createApplications(context, pruner);
  const shared = { ...context, acceptor, contractCache, apps, log, maxPayloadBytes };
  const relay = createRelay(shared);
  acceptor.relayEarlier = relay.catchUp;
  const customerLimits = {
    // A fixed number does not fall when the endpoint is slow, so a customer may set no more than a slow endpoint would
    // get.
    maxInFlight: MAX_CAP_WHILE_SLOW,
    retrySchedule: settings.retryScheduleMs,
    requestTimeout: settings.requestTimeoutMs,
    clientErrors: settings.clientErrors,
  };
  const owned = createOwnedResources(context, { ...settings, kind: "app", customerLimits }, taskLoop, presentStored);
  return {
    ...owned,
    apps,
    endpoints: { ...owned.endpoints, ...createExamples(shared) },
    messages: { ...owned.messages, ...createPrecheck(acceptor) },
    eventTypes: createEventTypes(shared),
    outbox: createOutbox(context),
    publisher: createPublisher(shared),
    enlister: createEnlister(shared),
    relay,
  };
}
