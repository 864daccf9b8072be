import { type LimitName, namesSet, operatorLimitsOf } from "../domain/attempts/limits.js";
import type { ClientErrors } from "../domain/attempts/retrying.js";
import { openCredentials } from "../domain/credentials.js";
import { RawJson } from "../domain/json/json-text.js";
import { formatDuration } from "../domain/quantities.js";
import type { DisabledReason, EndpointKind, EndpointRecord, Guarantee } from "../domain/records.js";
import { dateOf } from "../domain/records.js";
import type { Vault } from "../domain/vault.js";
import type { SchemeName } from "../signatures/schemes/by-name.js";
import type { CustomScheme } from "../signatures/schemes/custom.js";

/** Where messages go. Null means no restriction, or the server's default. */
export interface Endpoint {
  id: string;
  uid: string | null;
  kind: EndpointKind;
  url: string;
  description: string;
  metadata: Record<string, string>;
  eventTypes: string[] | null;
  channels: string[] | null;
  /** Its `text` is the JSON that was given. */
  filter: RawJson | null;
  disabled: boolean;
  disabledReason: DisabledReason | null;
  /** When its current run of failures began. */
  failingSince: Date | null;
  paused: boolean;
  throttleRate: number | null;
  maxInFlight: number | null;
  guarantee: Guarantee;
  signatureScheme: SchemeName;
  customScheme: CustomScheme | null;
  retrySchedule: string[] | null;
  requestTimeout: string | null;
  clientErrors: ClientErrors | null;
  ordered: boolean;
  onOrderFailure: "block" | "continue";
  /** The date that chooses its version of each type. Null means the newest when it was made. */
  apiVersion: string | null;
  version: number;
  /** The limits that you have set, which a customer cannot lift in the portal. */
  operatorLimits: LimitName[];
  createdAt: Date;
  updatedAt: Date;
}

export function presentEndpoint(record: EndpointRecord, vault: Vault): Endpoint {
  const {
    retryScheduleMs,
    requestTimeoutMs,
    filter,
    transformed: _,
    catalogueStamp: _stamp,
    operatorValues: _values,
    ...settings
  } = record.settings;
  // A deleted endpoint, which a message's history still shows, has nothing sealed.
  const urlWithLogin = record.sealed === "" ? null : openCredentials(vault, record).urlWithLogin;
  return {
    id: record.id,
    uid: record.uid,
    kind: record.kind,
    url: urlWithLogin ?? record.url,
    ...settings,
    filter: filter ? new RawJson(filter) : null,
    disabled: record.disabledReason !== null,
    disabledReason: record.disabledReason,
    failingSince: dateOf(record.failingSince),
    paused: record.paused,
    throttleRate: record.throttleRate,
    maxInFlight: record.maxInFlight,
    guarantee: record.guarantee,
    retrySchedule: retryScheduleMs?.map(formatDuration) ?? null,
    requestTimeout: requestTimeoutMs === null ? null : formatDuration(requestTimeoutMs),
    operatorLimits: namesSet(operatorLimitsOf(record)),
    createdAt: new Date(record.createdAt),
    updatedAt: new Date(record.updatedAt),
  };
}
