import { HookwrightError, hasCode, ifFound, storable } from "../../domain/errors.js";
import type { IdempotencyKey } from "../../domain/idempotency.js";
import { timeOfId } from "../../domain/ids.js";
import type { OwnerRecord, Provenance } from "../../domain/records.js";
import { type Acceptor, MAX_REROUTES } from "../../engine/accepting/acceptor.js";
import { RouteCache, type Routes } from "../../engine/accepting/route-cache.js";
import type { Context } from "../../engine/context.js";
import type { NewMessage } from "../../store/accepting.js";
import { keyOf, violationKey } from "../reading/events.js";
import type { InboundEvent } from "../reading/reading.js";
import { type Inbox, openDefinition, prepareInbox } from "../sources/definition.js";

const MAX_REASON = 500;

/** A source as this process last read it. */
export interface Snapshot {
  routes: Routes;
  inbox: Inbox;
}

/** The source has changed since its snapshot, so whatever was decided by that must be decided again. */
export const STALE = Symbol("stale");

function faultOf({ invalid, payload }: InboundEvent, { checkSchema }: Inbox): string | null {
  if (invalid !== null) return invalid;
  const issue = checkSchema?.(payload);
  return issue ? storable(`It breaks the source's schema: /${issue.loc.join("/")} ${issue.msg}.`, MAX_REASON) : null;
}

/** The one way into a source, for webhooks and for reconciliation. */
export class Inboxes {
  readonly #context: Context;
  readonly #acceptor: Pick<Acceptor, "acceptAlong">;
  readonly #routes: RouteCache;
  readonly #prepared = new WeakMap<OwnerRecord, Promise<Inbox>>();

  constructor(context: Context, acceptor: Pick<Acceptor, "acceptAlong">) {
    this.#context = context;
    this.#acceptor = acceptor;
    this.#routes = new RouteCache(context.store, "src");
  }

  /** Runs `use` again, on a new snapshot, for as long as it finds its own stale. */
  async using<Result>(source: string, use: (snapshot: Snapshot) => Promise<Result | typeof STALE>): Promise<Result> {
    for (let tries = 0; tries < MAX_REROUTES; tries++) {
      const cached = this.#routes.get(source);
      const routes = await cached;
      const result = await use({ routes, inbox: await this.#inboxOf(routes.owner) });
      if (result !== STALE) return result;
      this.#routes.drop(source, cached);
    }
    throw new HookwrightError("overloaded", "The source keeps changing. Try again.");
  }

  /** A commit checks this by itself. Any other answer must ask, or a new secret would be refused here. */
  async isStale({ routes: { owner } }: Snapshot): Promise<boolean> {
    return (await ifFound(this.#context.store.owners.get("src", owner.id)))?.version !== owner.version;
  }

  /** Resolves once the event is on disk, or is known to have been before. */
  async store(
    snapshot: Snapshot,
    event: InboundEvent,
    provenance: Provenance,
    idempotency: IdempotencyKey | null,
  ): Promise<"new" | "duplicate" | typeof STALE> {
    const { routes, inbox } = snapshot;
    const now = this.#context.clock.now();
    const id = this.#context.newId("msg", now);
    const invalid = faultOf(event, inbox);
    const breaksSchema = invalid !== null && event.invalid === null;
    const message: NewMessage = {
      id,
      type: event.type,
      eventId: event.id,
      dedupeKey: breaksSchema && event.dedupeKey !== null ? violationKey(event.dedupeKey) : event.dedupeKey,
      orderKey: event.resourceKey,
      apiVersion: null,
      inbound: { provenance, headers: JSON.stringify(event.headers), version: event.version },
      invalid,
      format: "raw",
      contentType: event.contentType,
      body: event.body,
      extra: event.query,
      channels: null,
      tags: null,
      occurredAt: event.occurredAt,
      createdAt: now,
      sequence: 0,
      deliverAt: null,
      payloadExpiresAt: null,
    };
    try {
      if (!(await this.#acceptor.acceptAlong(routes, message, idempotency))) return STALE;
      return message.id === id ? "new" : "duplicate";
    } catch (error) {
      if (!hasCode(error, "conflict")) throw error;
      const { dedupeKey } = message;
      const { variant } = event;
      if (
        dedupeKey &&
        variant !== null &&
        provenance !== "reconciled" &&
        (await this.#differs(snapshot, dedupeKey, event))
      )
        return this.store(
          snapshot,
          { ...event, dedupeKey: keyOf([dedupeKey, variant]), variant: null },
          provenance,
          idempotency,
        );
      // A refusal stores nothing, which would leave the nonce free for a forged event.
      if (idempotency) await this.#context.store.sourceLogs.noteNonce(idempotency);
      return "duplicate";
    }
  }

  /** Whether the message that holds the key is another event than this one. */
  async #differs({ routes: { owner }, inbox }: Snapshot, key: string, event: InboundEvent): Promise<boolean> {
    const { messages } = this.#context.store;
    const holder = await messages.findByDedupeKey(owner.key, key);
    if (holder === null) return true;
    const first = await ifFound(messages.get(owner.key, holder, true));
    // With nothing left to compare, only what happened after the first had come is sure to be new.
    if (!first?.body) return (event.occurredAt ?? 0) > timeOfId(holder);
    if (first.inbound?.provenance === "reconciled") return false;
    const headers = { ...JSON.parse(first.inbound?.headers ?? "{}"), "content-type": first.contentType };
    const variant = inbox.reader.describe(Buffer.from(first.body), headers, "as sent")[0]?.variant;
    return (variant ?? event.variant) !== event.variant;
  }

  #inboxOf(owner: OwnerRecord): Promise<Inbox> {
    let inbox = this.#prepared.get(owner);
    if (!inbox) {
      inbox = prepareInbox(openDefinition(this.#context.vault, owner));
      this.#prepared.set(owner, inbox);
    }
    return inbox;
  }
}
