import type { FastifyRequest } from "fastify";
import type { PortalSession } from "../../access/portal.js";
import { notFound } from "../../domain/errors.js";
import { MAX_PAGE_SIZE, mapPage, type Order, pageOf, pageRequest } from "../../domain/paging.js";
import type { Hookwright } from "../../hookwright.js";
import { PING } from "../../sending/contracts/examples.js";
import type { EventType } from "../../sending/event-types.js";
import { withoutContent } from "../wire/event-type.js";

const MAX_PAGES_READ = 40;

function isVisible({ archived, featureFlags }: EventType, session: PortalSession): boolean {
  return !archived && (!featureFlags?.length || featureFlags.some((flag) => session.featureFlags.includes(flag)));
}

export function shownEventType(eventType: EventType): object {
  const versions = eventType.versions.map((version) => ({ ...version, downgrade: null }));
  return { ...eventType, versions, featureFlags: null, featureFlag: null };
}

/** A hidden type is answered for as one that does not exist. */
export async function requireVisibleType(
  { params, body }: FastifyRequest,
  session: PortalSession,
  { eventTypes }: Hookwright,
): Promise<void> {
  const inPath = (params as { event_type_name?: string }).event_type_name;
  const name = inPath ?? (body as { eventType: string }).eventType;
  if (inPath === undefined && name === PING) return;
  if (!isVisible(await eventTypes.get(name), session)) throw notFound("event type", name);
}

/** An iterator is a type's name, so a page cannot be filtered after it has been cut. */
export async function listCatalogue(
  request: FastifyRequest,
  session: PortalSession,
  { eventTypes }: Hookwright,
): Promise<object> {
  const query = request.query as { limit?: number; iterator?: string | null; order?: Order; with_content?: boolean };
  const wanted = pageRequest(query, "ascending", null);
  const visible: EventType[] = [];
  let iterator = query.iterator ?? null;
  for (let read = 0; read < MAX_PAGES_READ && visible.length <= wanted.limit; read++) {
    const page = await eventTypes.list({ iterator, order: wanted.order, limit: MAX_PAGE_SIZE });
    visible.push(...(wanted.backward ? page.data.reverse() : page.data).filter((type) => isVisible(type, session)));
    if (page.done) break;
    iterator = wanted.backward ? page.prevIterator : page.iterator;
  }
  const page = pageOf(visible, wanted, ({ name }) => name);
  return query.with_content ? page : mapPage(page, withoutContent);
}
