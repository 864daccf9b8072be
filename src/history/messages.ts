import { type Static, type TString, Type } from "typebox";
import { contentTypeOf, wireBody } from "../domain/envelope.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { type BodyFormat, dateOf, MESSAGE_STATES, type MessageRecord, type MessageState } from "../domain/records.js";
import { closed, text } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import { findMessage, findOwner } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import { filterOf, HISTORY_FIELDS } from "./filters.js";
import { textSearchOf, withDetails } from "./message-details.js";

/** One stored event. */
export interface Message {
  id: string;
  type: string;
  /** The publisher's or the provider's own id for the event. */
  eventId: string | null;
  /** Messages that share this key reach an endpoint one at a time, in order. */
  orderingKey: string | null;
  /** The version of its event type that the message was published in. */
  apiVersion: string | null;
  channels: string[] | null;
  tags: string[] | null;
  /** The message's number among its owner's messages, in the order of their commits. */
  sequence: number;
  createdAt: Date;
  occurredAt: Date | null;
  /** The time before which the message is not delivered, if the publisher set one. */
  deliverAt: Date | null;
  format: BodyFormat;
  contentType: string;
  /** The exact bytes that are sent. The body is null if it was not asked for, or has expired. */
  body: Buffer | null;
  /** Whether the body has been erased, by its retention or by expunging. */
  expired: boolean;
  /** The source that received the message. Only a message in a group has it. */
  source?: { id: string; uid: string | null };
  /** One line of the payload, in a list that was given `withPreview`. It is null once the payload has been erased. */
  preview?: string | null;
}

/** A message as `messages.get` and `messages.list` give it, with the state of its deliveries. */
export interface StoredMessage extends Message {
  /** The state is `pending` if any of the message's deliveries still is, and otherwise `failed` if any has failed. */
  state: MessageState;
  /** Whether a `pending` message has been tried at some endpoint, and will be tried there again. */
  retrying: boolean;
  /**
   * How many endpoints should have had it and have not: their delivery failed or was cancelled, or they were disabled
   * when it came. A message that is `delivered` may have some.
   */
  missed: number;
}

export const MessageListOptions = closed({
  ...HISTORY_FIELDS,
  state: Type.Optional(Type.Enum([...MESSAGE_STATES, "retrying"])),
  q: Type.Optional({ ...text(1024), description: "Plain text to find in payloads, tags and ids." } as TString),
  withPreview: Type.Optional(Type.Boolean()),
});
export type MessageListOptions = Static<typeof MessageListOptions>;
const checkListOptions = checker(MessageListOptions);

/** The stored messages. `owner` is the id or uid of an application, a source or a group. */
export interface Messages<Shown = Message> {
  /**
   * Gets a message by its id or its `eventId`, or rejects with `not_found`. The body is included unless `withContent`
   * is false.
   *
   * @example
   * const { state, body } = await hooks.messages.get("acme", "paid:1042");
   */
  get(owner: string, message: string, options?: { withContent?: boolean | undefined }): Promise<Shown>;
  /**
   * Lists an owner's messages, newest first. The options filter by `eventTypes`, `channel`, `tag`, `state`, `after`
   * (inclusive) and `before`, and by `q`, which is plain text to find in payloads, tags and ids. A page of large bodies or
   * of a search may be short, so rely on `done` to know the end.
   *
   * @example
   * const page = await hooks.messages.list("acme", { state: "failed", withContent: false });
   * const found = await hooks.messages.list("acme", { q: "cus_1042", eventTypes: ["invoice.*"] });
   */
  list(owner: string, options?: MessageListOptions): Promise<Page<Shown>>;
}

type Stored = Omit<MessageRecord, "key" | "state" | "expired" | "groupKey" | "source"> &
  Partial<Pick<MessageRecord, "expired" | "source">>;

/** Makes the public form of a stored message. Only the fields named here are ever shown. */
export function presentMessage(record: Stored, body = record.body): Message {
  return {
    id: record.id,
    type: record.type,
    eventId: record.eventId,
    orderingKey: record.inbound ? null : record.orderKey,
    apiVersion: record.apiVersion,
    channels: record.channels,
    tags: record.tags,
    sequence: record.sequence,
    createdAt: new Date(record.createdAt),
    occurredAt: dateOf(record.occurredAt),
    deliverAt: dateOf(record.deliverAt),
    format: record.format,
    contentType: contentTypeOf(record),
    body: body && wireBody(record, body),
    expired: record.expired ?? false,
    ...(record.source && { source: record.source }),
    ...(record.preview !== undefined && { preview: record.preview }),
  };
}

export function presentStored(record: MessageRecord): StoredMessage {
  return {
    ...presentMessage(record),
    state: record.state,
    retrying: record.retrying ?? false,
    missed: record.missed ?? 0,
  };
}

export function createMessages<Shown>(context: Context, present: (record: MessageRecord) => Shown): Messages<Shown> {
  const { store } = context;
  return {
    async get(owner, ref, { withContent = true } = {}) {
      const [record] = await withDetails(context, [await findMessage(context, owner, ref, withContent)]);
      return present(record as MessageRecord);
    },

    async list(owner, options = {}) {
      const checked = checkListOptions(options);
      const page = pageRequest(checked, "descending", "msg");
      const { kind, key } = await findOwner(context, owner);
      const search = textSearchOf(context.principal, checked.q);
      const found = await store.messages.list(
        { kind, key },
        { ...filterOf(checked), state: checked.state, search },
        page,
        checked.withContent ?? true,
      );
      const data = await withDetails(context, found.data, { withPreview: checked.withPreview, search });
      return mapPage({ ...found, data }, present);
    },
  };
}
