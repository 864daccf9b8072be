import type { Static } from "typebox";
import type { PortalSession } from "../../access/portal.js";
import { maskUrl, secretsInUrl } from "../../domain/masking.js";
import type { EndpointHeaders } from "../../endpoints/headers.js";
import type { EndpointTransformation } from "../../endpoints/transformations.js";
import type { EndpointOut } from "../wire/endpoint.js";
import { type CredentialsOf, echoMasker } from "./echoes.js";

// What is taken out of a reply to a portal token.

function shownUrl(url: string, { capabilities }: PortalSession): string {
  return capabilities.includes("ManageEndpoint") ? url : maskUrl(url);
}

/** Its metadata is the operator's notes on the customer. */
export function shownApplication(application: object): object {
  return { ...application, metadata: {} };
}

export function shownEndpoint(
  { operatorLimits, ...endpoint }: Static<typeof EndpointOut>,
  session: PortalSession,
): object {
  return { ...endpoint, url: shownUrl(endpoint.url, session), locked: operatorLimits };
}

export function shownHeaders(all: EndpointHeaders, { capabilities }: PortalSession): EndpointHeaders {
  if (capabilities.includes("ManageEndpoint")) return all;
  return { headers: {}, sensitive: [...Object.keys(all.headers), ...all.sensitive] };
}

/** The code goes too, since people write keys into it. */
export function shownTransformation(
  script: EndpointTransformation,
  { capabilities }: PortalSession,
): EndpointTransformation {
  return capabilities.includes("ManageTransformations") ? script : { ...script, code: null, variables: {} };
}

/** A provider's headers and query may hold what the source authenticates it by. */
export function shownMessage(message: object, { owner }: PortalSession): object {
  return owner.kind === "src" ? { ...message, headers: null, query: null } : message;
}

interface Attempt {
  endpointId: string;
  url: string;
  response: string;
  responseStatusCode: number;
  error: { code: string; message: string } | null;
  request?: object | null;
}

export async function shownAttempt(
  whole: Attempt,
  session: PortalSession,
  credentialsOf: CredentialsOf,
): Promise<Attempt> {
  const credentials = await credentialsOf(whole.endpointId);
  // A script may have put into the URL what is written in its code.
  const mayBeScripted = credentials === null || !!credentials.transformation?.code;
  const { capabilities } = session;
  const seesUrl =
    capabilities.includes("ManageEndpoint") && (!mayBeScripted || capabilities.includes("ManageTransformations"));
  const mask = echoMasker(session, seesUrl ? [] : secretsInUrl(whole.url), credentials);
  const { url, response, error, ...rest } = withoutInternals(whole, session);
  return {
    ...rest,
    url: seesUrl ? mask(url) : maskUrl(mask(url)),
    response: mask(response),
    error: error && { ...error, message: mask(error.message) },
  };
}

function withoutInternals(whole: Attempt, session: PortalSession): Attempt {
  // A forwarded request repeats the provider's headers.
  const attempt = whole.request && session.owner.kind === "src" ? { ...whole, request: null } : whole;
  const { url, error, response, responseStatusCode } = attempt;
  // A handler's error is from inside the operator's program. A script's may quote its variables.
  const hidden =
    url.startsWith("handler:") ||
    (error?.code === "script_error" && !session.capabilities.includes("ManageTransformations"));
  if (!hidden || !error) return attempt;
  const message = "The code that ran for this attempt failed. This link does not show why.";
  return {
    ...attempt,
    error: { code: error.code, message },
    response: response && responseStatusCode === 0 ? message : "",
  };
}
