import { type Static, type TObject, Type } from "typebox";
import { Channel, Instant, instantOf, maybe, PAGE_FIELDS, Tag } from "../domain/schemas.js";
import type { MessageFilter } from "../store/shared/history/messages.js";

/** The options that every list of history takes. `after` is inclusive, and `before` is not. */
export const HISTORY_FIELDS = {
  ...PAGE_FIELDS,
  eventTypes: Type.Optional(Type.Array(Tag, { maxItems: 1000 })),
  channel: Type.Optional(Channel),
  tag: Type.Optional(Tag),
  after: maybe(Instant),
  before: maybe(Instant),
  withContent: Type.Optional(Type.Boolean()),
  /** This option lets a page end before it is full, with `searchedTo`, so that the call takes a bounded time. */
  endEarly: Type.Optional(Type.Boolean()),
};

export function filterOf(options: Static<TObject<typeof HISTORY_FIELDS>>): MessageFilter {
  const { eventTypes, channel, tag, after, before } = options;
  return {
    eventTypes,
    channel,
    tag,
    after: instantOf("after", after ?? undefined),
    before: instantOf("before", before ?? undefined),
  };
}
