import { inUtf8 } from "../body-text.js";
import { wireBody } from "../envelope.js";
import { JsonNode, jsonNodeOf } from "../json/json-node.js";
import type { EndpointSettings, MessageContent } from "../records.js";
import { type Condition, firstUnmet, parseFilter, type UnmetCondition } from "./filter.js";

type Filtering = Pick<EndpointSettings, "filter">;

// This cache saves parsing a filter for every message. It cannot go stale, because settings never change in place.
const parsed = new WeakMap<Filtering, Condition[]>();

function conditionsOf(settings: Filtering): Condition[] {
  let conditions = parsed.get(settings);
  if (!conditions) {
    conditions = settings.filter ? parseFilter(settings.filter) : [];
    parsed.set(settings, conditions);
  }
  return conditions;
}

/**
 * A message that filters are being applied to. Its body is read when the first filter asks, and the others share the
 * result.
 */
export class Candidate {
  readonly message: MessageContent;
  #read: { body: JsonNode | undefined } | undefined;

  constructor(message: MessageContent) {
    this.message = message;
  }

  get body(): JsonNode | undefined {
    if (!this.#read) {
      const bytes = wireBody(this.message, this.message.body);
      const { format, inbound, contentType } = this.message;
      this.#read = {
        body: format === "raw" ? jsonNodeOf(inUtf8(bytes, inbound && contentType)) : new JsonNode(bytes.toString()),
      };
    }
    return this.#read.body;
  }
}

/**
 * Finds the condition of the endpoint's filter that the message fails in its present form, or gives undefined if it
 * passes.
 */
export function unmetCondition(settings: Filtering, candidate: Candidate): UnmetCondition | undefined {
  return settings.filter ? firstUnmet(conditionsOf(settings), candidate.body) : undefined;
}

/**
 * Says whether the filter can be applied only when the message is delivered. That is so if its data may have to be
 * downgraded first, or if the filter asks about its `sequence`, which only the commit decides.
 */
export function filterWaits(
  settings: Filtering,
  { apiVersion, format }: Pick<MessageContent, "apiVersion" | "format">,
  getsOwnVersion = false,
): boolean {
  if (!settings.filter) return false;
  if (apiVersion !== null && !getsOwnVersion) return true;
  return format === "envelope" && conditionsOf(settings).some(({ pointer }) => pointer === "/sequence");
}

/**
 * Says whether the filter lets a delivery be made. Pass `getsOwnVersion` if the endpoint is known to need no downgrade.
 */
export function filterAdmits(settings: Filtering, candidate: Candidate, getsOwnVersion = false): boolean {
  return filterWaits(settings, candidate.message, getsOwnVersion) || !unmetCondition(settings, candidate);
}
