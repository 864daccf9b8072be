import { endpointTarget, entryFor } from "../domain/audit.js";
import { initialValues } from "../domain/audit-changes.js";
import { endpointDisabled, HookwrightError } from "../domain/errors.js";
import type { IdempotencyKey } from "../domain/idempotency.js";
import type { EndpointRecord, MessageRecord } from "../domain/records.js";
import { EXAMPLE_TAG } from "../domain/routing/routing.js";
import { checkRef } from "../domain/validation.js";
import { type Acceptor, MAX_REROUTES } from "../engine/accepting/acceptor.js";
import type { Context } from "../engine/context.js";
import type { NewMessage } from "../store/accepting.js";
import { findOwner } from "./lookup.js";
import { ownMessage } from "./own-message.js";

/** Makes a test event. It has no event id, ordering key or version, so it can take nothing from a real event. */
export function testMessage(context: Pick<Context, "clock" | "newId">, type: string, body: string): NewMessage {
  return { ...ownMessage(context, type, body), tags: [EXAMPLE_TAG] };
}

/** Stores the test event that `make` gives, for one endpoint alone. A repeated call gives the first call's message. */
export async function sendToOne(
  context: Context & { acceptor: Pick<Acceptor, "acceptAlong"> },
  [ownerRef, endpointRef]: [owner: string, endpoint: string],
  idempotency: IdempotencyKey | null,
  make: (endpoint: EndpointRecord) => NewMessage | Promise<NewMessage>,
): Promise<MessageRecord> {
  const { store, acceptor } = context;
  for (let tries = 0; tries < MAX_REROUTES; tries++) {
    const owner = await findOwner(context, ownerRef);
    const endpoint = await store.endpoints.get(owner.key, checkRef("endpoint", endpointRef));
    if (endpoint.disabledReason !== null) throw endpointDisabled();
    const message = await make(endpoint);
    const sent = initialValues({ type: message.type, message: message.id });
    const entry = entryFor(context, "endpoint.test", endpointTarget({ ...endpoint, ownerId: owner.id }), sent);
    if (await acceptor.acceptAlong({ owner, endpoints: [endpoint] }, message, idempotency, entry))
      return store.messages.get({ kind: owner.kind, key: owner.key }, message.id, true);
  }
  throw new HookwrightError("overloaded", "The endpoints keep changing. Try again.");
}
