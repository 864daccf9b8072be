import { endpointTarget, entryFor } from "../../domain/audit.js";
import { changesBetween } from "../../domain/audit-changes.js";
import { sealCredentials } from "../../domain/credentials.js";
import { HookwrightError, hasCode, ifFound } from "../../domain/errors.js";
import { DAY } from "../../domain/quantities.js";
import { type EndpointRecord, modeOf, type OwnerRecord } from "../../domain/records.js";
import type { Debounce } from "../../domain/routing/debounce.js";
import type { Context } from "../../engine/context.js";
import type { Handler } from "../../engine/scheduling/handler-lane.js";
import { creationEntry } from "../auditing.js";
import { type EndpointRules, handlersDraft } from "../draft.js";
import { handlersUid } from "../kind-rules.js";

/**
 * A new pattern gets the events of this long before it, which covers a deploy in which events arrive before their
 * handler does.
 */
const CATCH_UP_MS = DAY;
const MAX_RACES = 100;

/** The handlers of one owner that share a name, or that have none. Each subscriber has an endpoint of its own. */
export interface Subscriber {
  owner: OwnerRecord;
  name: string | null;
}

async function endpointOf(
  context: Context,
  rules: EndpointRules,
  { owner, name }: Subscriber,
): Promise<EndpointRecord> {
  const { store, vault, clock, newId } = context;
  const found = await ifFound(store.endpoints.get(owner.key, handlersUid(name)));
  if (found && modeOf(found) !== "handled")
    throw new HookwrightError(
      "invalid_input",
      `The handler "${name}" needs the uid "${found.uid}", which another endpoint has. Rename one of them.`,
    );
  if (found) return found;
  const [now, { fields, credentials }] = [clock.now(), handlersDraft(rules, name)];
  const id = newId("ep", now);
  const sealed = sealCredentials(vault, id, credentials);
  return store.endpoints.create({
    owner,
    id,
    fields: { ...fields, sealed },
    keyFingerprint: vault.fingerprint,
    now,
    entry: creationEntry(context, { id, ownerId: owner.id }, { fields, credentials }),
    idempotency: null,
  });
}

type Wanted = Pick<Handler, "pattern" | "debounce">;

/**
 * Gives the debounces to store. A process replaces or removes one only for a handler that it has just registered, so the
 * two releases of a rolling deploy do not undo each other for ever.
 */
function debouncesFor(
  { settings }: EndpointRecord,
  handlers: readonly Wanted[],
  registered: readonly Wanted[],
): Record<string, Debounce> {
  const byPattern = new Map(Object.entries(settings.debounceByPattern ?? {}));
  for (const handler of handlers) {
    const [{ pattern, debounce }, isNew] = [handler, !registered.includes(handler)];
    if (debounce && (isNew || !byPattern.has(pattern))) byPattern.set(pattern, debounce);
    else if (!debounce && isNew) byPattern.delete(pattern);
  }
  return Object.fromEntries(byPattern);
}

/**
 * Adds the handlers' patterns to those of the subscriber's endpoint. None is removed, since another process may still
 * handle it. `registered` are the handlers for which this process has done so before.
 */
export async function subscribe(
  context: Context,
  rules: EndpointRules,
  subscriber: Subscriber,
  handlers: readonly Wanted[],
  registered: readonly Wanted[],
): Promise<EndpointRecord> {
  const { store, vault, clock, newId } = context;
  const { owner } = subscriber;
  for (let tries = 1; ; tries++) {
    try {
      const endpoint = await endpointOf(context, rules, subscriber);
      const stored = endpoint.settings.eventTypes ?? [];
      const added = handlers.map(({ pattern }) => pattern).filter((pattern) => !stored.includes(pattern));
      const [eventTypes, debounceByPattern] = [[...stored, ...added], debouncesFor(endpoint, handlers, registered)];
      const changes = changesBetween(
        { eventTypes: stored, debounce: endpoint.settings.debounceByPattern ?? {} },
        { eventTypes, debounce: debounceByPattern },
      );
      if (Object.keys(changes).length === 0) return endpoint;
      const now = clock.now();
      return await store.endpoints.update({
        endpoint,
        fields: { ...endpoint, settings: { ...endpoint.settings, eventTypes, debounceByPattern } },
        keyFingerprint: vault.fingerprint,
        freshStart: false,
        // Operational events are not caught up, because yesterday's alerts would mislead a new handler.
        ...(added.length > 0 &&
          owner.kind !== "ops" && { catchUp: { id: newId("qtask", now), since: now - CATCH_UP_MS } }),
        now,
        entry: entryFor(context, "endpoint.update", endpointTarget({ ...endpoint, ownerId: owner.id }), changes),
        idempotency: null,
      });
    } catch (error) {
      // Processes that start together race to register, so the loser tries again.
      if (!(hasCode(error, "conflict") || hasCode(error, "stale_revision")) || tries === MAX_RACES) throw error;
    }
  }
}
