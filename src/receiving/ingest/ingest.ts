import { isWithin, type Network } from "../../destinations/address-guard.js";
import { HookwrightError, hasCode } from "../../domain/errors.js";
import { idempotencyFor } from "../../domain/idempotency.js";
import { formatSize } from "../../domain/quantities.js";
import { checkRef } from "../../domain/validation.js";
import type { BodyBudget } from "../../runtime/bodies/budget.js";
import { HeldBody } from "../../runtime/bodies/held-body.js";
import type { Clock } from "../../runtime/clock.js";
import type { Diagnostics } from "../../runtime/diagnostics.js";
import type { Logger } from "../../runtime/logger.js";
import { sameDigest } from "../../signatures/bytes.js";
import type { Answer } from "../../signatures/provider.js";
import { VerificationError } from "../../signatures/verification-error.js";
import type { Inbox } from "../sources/definition.js";
import { type Inboxes, type Snapshot, STALE } from "./inboxes.js";
import { Refusal, type RejectionLog } from "./rejections.js";
import { acknowledgement, failureReply, refusalReply } from "./replies.js";
import { calledUrl, clientAddress, type IngestRequest } from "./request.js";
import { type RequestBody, readRequestBody } from "./request-body.js";

/** Answers a request. Never rejects, and says 2xx only for what is on disk. */
export type Ingest = (source: string, call: IngestRequest) => Promise<Answer>;

interface IngestDeps {
  bodies: BodyBudget;
  inboxes: Inboxes;
  rejections: Pick<RejectionLog, "note">;
  clock: Clock;
  log: Logger;
  diagnostics: Diagnostics;
  publicUrl(): string | null;
  trustProxy: readonly Network[];
  maxInboundBytes: number;
}

/** With no signature, the token is all that keeps strangers out, so a receiver in the user's server needs it too. */
function checkToken({ ingest, target }: IngestRequest, { settings, secrets }: Inbox): void {
  if (!ingest && settings.type !== "generic-webhook") return;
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

/** What other layers refuse is the caller's fault too, and belongs in the source's log. */
function asRefusal(error: unknown): unknown {
  if (hasCode(error, "invalid_input") && error.issues[0]?.type === "idempotency_key_reused")
    return new Refusal("replayed", "The signature has been used before, with another event.");
  return hasCode(error, "payload_too_large") ? new Refusal("payload_too_large", error.message) : error;
}

const tooLarge = (maxBytes: number): Refusal =>
  new Refusal(
    "payload_too_large",
    `The body is over ${formatSize(maxBytes)}, the limit that --max-inbound-payload sets.`,
  );

export function createIngest(deps: IngestDeps): Ingest {
  const { inboxes, rejections, clock, log, diagnostics, trustProxy, bodies } = deps;
  const limits = { maxBytes: deps.maxInboundBytes, maxInMemory: bodies.maxSourceBytes, tooLarge };

  /** `stored` has what earlier tries stored, by its place in the batch, so that an event with no id is not stored twice. */
  async function admit(
    snapshot: Snapshot,
    call: IngestRequest,
    readBody: () => Promise<RequestBody>,
    stored: ("new" | "duplicate")[],
  ): Promise<Answer | typeof STALE> {
    const { inbox, routes } = snapshot;
    const { reader, settings } = inbox;
    const { method, headers } = call;
    if (!reader.methods.includes(method))
      throw new Refusal(
        "method_not_allowed",
        `The method is ${method}, and the source takes ${reader.methods.join(" or ")}.`,
      );
    checkToken(call, inbox);
    if (inbox.allowed) checkAddress(clientAddress(call, trustProxy), inbox.allowed);
    const url = calledUrl(call, settings.publicUrl, deps.publicUrl());
    const { body, packed } = await readBody();
    const { events, reply, nonce } = await reader.read({ method, url, headers, body, packed }, clock.now());
    if (events.length === 0 && (await inboxes.isStale(snapshot))) return STALE;

    const provenance = settings.type === "generic-webhook" ? "unverified" : "verified";
    // Each by itself, since one may be a repeat and the next not. They share a commit all the same.
    const results = await Promise.all(
      events.map(async (event, index) => {
        const idempotency =
          nonce === null
            ? null
            : idempotencyFor({ idempotencyKey: nonce }, `nonce ${routes.owner.id} ${index}`, clock.now(), () => [
                event.body,
              ]);
        const result = stored[index] ?? (await inboxes.store(snapshot, event, provenance, idempotency));
        if (result !== STALE) stored[index] = result;
        return result;
      }),
    );
    if (results.includes(STALE)) return STALE;
    return reply ?? acknowledgement(events[0]?.id ?? null, !results.includes("new"));
  }

  async function refuse(snapshot: Snapshot, call: IngestRequest, error: unknown): Promise<Answer | typeof STALE> {
    const refusal = asRefusal(error);
    if (!(refusal instanceof Refusal || refusal instanceof VerificationError)) throw error;
    if (await inboxes.isStale(snapshot)) return STALE;
    const { owner } = snapshot.routes;
    if (refusal.code === "body_consumed") log.error({ sourceId: owner.id }, refusal.message);
    diagnostics.announce("reject", { owner, reason: refusal.code });
    await rejections.note(owner.key, clientAddress(call, trustProxy), refusal);
    return refusalReply(refusal, snapshot.inbox.reader.methods);
  }

  return async (source, call) => {
    const held = new HeldBody(bodies, limits);
    // The body is read only after the cheaper checks pass, and only once, however often the source changes meanwhile.
    let reading: Promise<RequestBody> | undefined;
    const readBody = (): Promise<RequestBody> => (reading ??= readRequestBody(call, held));
    const stored: ("new" | "duplicate")[] = [];
    try {
      return await inboxes.using(checkRef("source", source), (snapshot) =>
        admit(snapshot, call, readBody, stored).catch((error: unknown) => refuse(snapshot, call, error)),
      );
    } catch (err) {
      // On an ingest URL the name is a stranger's. In a receiver it is the programmer's own.
      if (hasCode(err, "not_found") && !call.ingest) log.error({ source }, "a receiver's source does not exist");
      else if (!(err instanceof HookwrightError)) log.error({ err }, "a webhook could not be received");
      diagnostics.announceError("src", err);
      return failureReply(err);
    } finally {
      held.release();
    }
  };
}
