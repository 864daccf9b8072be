import { type AddressPolicy, refuseUrl } from "../destinations/address-guard.js";
import { isTransportHeader } from "../destinations/http/reserved-headers.js";
import type { ServerLimits } from "../domain/attempts/limits.js";
import { parseRequestTimeout, parseRetrySchedule } from "../domain/attempts/retrying.js";
import type { Credentials } from "../domain/credentials.js";
import { HookwrightError, invalid } from "../domain/errors.js";
import { isCustomer, type Principal } from "../domain/principal.js";
import type { EndpointFields, EndpointSettings, OwnerKind } from "../domain/records.js";
import { MATCHES_NO_TYPE, typesMatching } from "../domain/reporting/operational-events.js";
import { parsing } from "../domain/validation.js";
import { type NamedScheme, schemeFor } from "../signatures/schemes/by-name.js";
import { beforeMove, signedBy } from "./authorship.js";
import { filterText } from "./filter-input.js";
import { checkHeaders } from "./headers.js";
import type { EndpointChanges } from "./inputs.js";
import { attributed, clearedToOperators } from "./limiting.js";
import { kindAfter, newPollerToken, requireUrl } from "./poller.js";
import { chooseSecret, generateSecret, suits } from "./secrets.js";

/** An endpoint with its credentials in the clear, while it is being made or changed. */
export interface Draft {
  fields: Omit<EndpointFields, "sealed">;
  credentials: Credentials;
}

/** The uid of a source's built-in endpoint. */
export const HANDLERS = "handlers";

export interface EndpointRules {
  kind: OwnerKind;
  policy: AddressPolicy;
  signatureScheme: NamedScheme;
  /** What a customer is held to where the operator has set no limit. Without it, a customer can change nothing. */
  customerLimits?: ServerLimits;
}

/** Absent keeps the current value, and null restores the default. */
function pick<T>(given: T | null | undefined, current: T | undefined, fallback: T): T {
  return (given === undefined ? current : given) ?? fallback;
}

function parseUrl(given: string, policy: AddressPolicy): { url: string; urlWithLogin: string | null } {
  const text = given.trim();
  // The parser would drop a line break in silence, and send to a URL that nobody wrote.
  if (/\p{Cc}/u.test(text) || !URL.canParse(text))
    throw invalid(["url"], "is not a URL such as https://example.com/webhooks");
  const url = new URL(text);
  const refusal = refuseUrl(url, policy);
  if (refusal) throw invalid(["url"], refusal, "address_refused");
  if (!url.username && !url.password) return { url: text, urlWithLogin: null };
  return { url: url.origin + url.pathname + url.search, urlWithLogin: text };
}

function reviseSettings(
  current: EndpointSettings | undefined,
  changes: EndpointChanges,
  rules: EndpointRules,
): EndpointSettings {
  const { retrySchedule, requestTimeout } = changes;
  const signatureScheme = pick(changes.signatureScheme, current?.signatureScheme, rules.signatureScheme);
  if (changes.customScheme && signatureScheme !== "custom")
    throw invalid(["customScheme"], 'needs signatureScheme "custom"');
  const scheduleMs = retrySchedule && parsing(["retrySchedule"], () => parseRetrySchedule(retrySchedule));
  const timeoutMs =
    typeof requestTimeout === "string"
      ? parsing(["requestTimeout"], () => parseRequestTimeout(requestTimeout))
      : requestTimeout;
  return {
    description: pick(changes.description, current?.description, ""),
    metadata: pick(changes.metadata, current?.metadata, {}),
    eventTypes: pick(changes.eventTypes, current?.eventTypes, null),
    channels: pick(changes.channels, current?.channels, null),
    filter: pick(changes.filter && filterText(changes.filter), current?.filter, null),
    transformed: current?.transformed ?? false,
    signatureScheme,
    customScheme: signatureScheme === "custom" ? pick(changes.customScheme, current?.customScheme, null) : null,
    retryScheduleMs: pick(scheduleMs, current?.retryScheduleMs, null),
    requestTimeoutMs: pick(timeoutMs, current?.requestTimeoutMs, null),
    clientErrors: pick(changes.clientErrors, current?.clientErrors, null),
    ordered: pick(changes.ordered, current?.ordered, false),
    onOrderFailure: pick(changes.onOrderFailure, current?.onOrderFailure, "block"),
    apiVersion: pick(changes.apiVersion, current?.apiVersion, null),
    catalogueStamp: current?.catalogueStamp ?? 0,
    version: pick(changes.version, current?.version, 1),
  };
}

function reviseSecrets(
  current: Credentials | undefined,
  given: string | null | undefined,
  settings: EndpointSettings,
): Pick<Credentials, "secret" | "previous"> {
  if (!current || typeof given === "string") return { secret: chooseSecret(settings, "secret", given), previous: [] };
  // After a change of scheme, the secret stays if the new scheme can sign with it.
  return {
    secret: suits(settings, current.secret) ? current.secret : generateSecret(settings),
    previous: current.previous.filter((old) => suits(settings, old.secret)),
  };
}

const ONLY_FOR_HTTP = ["url", "secret", "headers", "signatureScheme", "customScheme", "kind"] as const;

/** Refuses what would have no effect on this kind of endpoint. */
function checkKind(current: Draft | undefined, changes: EndpointChanges, { kind }: EndpointRules): void {
  if (kind === "app") {
    const odd = changes.eventTypes?.findIndex((pattern) => !/^[\w.-]*\*?$/.test(pattern)) ?? -1;
    if (odd >= 0)
      throw invalid(["eventTypes", String(odd)], "must be letters, digits, -, _ or ., and may end in *", "pattern");
    return;
  }
  if (kind === "ops") {
    // A misspelt type would otherwise be found out in the outage that it was meant to report.
    const unknown = changes.eventTypes?.findIndex((pattern) => typesMatching([pattern]).length === 0) ?? -1;
    if (unknown >= 0) throw invalid(["eventTypes", String(unknown)], MATCHES_NO_TYPE);
  }
  const these = kind === "ops" ? "operational endpoints" : "a source's endpoints";
  if (changes.clientErrors) throw invalid(["clientErrors"], `is not for ${these}, which retry every failure`);
  if (changes.channels) throw invalid(["channels"], `is not for ${these}, whose messages have none`);
  if (changes.apiVersion) throw invalid(["apiVersion"], "is only for an application's endpoints");
  if (current?.fields.kind !== "handler") {
    if (changes.uid === HANDLERS) throw invalid(["uid"], "is kept for the handlers' endpoint");
    return;
  }
  const given = changes.uid === undefined ? ONLY_FOR_HTTP.find((name) => changes[name]) : "uid";
  if (given) throw invalid([given], "cannot be set on the handlers' endpoint");
  if (changes.disabled)
    throw invalid(["disabled"], "cannot be set on the handlers' endpoint. Pause it, and its events wait");
  if (changes.eventTypes === null) throw invalid(["eventTypes"], "must be a list on the handlers' endpoint");
}

/** The built-in endpoint, before any pattern is stored. */
export function handlersDraft(rules: EndpointRules): Draft {
  const { fields, credentials } = revise(
    undefined,
    { url: "https://handlers.invalid", description: "Handlers in process" },
    rules,
  );
  return {
    credentials,
    fields: { ...fields, kind: "handler", uid: HANDLERS, url: "", settings: { ...fields.settings, eventTypes: [] } },
  };
}

function applied(current: Draft | undefined, changes: EndpointChanges, rules: EndpointRules): Draft {
  checkKind(current, changes, rules);
  const [fields, credentials] = [current?.fields, current?.credentials];
  const kind = kindAfter(fields?.kind, changes);
  if (!current) requireUrl(kind, changes);
  const { url, urlWithLogin } =
    changes.url === undefined
      ? { url: fields?.url ?? "", urlWithLogin: credentials?.urlWithLogin ?? null }
      : parseUrl(changes.url, rules.policy);
  if (fields?.kind !== "handler" && changes.eventTypes?.length === 0)
    throw invalid(["eventTypes"], "must not be empty. Null means every type", "minItems");
  const settings = reviseSettings(fields?.settings, changes, rules);
  const { headerNames } = parsing(["customScheme"], () => schemeFor(settings.signatureScheme, settings.customScheme));
  const taken = headerNames.find(isTransportHeader);
  if (taken) throw invalid(["customScheme"], `cannot use the header ${taken}, which Hookwright sets`);
  const headers = pick(changes.headers, credentials?.headers, {});
  checkHeaders(headers, headerNames);
  const disabled = pick(changes.disabled, !!fields?.disabledReason, false);
  const secrets =
    kind === "poller"
      ? (credentials ?? { secret: newPollerToken(), previous: [] })
      : reviseSecrets(credentials, changes.secret, settings);

  return {
    fields: {
      kind,
      url,
      settings,
      uid: pick(changes.uid, fields?.uid, null),
      disabledReason: disabled ? (fields?.disabledReason ?? "manual") : null,
      paused: pick(changes.paused, fields?.paused, false),
      guarantee: pick(changes.guarantee, fields?.guarantee, "at-least-once"),
      throttleRate: pick(changes.throttleRate, fields?.throttleRate, null),
      maxInFlight: pick(changes.maxInFlight, fields?.maxInFlight, null),
    },
    credentials: { ...credentials, ...secrets, headers, urlWithLogin },
  };
}

/** Gives the limits that the caller is held to, or undefined for the operator. */
export function customerLimitsFor(by: Principal | undefined, rules: EndpointRules): ServerLimits | undefined {
  if (!isCustomer(by)) return undefined;
  if (!rules.customerLimits) throw new HookwrightError("forbidden", "A portal token cannot change these endpoints.");
  return rules.customerLimits;
}

/** Applies changes to an endpoint, or to nothing to make one, and checks the whole that results. */
export function revise(
  current: Draft | undefined,
  given: EndpointChanges,
  rules: EndpointRules,
  by?: Principal,
): Draft {
  const limits = customerLimitsFor(by, rules);
  const byCustomer = limits !== undefined;
  const changes = byCustomer ? clearedToOperators(current?.fields, given) : given;
  const before = current && byCustomer ? beforeMove(current, changes.url) : current;
  const after = applied(before, changes, rules);
  return {
    fields: attributed(current?.fields, after.fields, changes, limits),
    credentials: signedBy(byCustomer, before, after),
  };
}
