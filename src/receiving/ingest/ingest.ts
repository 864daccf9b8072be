import { isWithin, type Network } from "../../destinations/address-guard.js";
import { HookwrightError, hasCode } from "../../domain/errors.js";
import { type IdempotencyKey, idempotencyFor } from "../../domain/idempotency.js";
import { formatSize } from "../../domain/quantities.js";
import { checkRef } from "../../domain/validation.js";
import type { Context } from "../../engine/context.js";
import type { BodyBudget } from "../../runtime/bodies/budget.js";
import { HeldBody } from "../../runtime/bodies/held-body.js";
import type { Logger } from "../../runtime/logger.js";
import { sameDigest } from "../../signatures/bytes.js";
import type { Answer } from "../../signatures/provider.js";
import type { Fetcher } from "../../signatures/scheme.js";
import { VerificationError } from "../../signatures/verification-error.js";
import type { InboundEvent } from "../reading/reading.js";
import { NotReady } from "../reading/reading.js";
import type { PreparedSource } from "../sources/definition.js";
import { takeSecret } from "../sources/handshake-secret.js";
import { type CachedSource, type EventWriter, STALE } from "./event-writer.js";
import { type Egress, guardedDownload, KeyFetcher } from "./key-fetcher.js";
import { type ReceiveSpan, startReceive } from "./receive-span.js";
import { RefusalLimit } from "./refusal-limit.js";
import { createRejectionLog, Refusal } from "./rejections.js";
import { acknowledgement, failureReply, refusalReply } from "./replies.js";
import { calledUrl, clientAddress, type IngestRequest } from "./request.js";
import { type RequestBody, readRequestBody } from "./request-body.js";

/** Answers a request to a source. It never rejects, and gives a 2xx only for events that are on disk. */
export type Ingest = (source: string, request: IngestRequest) => Promise<Answer>;

const LOG_GAP_MS = 10_000;

export interface IngestDeps {
  bodies: BodyBudget;
  log: Logger;
  publicUrl(): string | null;
  settings: Egress & { trustProxy: readonly Network[]; maxInboundBytes: number };
}

/** An ingest URL always needs the token. A receiver in the user's server needs it only for a source that has no secret. */
function checkToken({ ingest, target }: IngestRequest, { settings, secrets, reader }: PreparedSource): void {
  if (!ingest && settings.type !== "generic-webhook" && !reader.awaitsHandshake) return;
  const given = ingest ? [ingest.token] : target.split(/[/?&=]/);
  if (!given.some((part) => sameDigest(secrets.token, part)))
    throw new Refusal("wrong_token", "The URL does not have the source's ingest token. It may have been rotated.");
}

function checkAddress(address: string | null, allowed: readonly Network[]): void {
  if (address !== null && isWithin(address, allowed)) return;
  throw new Refusal(
    "address_not_allowed",
    address === null
      ? "The caller's address is unknown, and the source has allowedIps. Give receiver.fetch the address."
      : `${address} is not in the source's allowedIps. If it is your own proxy's, add it to --trust-proxy.`,
  );
}

/** Turns the errors of other layers that are the caller's fault into refusals, so that they reach the source's log. */
function asRefusal(error: unknown): unknown {
  // A provider's own code may have imported another copy of the class.
  if (error instanceof Error && error.name === "VerificationError")
    return new VerificationError((error as VerificationError).code, error.message);
  if (hasCode(error, "invalid_input") && error.issues[0]?.type === "idempotency_key_reused")
    return new Refusal("replayed", "The signature has been used before, with another event.");
  return hasCode(error, "payload_too_large") ? new Refusal("payload_too_large", error.message) : error;
}

const tooLarge = (maxBytes: number): Refusal =>
  new Refusal(
    "payload_too_large",
    `The body is over ${formatSize(maxBytes)}, the limit that --max-inbound-payload sets.`,
  );

export function createIngest(context: Context, writer: EventWriter, deps: IngestDeps): Ingest {
  const { clock, diagnostics } = context;
  const { log, bodies } = deps;
  const { trustProxy, maxInboundBytes } = deps.settings;
  const logRejection = createRejectionLog(context, log);
  const refusals = new RefusalLimit(context.store, log);
  const limits = { maxBytes: maxInboundBytes, maxInMemory: bodies.maxSourceBytes, tooLarge };

  const keys = new KeyFetcher(guardedDownload(deps.settings), clock);
  const fetchers = new WeakMap<CachedSource, Fetcher>();
  let notReadyLoggedAt = Number.NEGATIVE_INFINITY;
  let missingLoggedAt = Number.NEGATIVE_INFINITY;

  function fetcherOf(source: CachedSource): Fetcher {
    const fetcher = fetchers.get(source) ?? keys.forSource();
    fetchers.set(source, fetcher);
    return fetcher;
  }

  /** Where a function picks the source, a stranger can name one, so these lines are spaced out too. */
  function logMissing(source: string): void {
    if (performance.now() - missingLoggedAt < LOG_GAP_MS) return;
    missingLoggedAt = performance.now();
    log.error({ source }, "a receiver's source does not exist");
  }

  function logNotReady(source: string, { message }: NotReady): void {
    if (performance.now() - notReadyLoggedAt < LOG_GAP_MS) return;
    notReadyLoggedAt = performance.now();
    log.error({ source, reason: message }, "a webhook was put off with a 503");
  }

  /** Ties a nonce to one event's bytes, so that a signature which does not cover the body cannot be used for another. */
  const nonceKey = (nonce: string, scope: string, body: Buffer): IdempotencyKey | null =>
    idempotencyFor({ idempotencyKey: nonce }, `nonce ${scope}`, clock.now(), () => [body]);

  /** `stored` has the results of earlier tries by index in the batch, so that an event with no id is not stored twice. */
  async function admit(
    source: CachedSource,
    request: IngestRequest,
    readBody: () => Promise<RequestBody>,
    stored: ("new" | "duplicate")[],
    span: ReceiveSpan | undefined,
  ): Promise<Answer | typeof STALE> {
    span?.found(source.routes.owner, source.secrets.token);
    const { reader, settings, allowed, routes } = source;
    const { method, headers } = request;
    if (!reader.methods.includes(method))
      throw new Refusal(
        "method_not_allowed",
        `The method is ${method}, and the source takes ${reader.methods.join(" or ")}.`,
      );
    checkToken(request, source);
    if (allowed) checkAddress(clientAddress(request, trustProxy), allowed);
    const url = calledUrl(request, settings.publicUrl, deps.publicUrl());
    const { body, packed } = await readBody();
    const inbound = { method, url, headers, body, packed };
    const { events, reply, nonce, brought } = await reader.read(inbound, clock.now(), fetcherOf(source));
    if (brought) {
      await takeSecret(context, routes.owner, brought);
      // The request is read again, and answered only if its secret is now the source's.
      return STALE;
    }
    if (events.length === 0 && (await writer.isStale(source))) return STALE;

    const provenance = settings.type === "generic-webhook" ? "unverified" : "verified";
    async function storeEvent(event: InboundEvent, index: number): Promise<"new" | "duplicate" | typeof STALE> {
      const bound = index === 0 && events.length > 1 ? body : event.body;
      const idempotency = nonce === null ? null : nonceKey(nonce, `${routes.owner.id} ${index}`, bound);
      const result = stored[index] ?? (await writer.store(source, event, provenance, idempotency, span?.trace));
      if (result !== STALE) stored[index] = result;
      return result;
    }
    // The first event of a batch ties the nonce to the whole body, before any that a forger has added can be stored.
    if (nonce !== null && events.length > 1 && (await storeEvent(events[0] as InboundEvent, 0)) === STALE) return STALE;
    // Each event is stored separately, since one may be a repeat and the next not. They still share a commit.
    const results = await Promise.all(events.map(storeEvent));
    if (results.includes(STALE)) return STALE;
    return reply ?? acknowledgement(events[0]?.id ?? null, !results.includes("new"));
  }

  async function refuse(
    source: CachedSource,
    request: IngestRequest,
    held: HeldBody,
    error: unknown,
    span: ReceiveSpan | undefined,
  ): Promise<Answer | typeof STALE> {
    if (error instanceof NotReady && (await writer.isStale(source))) return STALE;
    const refusal = asRefusal(error);
    if (!(refusal instanceof Refusal || refusal instanceof VerificationError)) throw error;
    const { owner } = source.routes;
    const address = clientAddress(request, trustProxy);
    if ((await refusals.versionOf(owner.id, address, held.bytes)) !== owner.version) return STALE;
    refusals.count(address);
    if (span) span.refusal = refusal.code;
    if (refusal.code === "body_consumed") log.error({ sourceId: owner.id }, refusal.message);
    diagnostics.announce("reject", { owner, reason: refusal.code });
    await logRejection(owner.key, address, refusal, refusals.mustWait(address));
    const own = refusal instanceof VerificationError ? source.reader.refusal : undefined;
    return own ?? refusalReply(refusal, source.reader.methods);
  }

  return async (ref, request) => {
    const held = new HeldBody(bodies, limits);
    // The body is read only after the cheaper checks pass, and only once, however often the source changes meanwhile.
    let reading: Promise<RequestBody> | undefined;
    const readBody = (): Promise<RequestBody> => (reading ??= readRequestBody(request, held));
    const stored: ("new" | "duplicate")[] = [];
    const span = startReceive(request);
    let answer: Answer;
    try {
      if (!writer.isCached(checkRef("source", ref)))
        await refusals.load(ref, clientAddress(request, trustProxy), () => writer.load(ref));
      answer = await writer.withSource(ref, (source) =>
        admit(source, request, readBody, stored, span).catch((error: unknown) =>
          refuse(source, request, held, error, span),
        ),
      );
    } catch (err) {
      if (hasCode(err, "not_found")) refusals.count(clientAddress(request, trustProxy));
      // A missing source is logged only for a receiver, where the programmer named it. On an ingest URL any stranger can.
      if (hasCode(err, "not_found") && !request.ingest) logMissing(ref);
      else if (err instanceof NotReady) logNotReady(ref, err);
      else if (!(err instanceof HookwrightError)) log.error({ err }, "a webhook could not be received");
      diagnostics.announceError("src", err);
      answer = failureReply(err);
    } finally {
      held.release();
    }
    span?.end(answer.status, stored);
    return answer;
  };
}
