// These hooks take out of a reply what its schema cannot mark. They are hooks, so they hold however a handler replies.

import type { FastifyRequest, onSendAsyncHookHandler, preSerializationAsyncHookHandler } from "fastify";
import { type CredentialsOf, credentialsIn } from "../access/echoes.js";
import { ifFound } from "../domain/errors.js";
import { hasScope, isCustomer, type Principal } from "../domain/principal.js";
import type { Hookwright } from "../hookwright.js";
import { ownerKindIn } from "./api.js";
import type { PortalRule } from "./portal/rule.js";

/** Changes a reply, or each item of a page, for a principal who lacks `payloads` or `secrets`. */
export type Redactor<Item = unknown> = (
  item: Item,
  principal: Principal,
  credentialsOf: CredentialsOf,
) => Promise<object>;

const ownerOf = ({ params }: FastifyRequest): string | undefined => (params as { owner_id?: string }).owner_id;

/** Makes the hook that applies a customer's view, and then the route's redactor. */
export function viewing(view: PortalRule["view"], redact: Redactor | undefined): preSerializationAsyncHookHandler {
  return async (request, reply, body) => {
    const { principal } = request;
    if (!principal || reply.statusCode >= 300) return body;
    const { session } = principal;
    const redacts = redact && !(hasScope(principal, "payloads") && hasScope(principal, "secrets"));
    if (!(view && session) && !redacts) return body;
    const credentialsOf = credentialsIn(request.owned.endpoints, ownerOf(request) ?? "");
    const show = async (whole: unknown): Promise<unknown> => {
      const item = view && session ? await view(whole, session, credentialsOf) : whole;
      return redacts ? redact(item, principal, credentialsOf) : item;
    };
    const page = body as { data?: unknown };
    return Array.isArray(page.data) ? { ...page, data: await Promise.all(page.data.map(show)) } : show(body);
  };
}

const NAMED_SOURCES = /(?<="source":\{"id":")src_\w+/g;

/** Some providers repeat the ingest URL in a payload, as GitHub does in its ping. This hook hides it from who may not know it. */
export function hidingIngestToken({ sources }: Hookwright): onSendAsyncHookHandler {
  return async (request, reply, text) => {
    const [{ principal }, owner] = [request, ownerOf(request)];
    if (!principal || owner === undefined || reply.statusCode >= 300 || typeof text !== "string") return text;
    if (!isCustomer(principal) && hasScope(principal, "secrets")) return text;
    // A group's reply names the source of each message and attempt in it.
    const inGroup = ownerKindIn(request.routeOptions.config.url) === "grp";
    const refs = inGroup ? [...new Set(text.match(NAMED_SOURCES))] : [owner];
    const found = await Promise.all(refs.map((ref) => ifFound(sources.get(ref))));
    return found.reduce((shown, source) => (source ? shown.replaceAll(source.ingestToken, "hidden") : shown), text);
  };
}
