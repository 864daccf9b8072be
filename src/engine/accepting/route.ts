import { invalid } from "../../domain/errors.js";
import type { EndpointRecord } from "../../domain/records.js";
import { Candidate, filterAdmits } from "../../domain/routing/filtering.js";
import { type Placement, placementOf } from "../../domain/routing/placement.js";
import { isExample, subscribes } from "../../domain/routing/routing.js";
import type { NewMessage } from "../../store/accepting.js";
import type { Reservation } from "../scheduling/scheduler.js";
import type { Contracts } from "./contracts.js";
import type { Routes } from "./route-cache.js";

// One call is one commit, and every other caller waits behind it, so its size is bounded.
const MAX_DELIVERIES_PER_CALL = 100_000;

/** A delivery that is about to be stored. `index` is its message's place in the batch. */
export interface NewDelivery {
  index: number;
  endpoint: EndpointRecord;
  dueAt: number;
  placement: Placement | undefined;
  reservation: Reservation | undefined;
}

/** Decides which endpoints get each message, and where its deliveries wait. */
export function route(
  messages: NewMessage[],
  { owner, endpoints }: Routes,
  contracts: Contracts | null,
): NewDelivery[] {
  const deliveries: NewDelivery[] = [];
  messages.forEach((message, index) => {
    if (message.invalid !== null) return;
    const dueAt = Math.max(message.createdAt, message.deliverAt ?? 0);
    const example = isExample(message.tags);
    const candidate = new Candidate(message);
    for (const endpoint of endpoints) {
      if (!example && !subscribes(endpoint.settings, message)) continue;
      if (!example && endpoint.settings.filter) {
        const getsOwnVersion = contracts?.versionFor(endpoint, message) === message.apiVersion;
        if (!filterAdmits(endpoint.settings, candidate, getsOwnVersion)) continue;
      }
      const placement = placementOf(endpoint, message, owner.key, candidate);
      deliveries.push({
        index,
        endpoint,
        dueAt: dueAt + (placement?.burst?.waitMs ?? 0),
        placement,
        reservation: undefined,
      });
    }
    if (deliveries.length > MAX_DELIVERIES_PER_CALL) {
      const advice = `Send at most ${index} of these at a time`;
      throw invalid(
        ["messages"],
        `would make more than ${MAX_DELIVERIES_PER_CALL} deliveries. ${advice}`,
        "limit_reached",
      );
    }
  });
  return deliveries;
}
