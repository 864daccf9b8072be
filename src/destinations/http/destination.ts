import { type AttemptResult, unanswered } from "../../domain/attempts/attempt.js";
import { contentTypeOf, wireBody } from "../../domain/envelope.js";
import type { NewId } from "../../domain/ids.js";
import type { EndpointRecord } from "../../domain/records.js";
import { addTraceHeaders } from "../../domain/trace.js";
import type { Vault } from "../../domain/vault.js";
import type { ShapingStage } from "../../engine/shaping-stage.js";
import type { Clock } from "../../runtime/clock.js";
import type { Logger } from "../../runtime/logger.js";
import type { Parcel } from "../../scripts/transformation.js";
import type { Keys } from "../../signatures/scheme.js";
import type { LeasedRun, NewAttempt, NextState } from "../../store/queue.js";
import { addForwardedHeaders } from "./forwarding.js";
import type { Sender } from "./sender.js";
import { openTarget, redirected, type Target, withoutEchoes } from "./target.js";

const UNVERIFIED = new Set([400, 401, 403]);
// A close that crossed our request arrives within a round trip. A later one is the endpoint's own failure.
const STALE_WINDOW_MS = 1000;
// After this long the endpoint may well have seen the request, so the log shows it even though it is repeated.
const LOG_STALE_AFTER_MS = 150;

/** The requests that one retry step made, and the result of the last. */
export interface Trial {
  attempts: NewAttempt[];
  result: AttemptResult;
  /** Whether a handler's transaction has touched the run. */
  touched?: boolean;
  /** What becomes of a delivery for which no request was made. Its result says nothing about the endpoint. */
  unsent?: NextState;
}

/**
 * Carries a message to an endpoint. Never rejects. Null means that the result is unknown, and is left to reclaiming.
 * `vacate` gives up its place among those that are running, before the result is known.
 */
export type Courier = (
  endpoint: EndpointRecord,
  run: LeasedRun,
  timeoutMs: number,
  vacate: () => void,
) => Promise<Trial | null>;

function unsent(next: NextState): Trial {
  return { attempts: [], result: unanswered({ code: "interrupted", message: "No request was made." }), unsent: next };
}

export function createHttpCourier(deps: {
  shaping: Pick<ShapingStage, "applies" | "shape">;
  senderFor(endpoint: EndpointRecord): Sender;
  vault: Vault;
  clock: Clock;
  newId: NewId;
  log: Logger;
  settings: { sendTracestate: boolean };
}): Courier {
  const { shaping, senderFor, vault, clock, newId, log, settings } = deps;
  const targets = new WeakMap<EndpointRecord, Target>();

  function targetOf(endpoint: EndpointRecord): Target {
    let target = targets.get(endpoint);
    if (!target) {
      target = openTarget(endpoint, vault);
      targets.set(endpoint, target);
    }
    return target;
  }

  return async (endpoint, run, timeoutMs) => {
    const { message } = run;
    const attempts: NewAttempt[] = [];
    let url = endpoint.url;
    let payloadBytes = 0;
    const repeatable = endpoint.guarantee === "at-least-once";
    let startedAt = clock.now();
    let id = newId("atmpt", startedAt);
    const record = (result: AttemptResult): Trial => {
      const { durationMs, statusCode, response, error } = result;
      attempts.push({
        id,
        url,
        startedAt,
        durationMs,
        payloadBytes,
        statusCode,
        response,
        error,
      });
      return { attempts, result };
    };

    try {
      let target = targetOf(endpoint);
      let parcel: Parcel | undefined;
      if (shaping.applies(endpoint, run)) {
        const shaped = await shaping.shape(endpoint, run);
        if (!shaped) return unsent({ kind: "released" });
        // The signature's timestamp must not include the wait for a script.
        startedAt = clock.now();
        id = newId("atmpt", startedAt);
        if (shaped.kind === "ended") {
          const next: NextState = { kind: "failed", reason: shaped.reason };
          if (shaped.reason !== "script_error") return unsent(next);
          return { ...record(unanswered({ code: "script_error", message: shaped.error })), unsent: next };
        }
        parcel = shaped;
        if (endpoint.settings.transformed) target = redirected(target, parcel);
      }
      const body = parcel?.body ?? wireBody(message, message.body);
      const method = parcel?.method;
      url = target.url;
      payloadBytes = body.length;
      const { origin, path, scheme, key, previous, headers: fixed } = target;
      const untried =
        previous.length === 0 ? [] : previous.flatMap((old) => (old.expiresAt > startedAt ? [old.key] : []));
      let keys: Keys = scheme.carriesSeveral && untried.length > 0 ? [key, ...untried.splice(0)] : [key];
      let fresh = !repeatable;
      for (;;) {
        const outgoing = { id: message.id, timestamp: Math.floor(startedAt / 1000), body, eventType: message.type };
        const signed = await scheme.sign(outgoing, keys);
        const headers = fixed.concat("content-type", parcel?.contentType ?? contentTypeOf(message));
        for (const name in signed) headers.push(name, signed[name] as string);
        if (message.inbound) addForwardedHeaders(headers, run, message.inbound);
        else if (message.params) addTraceHeaders(headers, message.params, settings.sendTracestate);
        const result = await senderFor(endpoint).send({ method, origin, path, headers, body, timeoutMs, fresh });
        result.response = withoutEchoes(result.response, target);
        if (result.maybeStale && result.durationMs < STALE_WINDOW_MS) {
          if (result.durationMs >= LOG_STALE_AFTER_MS) record(result);
          fresh = true;
        } else {
          const trial = record(result);
          // With room for one signature, a receiver that still has an old secret is asked again in that one.
          const older = untried.shift();
          if (!older || !repeatable || !UNVERIFIED.has(result.statusCode)) return trial;
          keys = [older];
        }
        startedAt = clock.now();
        id = newId("atmpt", startedAt);
      }
    } catch (err) {
      log.error({ err, endpointId: endpoint.id, messageId: message.id }, "a request could not be built");
      return record(
        unanswered({ code: "internal", message: "The request could not be built. The sender's log has the cause." }),
      );
    }
  };
}
