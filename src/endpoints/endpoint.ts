import type { KindName } from "../destinations/kinds.js";
import { openCredentials } from "../domain/credentials.js";
import {
  FIELD_LIST,
  type LimitName,
  mapFields,
  type ShownFields,
  shownValue,
} from "../domain/endpoint-fields/fields.js";
import { type DisabledReason, dateOf, type EndpointRecord } from "../domain/records.js";
import type { Vault } from "../domain/vault.js";
import { operatorLimitsOf, tightenedLimitsOf } from "./limiting.js";
import { valuesOf } from "./values.js";

/** Where messages go. */
export interface Endpoint extends ShownFields {
  id: string;
  kind: KindName;
  /** The configuration of a kind that has one, without its secrets. */
  config?: Record<string, unknown>;
  /** The names of the secrets that its configuration has. */
  configSecrets?: string[];
  disabledReason: DisabledReason | null;
  /** When its current run of failures began. */
  failingSince: Date | null;
  /** The limits that you have set, which a customer cannot lift in the portal. */
  operatorLimits: LimitName[];
  /** Your own value of each of those limits that a customer has tightened. */
  tightenedFrom?: Partial<Pick<ShownFields, LimitName>>;
  createdAt: Date;
  updatedAt: Date;
}

export const SHOWN_FIELDS = FIELD_LIST.filter(([, { storedIn }]) => storedIn !== "credentials");

/** Nothing is copied from the record unless it is named, so a key that is added to what is stored stays hidden. */
export function presentEndpoint(record: EndpointRecord, vault: Vault): Endpoint {
  const values = valuesOf(record);
  const tightenedFrom = tightenedLimitsOf(record);
  // A deleted endpoint, which a message's history still shows, has no credentials.
  const { urlWithLogin, config } = record.sealed === "" ? {} : openCredentials(vault, record);
  return {
    id: record.id,
    kind: record.kind,
    ...mapFields<ShownFields>(SHOWN_FIELDS, (field, name) => shownValue(field, values[name])),
    url: urlWithLogin ?? record.url,
    ...(config && { config: config.shown, configSecrets: Object.keys(config.secrets) }),
    disabledReason: record.disabledReason,
    failingSince: dateOf(record.failingSince),
    operatorLimits: operatorLimitsOf(record),
    ...(tightenedFrom && { tightenedFrom }),
    createdAt: new Date(record.createdAt),
    updatedAt: new Date(record.updatedAt),
  };
}
