import { isUtf8 } from "node:buffer";
import { inUtf8 } from "../domain/body-text.js";
import { type Credentials, customerVariables, NO_CUSTOMER_PARTS } from "../domain/credentials.js";
import { contentTypeOf, wireBody } from "../domain/envelope.js";
import { membersOf } from "../domain/json/json-text.js";
import { maskUrl } from "../domain/masking.js";
import type { MessageContent } from "../domain/records.js";
import type { TransformJob } from "./jobs.js";

// Svix gives a source's scripts this as the event type.
const INBOUND_TYPE = "svix.in";

/** What is to be sent. */
export interface Payload {
  body: Buffer;
  contentType: string;
  /** Where and how a transformation wants it sent. */
  request?: {
    /** It is the endpoint's, unless the script has changed it. Only then may it hold a user name and password. */
    url: string;
    method: "POST" | "PUT";
    /** The names are in lower case. These replace the endpoint's own headers of the same names. */
    headers: Record<string, string>;
  };
}

export function storedPayload(message: MessageContent): Payload {
  return { body: wireBody(message, message.body), contentType: contentTypeOf(message) };
}

export interface Script {
  code: string;
  variables: Record<string, string>;
  /** Whether the script is given the URL with its tokens masked. */
  masksUrl: boolean;
  /**
   * Whether the script was written for another origin than the endpoint now has, so that the credentials it sets must
   * not be sent.
   */
  displaced: boolean;
}

/**
 * Gives an endpoint's script, with what it may read. A script that a customer has changed reads none of the operator's
 * credentials.
 */
export function scriptFor(credentials: Credentials, forCustomer = false): Script | null {
  const { transformation, customer = NO_CUSTOMER_PARTS } = credentials;
  if (!transformation?.code) return null;
  const restricted = forCustomer || customer.script || customer.origin;
  return {
    code: transformation.code,
    variables: restricted ? customerVariables(credentials) : transformation.variables,
    masksUrl: restricted && !customer.url,
    displaced: customer.origin && !customer.script,
  };
}

function paramsOf({ inbound, params, contentType, extra }: MessageContent): string {
  if (inbound) return `{"headers":${inbound.headers ?? "{}"}${extra ? `,"query":${JSON.stringify(extra)}` : ""}}`;
  if (contentType === null || (params && membersOf(params).has("headers"))) return params ?? "{}";
  const headers = `"headers":${JSON.stringify({ "content-type": contentType })}`;
  return params ? `{${headers},${params.slice(1)}` : `{${headers}}`;
}

/** Makes the job that calls a transformation's `handler`, with its argument in Svix's form. */
export function transformJob(
  { code, variables, masksUrl }: Script,
  message: MessageContent,
  payload: Payload,
  url: string,
): TransformJob {
  const { type, inbound, format } = message;
  const body = inUtf8(payload.body, inbound && payload.contentType);
  return {
    kind: "transform",
    code,
    fields: {
      method: "POST",
      url: masksUrl ? maskUrl(url) : url,
      headers: {},
      eventType: inbound ? INBOUND_TYPE : type,
      ...(inbound && { providerEventType: type }),
      env: variables,
    },
    body: body.toString(),
    form: format !== "raw" ? "json" : isUtf8(body) ? "unknown" : "text",
    params: paramsOf(message),
    withRawPayload: format === "raw" && !inbound,
  };
}
