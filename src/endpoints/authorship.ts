import { isDeepStrictEqual } from "node:util";
import { type Credentials, type CustomerParts, NO_CUSTOMER_PARTS, operatorHeaderNames } from "../domain/credentials.js";
import type { Draft } from "./draft.js";

// These functions record whether the operator or a customer wrote each value, because that decides where the value may
// be sent. A value that a change leaves as it was keeps its author.

type Values = Record<string, string>;

export const originOf = (url: string): string => (URL.canParse(url) ? new URL(url).origin : "");
const lowerCased = (headers: Values): Values =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));

/** Any member of a `config` may name the server, so any change to one counts as a move. */
export const configMoved = (before: Draft, after: Draft): boolean =>
  !isDeepStrictEqual(before.credentials.config, after.credentials.config);

function customersNames(before: Values, after: Values, were: string[], byCustomer: boolean): string[] {
  return Object.keys(after).filter((name) => (after[name] === before[name] ? were.includes(name) : byCustomer));
}

/** Removes the operator's secret headers, OAuth and mutual TLS, if a customer is moving the endpoint to another origin. */
export function beforeMove(current: Draft, url: string | undefined): Draft {
  const { fields, credentials } = current;
  if (url === undefined || originOf(url.trim()) === originOf(fields.url)) return current;
  const left = operatorHeaderNames(credentials);
  const headers = Object.fromEntries(Object.entries(credentials.headers).filter(([name]) => !left.includes(name)));
  const theirs = <Part extends { byCustomer: boolean }>(part?: Part | null): Part | null =>
    part?.byCustomer ? part : null;
  const [identity, ca] = [theirs(credentials.mtls?.identity), theirs(credentials.mtls?.ca)];
  return {
    fields,
    credentials: {
      ...credentials,
      headers,
      ...(!theirs(credentials.oauth) && { oauth: undefined, tokens: undefined }),
      mtls: identity || ca ? { identity, ca } : undefined,
    },
  };
}

/** Gives the credentials of `after`, with a record of which parts are the customer's. */
export function withAuthors(byCustomer: boolean, before: Draft | undefined, after: Draft): Credentials {
  const was = before?.credentials.customer ?? NO_CUSTOMER_PARTS;
  const [old, next] = [before?.credentials.transformation, after.credentials.transformation];
  const rewritten = (old?.code ?? null) !== (next?.code ?? null);
  const reconfigured = JSON.stringify(old?.variables ?? {}) !== JSON.stringify(next?.variables ?? {});
  const moved = originOf(before?.fields.url ?? "") !== originOf(after.fields.url);
  const headers = [lowerCased(before?.credentials.headers ?? {}), lowerCased(after.credentials.headers)] as const;
  const customer: CustomerParts = {
    headers: customersNames(...headers, was.headers, byCustomer),
    variables: customersNames(old?.variables ?? {}, next?.variables ?? {}, was.variables, byCustomer),
    url: before?.fields.url === after.fields.url ? was.url : byCustomer,
    script: byCustomer ? was.script || rewritten || reconfigured : was.script && !rewritten,
    origin: byCustomer
      ? was.origin || (!!before && (moved || configMoved(before, after)))
      : was.origin && !moved && !rewritten,
  };
  return { ...after.credentials, customer };
}
