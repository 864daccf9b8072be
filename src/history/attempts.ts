import { type Static, Type } from "typebox";
import { type AttemptError, succeeded } from "../domain/attempts/attempt.js";
import { entryFor, ownedBy } from "../domain/audit.js";
import { initialValues } from "../domain/audit-changes.js";
import { ifFound, notFound } from "../domain/errors.js";
import { isId } from "../domain/ids.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { closed, Name } from "../domain/schemas.js";
import { checker, checkRef } from "../domain/validation.js";
import { noteUrlsOf } from "../endpoints/auditing.js";
import { findMessage, findOwner, findRecipient } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import type { AttemptFilter, AttemptRecord } from "../store/shared/history/attempts.js";
import { filterOf, HISTORY_FIELDS } from "./filters.js";
import { findLoggedEndpoint } from "./logged-endpoints.js";
import { type Message, presentMessage } from "./messages.js";
import { type AttemptRequest, describeRequest } from "./request.js";

/** One try of a delivery: a request to an endpoint, or a call of a handler. */
export interface Attempt {
  id: string;
  endpointId: string;
  /** Whether the endpoint has since been deleted. */
  endpointDeleted: boolean;
  /** The message that was sent, without its body. */
  message: Message;
  /** Where the attempt went, whatever the endpoint's URL is now. */
  url: string;
  /** Whether a transformation made the request. It is null for an attempt of release 0.1.0, or of a process that died. */
  transformed: boolean | null;
  /** The version that the data was sent in, if that is not the one that it was published in. */
  downgradedTo: string | null;
  /** The trigger is `manual` for an attempt that `resend`, `recover` or `bulkReplay` asked for. */
  trigger: "scheduled" | "manual";
  startedAt: Date;
  durationMs: number;
  payloadBytes: number;
  succeeded: boolean;
  /** The response's HTTP status, or 0 if nothing answered. */
  statusCode: number;
  /** The first 16 KiB of the response's body, as text. */
  response: string;
  /** Whether the response has been erased. */
  expunged: boolean;
  /** What went wrong apart from the status, such as a timeout or a handler's error. */
  error: AttemptError | null;
}

export const StatusCodeClass = Type.Integer({ enum: [0, 100, 200, 300, 400, 500] });

const FIELDS = {
  ...HISTORY_FIELDS,
  succeeded: Type.Optional(Type.Boolean()),
  statusCodeClass: Type.Optional(StatusCodeClass),
};
const AttemptListOptions = closed(FIELDS);
export type AttemptListOptions = Static<typeof AttemptListOptions>;

const checkByEndpoint = checker(AttemptListOptions);
const checkByMessage = checker(closed({ ...FIELDS, endpoint: Type.Optional(Name) }));

/**
 * The log of every try to deliver a message. `owner` is the id or uid of an application or a source, `endpoint` is an
 * id or a uid, and `message` is an id or an `eventId`. A call rejects with `not_found` if one of them does not exist.
 * A deleted endpoint is still found by its id.
 */
export interface Attempts {
  /**
   * Lists the attempts to one endpoint, newest first. The options `after` and `before` refer to when an attempt began,
   * and a `statusCodeClass` of 0 finds the attempts that nothing answered.
   *
   * @example
   * const { data } = await hooks.attempts.listByEndpoint("acme", "main", { succeeded: false });
   * for (const attempt of data) console.log(attempt.statusCode, attempt.error?.code);
   */
  listByEndpoint(owner: string, endpoint: string, options?: AttemptListOptions): Promise<Page<Attempt>>;
  /**
   * Lists the attempts of one message, newest first, to all its endpoints or only to `options.endpoint`.
   *
   * @example
   * const { data } = await hooks.attempts.listByMessage("acme", message.id, { endpoint: "main" });
   */
  listByMessage(
    owner: string,
    message: string,
    options?: AttemptListOptions & { endpoint?: string | undefined },
  ): Promise<Page<Attempt>>;
  /**
   * Gets one attempt by its id, with its request. Requests are not stored, so `request` is rebuilt from the endpoint's
   * present settings. It is null for a handler, and once the endpoint has been deleted.
   */
  get(owner: string, message: string, attempt: string): Promise<Attempt & { request: AttemptRequest | null }>;
  /** Erases an attempt's stored response, for when an endpoint has answered with something sensitive. */
  expungeResponse(owner: string, message: string, attempt: string): Promise<void>;
}

function presentAttempt({ manual, response, ...record }: AttemptRecord): Attempt {
  return {
    ...record,
    message: presentMessage(record.message),
    trigger: manual ? "manual" : "scheduled",
    startedAt: new Date(record.startedAt),
    succeeded: succeeded(record),
    response: response ? new TextDecoder().decode(response) : "",
  };
}

export function createAttempts(context: Context): Attempts {
  const { store } = context;
  async function list(owner: string, scope: AttemptFilter, options: AttemptListOptions): Promise<Page<Attempt>> {
    const filter = {
      ...filterOf(options),
      succeeded: options.succeeded,
      statusCodeClass: options.statusCodeClass,
      ...scope,
    };
    const page = pageRequest(options, "descending", "atmpt");
    const found = await store.attempts.list(filter, page, options.withContent ?? true);
    // The entry names the endpoint by its id, because a script may have put a part of the payload into an attempt's URL.
    await noteUrlsOf(
      context,
      owner,
      found.data.map(({ endpointId, url }) => ({ id: endpointId, uid: endpointId, url })),
    );
    return mapPage(found, presentAttempt);
  }

  return {
    async listByEndpoint(owner, endpoint, options = {}) {
      const { key: endpointKey, ownerId, owner: keys } = await findLoggedEndpoint(context, owner, endpoint);
      return list(owner, { endpointKey, owner: isId("grp", ownerId) ? keys : undefined }, checkByEndpoint(options));
    },

    async listByMessage(owner, message, options = {}) {
      const { endpoint, ...checked } = checkByMessage(options);
      const record = await findMessage(context, owner, message);
      const endpointKey =
        endpoint === undefined ? undefined : (await findLoggedEndpoint(context, owner, endpoint, record)).key;
      return list(owner, { messageKey: record.key, endpointKey }, checked);
    },

    async get(owner, message, id) {
      // The message is read with its content, which includes the provider's headers and the publisher's trace.
      const record = await findMessage(context, owner, message, true);
      const [attempt] = (await list(owner, { messageKey: record.key, id: checkRef("attempt", id) }, {})).data;
      if (!attempt) throw notFound("attempt", id);
      const endpoint = await ifFound(findRecipient(context, owner, attempt.endpointId, record));
      const request = endpoint ? await describeRequest(context, endpoint, record, attempt) : null;
      return { ...attempt, request };
    },

    async expungeResponse(owner, message, id) {
      const { id: ownerId } = await findOwner(context, owner);
      const { key, id: messageId } = await findMessage(context, ownerId, message);
      const target = { kind: "attempt", id: checkRef("attempt", id), name: null, ...ownedBy(ownerId) };
      const entry = entryFor(context, "attempt.expunge", target, initialValues({ message: messageId }));
      await store.attempts.expungeResponse(key, id, entry);
    },
  };
}
