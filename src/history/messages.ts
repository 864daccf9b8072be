import { type Static, Type } from "typebox";
import { contentTypeOf, wireBody } from "../domain/envelope.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { type BodyFormat, dateOf, MESSAGE_STATES, type MessageRecord, type MessageState } from "../domain/records.js";
import { closed } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import { findMessage, findOwner } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import { filterOf, HISTORY_FIELDS } from "./filters.js";

/** One stored event. */
export interface Message {
  id: string;
  type: string;
  eventId: string | null;
  orderingKey: string | null;
  /** The version that it was published in. */
  apiVersion: string | null;
  channels: string[] | null;
  tags: string[] | null;
  /** Counts its owner's messages in the order of their commits. */
  sequence: number;
  createdAt: Date;
  occurredAt: Date | null;
  deliverAt: Date | null;
  format: BodyFormat;
  contentType: string;
  /** The exact bytes that are sent. Null if they were not asked for, or have expired. */
  body: Buffer | null;
  expired: boolean;
}

/** A message as it is read back. */
export interface StoredMessage extends Message {
  /** Over all its endpoints: `pending` if any still is, and otherwise `failed` if any has. */
  state: MessageState;
}

export const MessageListOptions = closed({ ...HISTORY_FIELDS, state: Type.Optional(Type.Enum([...MESSAGE_STATES])) });
export type MessageListOptions = Static<typeof MessageListOptions>;
const checkListOptions = checker(MessageListOptions);

export interface Messages<Shown = Message> {
  /** `message` is an id or an `eventId`. */
  get(owner: string, message: string, options?: { withContent?: boolean | undefined }): Promise<Shown>;
  /** Newest first. */
  list(owner: string, options?: MessageListOptions): Promise<Page<Shown>>;
}

type Stored = Omit<MessageRecord, "key" | "state" | "expired"> & { expired?: boolean };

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
  };
}

export function presentStored(record: MessageRecord): StoredMessage {
  return { ...presentMessage(record), state: record.state };
}

export function createMessages<Shown>(context: Context, present: (record: MessageRecord) => Shown): Messages<Shown> {
  const { store } = context;
  return {
    get: async (owner, ref, { withContent = true } = {}) =>
      present(await findMessage(context, owner, ref, withContent)),

    async list(owner, options = {}) {
      const checked = checkListOptions(options);
      const page = pageRequest(checked, "descending", "msg");
      const found = await store.messages.list(
        (await findOwner(context, owner)).key,
        { ...filterOf(checked), state: checked.state },
        page,
        checked.withContent ?? true,
      );
      return mapPage(found, present);
    },
  };
}
