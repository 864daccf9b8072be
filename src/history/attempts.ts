import { type Static, Type } from "typebox";
import { type AttemptError, succeeded } from "../domain/attempts/attempt.js";
import { ifFound, notFound } from "../domain/errors.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { closed, Name } from "../domain/schemas.js";
import { checker, checkRef } from "../domain/validation.js";
import { findEndpoint, findMessage } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import type { AttemptFilter, AttemptRecord } from "../store/shared/history/attempts.js";
import { filterOf, HISTORY_FIELDS } from "./filters.js";
import { type Message, presentMessage } from "./messages.js";
import { type AttemptRequest, describeRequest } from "./request.js";

/** One try of a delivery. */
export interface Attempt {
  id: string;
  endpointId: string;
  /** Without its content. */
  message: Message;
  url: string;
  trigger: "scheduled" | "manual";
  startedAt: Date;
  durationMs: number;
  payloadBytes: number;
  succeeded: boolean;
  /** 0 if nothing answered. */
  statusCode: number;
  /** The first 16 KiB of the response's body, as text. */
  response: string;
  expunged: boolean;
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

/** Lists are newest first, and their `before` and `after` are about when the attempt began. */
export interface Attempts {
  listByEndpoint(owner: string, endpoint: string, options?: AttemptListOptions): Promise<Page<Attempt>>;
  listByMessage(
    owner: string,
    message: string,
    options?: AttemptListOptions & { endpoint?: string | undefined },
  ): Promise<Page<Attempt>>;
  /** `request` is null for a handler, and once the endpoint has been deleted. */
  get(owner: string, message: string, attempt: string): Promise<Attempt & { request: AttemptRequest | null }>;
  /** Removes the stored response, for when an endpoint has answered with something sensitive. */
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
  async function list(scope: AttemptFilter, options: AttemptListOptions): Promise<Page<Attempt>> {
    const filter = {
      ...filterOf(options),
      succeeded: options.succeeded,
      statusCodeClass: options.statusCodeClass,
      ...scope,
    };
    const page = pageRequest(options, "descending", "atmpt");
    return mapPage(await store.attempts.list(filter, page, options.withContent ?? true), presentAttempt);
  }

  return {
    async listByEndpoint(owner, endpoint, options = {}) {
      return list({ endpointKey: (await findEndpoint(context, owner, endpoint)).key }, checkByEndpoint(options));
    },

    async listByMessage(owner, message, options = {}) {
      const { endpoint, ...checked } = checkByMessage(options);
      const endpointKey = endpoint === undefined ? undefined : (await findEndpoint(context, owner, endpoint)).key;
      return list({ messageKey: (await findMessage(context, owner, message)).key, endpointKey }, checked);
    },

    async get(owner, message, id) {
      // A provider's headers and a publisher's trace are content.
      const record = await findMessage(context, owner, message, true);
      const [attempt] = (await list({ messageKey: record.key, id: checkRef("attempt", id) }, {})).data;
      if (!attempt) throw notFound("attempt", id);
      const endpoint = await ifFound(findEndpoint(context, owner, attempt.endpointId));
      const request = endpoint ? await describeRequest(context, endpoint, record, attempt.startedAt.getTime()) : null;
      return { ...attempt, request };
    },

    async expungeResponse(owner, message, id) {
      await store.attempts.expungeResponse((await findMessage(context, owner, message)).key, checkRef("attempt", id));
    },
  };
}
