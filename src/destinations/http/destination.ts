import type { SendResult } from "../../domain/attempts/attempt.js";
import { addTraceHeaders } from "../../domain/trace.js";
import type { Destination, Outgoing } from "../../engine/destination.js";
import type { Keys } from "../../signatures/scheme.js";
import type { EndpointKind, Tools } from "../kind.js";
import { addForwardedHeaders } from "./forwarding.js";
import { type Token, TokenSource } from "./oauth/token-source.js";
import { applyScript } from "./scripted-request.js";
import { judgeResponse } from "./statuses.js";
import { authorized, openTarget, redirected, type Target, withoutEchoes } from "./target.js";

/** A receiver answers with one of these when it cannot verify a signature. */
const UNVERIFIED = new Set([400, 401, 403]);
/** A close that crossed our request arrives within a round trip. A later one is the endpoint's own failure. */
const STALE_WINDOW_MS = 1000;
/** After this long the endpoint may well have seen the request, so the log shows it even though it is repeated. */
const LOG_STALE_AFTER_MS = 150;

function open(tools: Tools): Destination {
  const { endpoint, credentials, sender, clock, settings } = tools;
  const configured = openTarget(endpoint, credentials);
  const tokenSource = credentials.oauth && new TokenSource(credentials.oauth, configured, tools);
  // A target is kept for each token, so that the masks for its responses are made only once.
  const withTokens = new WeakMap<Token, Target>();
  const repeatable = endpoint.guarantee === "at-least-once";
  const policy = endpoint.ownerKind === "app" ? (endpoint.settings.clientErrors ?? settings.clientErrors) : "always";

  function withToken(target: Target, token: Token): Target {
    if (target !== configured) return authorized(target, token);
    if (!withTokens.has(token)) withTokens.set(token, authorized(target, token));
    return withTokens.get(token) as Target;
  }

  async function send(outgoing: Outgoing): Promise<SendResult> {
    const { run, payload, timeoutMs } = outgoing;
    const { message } = run;
    const { body, request } = payload;
    const addressed = request ? redirected(configured, request) : configured;
    const { url, origin, tls, path, scheme, key, previous } = addressed;
    // A token does not follow a script to another origin, and a script's own login replaces it as it does any header.
    const tokens = origin === configured.origin && !request?.headers.authorization ? tokenSource : undefined;
    const untried =
      previous.length === 0 ? [] : previous.flatMap((old) => (old.expiresAt > outgoing.startedAt ? [old.key] : []));
    let keys: Keys = scheme.carriesSeveral && untried.length > 0 ? [key, ...untried.splice(0)] : [key];
    let fresh = !repeatable;
    let renewed = false;
    for (;;) {
      const token = tokens && (await tokens.get(timeoutMs));
      if (token && "code" in token) return { outcome: "retry", cause: "endpoint", log: { url, error: token } };
      const target = token ? withToken(addressed, token) : addressed;
      const timestamp = Math.floor(outgoing.startedAt / 1000);
      const signed = await scheme.sign({ id: message.id, timestamp, body, eventType: message.type }, keys);
      const headers = target.headers.concat("content-type", payload.contentType);
      for (const name in signed) headers.push(name, signed[name] as string);
      if (message.inbound) addForwardedHeaders(headers, run, message.inbound);
      const { trace } = outgoing;
      if (trace) addTraceHeaders(headers, trace, settings.sendTracestate);
      const sent = await sender.send({ method: request?.method, origin, tls, path, headers, body, timeoutMs, fresh });
      const { statusCode, retryAfter, error, durationMs } = sent;
      const log = { url, statusCode, retryAfter, error, durationMs, response: withoutEchoes(sent.response, target) };
      if (sent.maybeStale && durationMs < STALE_WINDOW_MS) {
        outgoing.repeat(durationMs >= LOG_STALE_AFTER_MS ? log : undefined);
        fresh = true;
        continue;
      }
      if (token && statusCode === 401 && !renewed) {
        renewed = true;
        tokens.refuse(token);
        if (repeatable) {
          outgoing.repeat(log);
          continue;
        }
        // The request may not be repeated, but the next message must not find the same token in the database.
        await tokens.get(timeoutMs);
      }
      // Where a scheme carries one signature, a receiver that may still have an old secret is asked again with that.
      const older = untried.shift();
      if (!older || !repeatable || !UNVERIFIED.has(statusCode))
        return judgeResponse(log, policy, run.retriesMade, clock.now());
      outgoing.repeat(log);
      keys = [older];
    }
  }

  // Sockets belong to the sender, which shares them between endpoints.
  return { send, close: async () => tokenSource?.close(), endsItself: true };
}

/** It has no `config`, because Svix's API has its URL and headers among the endpoint's own fields. */
export const http: EndpointKind = { title: "HTTP", noun: "an HTTP endpoint", open, applyScript };
