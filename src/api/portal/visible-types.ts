import type { Static, TObject } from "typebox";
import type { PortalSession } from "../../access/portal.js";
import { notFound } from "../../domain/errors.js";
import { MAX_PAGE_SIZE, type Page, pageOf, pageRequest } from "../../domain/paging.js";
import type { ORDERED_PAGE_FIELDS } from "../../domain/schemas.js";
import type { EventType, EventTypes } from "../../sending/event-types.js";
import type { EventTypeOut } from "../wire/event-type.js";

// This bounds the work of one request when nearly every type is hidden.
const MAX_PAGES_READ = 40;

export function isVisible({ archived, featureFlags }: EventType, session: PortalSession): boolean {
  return !archived && (!featureFlags?.length || featureFlags.some((flag) => session.featureFlags.includes(flag)));
}

/** A customer sees neither the operator's downgrade scripts nor the names of feature flags. */
export function shownEventType(eventType: Static<typeof EventTypeOut>): object {
  const versions = eventType.versions.map((version) => ({ ...version, downgrade: null }));
  return { ...eventType, versions, featureFlags: null, featureFlag: null };
}

/** A hidden type gets the same 404 as one that does not exist. */
export function requireVisibleType(session: PortalSession, eventType: EventType): void {
  if (!isVisible(eventType, session)) throw notFound("event type", eventType.name);
}

/**
 * Gives a page of the types that a session may see. It filters before it cuts the page, because an iterator is a
 * type's name, and one from an unfiltered page could name a hidden type.
 */
export async function listVisibleTypes(
  session: PortalSession,
  eventTypes: EventTypes,
  query: Static<TObject<typeof ORDERED_PAGE_FIELDS>>,
): Promise<Page<EventType>> {
  const wanted = pageRequest(query, "ascending", null);
  const visible: EventType[] = [];
  let iterator = query.iterator ?? null;
  for (let read = 0; read < MAX_PAGES_READ && visible.length <= wanted.limit; read++) {
    const page = await eventTypes.list({ iterator, order: wanted.order, limit: MAX_PAGE_SIZE });
    visible.push(...(wanted.backward ? page.data.reverse() : page.data).filter((type) => isVisible(type, session)));
    if (page.done) break;
    iterator = wanted.backward ? page.prevIterator : page.iterator;
  }
  return pageOf(visible, wanted, ({ name }) => name);
}
