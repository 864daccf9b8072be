import { openCredentials } from "../domain/credentials.js";
import { LIBRARY } from "../domain/principal.js";
import { DAY } from "../domain/quantities.js";
import type { EndpointRecord, OwnerRecord } from "../domain/records.js";
import { checker } from "../domain/validation.js";
import { type Draft, revise } from "../endpoints/draft.js";
import { patchedHeaders } from "../endpoints/headers.js";
import { EndpointInput } from "../endpoints/inputs.js";
import { chooseSecret, generateSecret, rotated, shownSecret } from "../endpoints/secrets.js";
import { checkUidIsFree, type ScriptField, updateOf, withScript, writeOf } from "./endpoint-writes.js";
import type { CheckHost } from "./hosts.js";
import { digestOf, type Fields, merge, sorted, WITHHELD } from "./merge.js";
import {
  brokenScript,
  DELETED_AT_SVIX,
  decidePause,
  isPublicKey,
  missingCredentials,
  refuseHeader,
} from "./pause-reasons.js";
import { conflictRemarks, type Remark } from "./report.js";
import type { SvixEndpoint, SvixTransformation } from "./svix-api.js";
import type { Baseline, ImportTarget, Plan } from "./target.js";

/**
 * These settings make our requests and retries look like Svix's. They are set only at creation, so the operator can
 * change them.
 */
const AS_SVIX = { signatureScheme: "svix", clientErrors: "retry" } as const;
// Each header is merged as a field of its own. Its value is wrapped in a list, so that an empty value does not count as
// absent.
const HEADER = "header ";

const checkChanges = checker(EndpointInput);

function headerFields(headers: [string, string][]): Fields {
  return Object.fromEntries(headers.map(([name, value]) => [HEADER + name.toLowerCase(), [value]]));
}

/** Svix keeps `X-Team` and `x-team` as two headers, and sends either one. The later one in `headers` is imported. */
function repeatedHeaders({ headers }: SvixEndpoint): Remark[] {
  const last = new Map(Object.keys(headers).map((name) => [name.toLowerCase(), name]));
  return Object.entries(headers).flatMap(([name, value]): Remark[] => {
    const kept = last.get(name.toLowerCase()) as string;
    if (headers[kept] === value) return [];
    const [one, other] = [JSON.stringify(name), JSON.stringify(kept)];
    const problem = `Svix has the headers ${one} and ${other}, and sends either. The value of ${other} is imported.`;
    return [{ level: "note", code: "repeated_header", problem, remedy: "Remove the outdated one at Svix." }];
  });
}

function scriptField(given: SvixTransformation | null | undefined): ScriptField | null {
  return given?.code ? [given.code, !!given.enabled, Object.entries(given.variables ?? {}).sort()] : null;
}

/** Lists the endpoint's fields at Svix, under their names in `EndpointChanges`. */
function fieldsAtSvix(endpoint: SvixEndpoint, ourKey: unknown): Fields {
  const { uid, description, metadata, disabled, version, key } = endpoint;
  return {
    ...{ uid, description, metadata, disabled, version: version ?? 1 },
    url: endpoint.url.trim(),
    eventTypes: sorted(endpoint.eventTypes ?? endpoint.filterTypes),
    channels: sorted(endpoint.channels),
    throttleRate: endpoint.throttleRate ?? endpoint.rateLimit,
    transformation: endpoint.transformation ? scriptField(endpoint.transformation) : WITHHELD,
    secret: isPublicKey(key) && key !== ourKey ? WITHHELD : key,
    ...headerFields(Object.entries(endpoint.headers).filter(([name, value]) => !refuseHeader(name, value))),
    ...Object.fromEntries(endpoint.sensitive.map((name) => [HEADER + name.toLowerCase(), WITHHELD])),
  };
}

function fieldsHere({ fields, credentials }: Draft): Fields {
  const { description, metadata, version, eventTypes, channels } = fields.settings;
  return {
    ...{ uid: fields.uid, description, metadata, disabled: fields.disabledReason !== null, version },
    url: credentials.urlWithLogin ?? fields.url,
    eventTypes: sorted(eventTypes),
    channels: sorted(channels),
    throttleRate: fields.throttleRate,
    transformation: scriptField(credentials.transformation),
    secret: shownSecret(credentials.secret),
    ...headerFields(Object.entries(credentials.headers)),
  };
}

/** Applies the fields taken from Svix to the endpoint, through the same checks as a call to the API. */
function withTaken(target: ImportTarget, current: Draft | undefined, taken: Fields, endpoint: SvixEndpoint): Draft {
  const spelling = new Map(Object.keys(endpoint.headers).map((name) => [name.toLowerCase(), name]));
  const { secret, ...others } = taken as Fields & { secret?: string };
  const plain = Object.entries(others).filter(([name]) => !name.startsWith(HEADER));
  const headerChanges = Object.entries(others).flatMap(([field, value]) => {
    const name = field.slice(HEADER.length);
    return field.startsWith(HEADER) ? [[spelling.get(name) ?? name, (value as string[] | null)?.[0] ?? null]] : [];
  });
  const headers = patchedHeaders(current?.credentials.headers ?? {}, Object.fromEntries(headerChanges));
  const changes = { ...Object.fromEntries(plain), headers };
  const { policy, kinds, network } = target;
  const rules = { kind: "app", policy, kinds, network, ...AS_SVIX } as const;
  if (!current) {
    // Svix withholds a private key, so the endpoint gets a new Ed25519 key, whose public half the customer can be
    // given.
    const first = isPublicKey(endpoint.key)
      ? generateSecret({ signatureScheme: "standard-ed25519", customScheme: null })
      : endpoint.key;
    return revise(undefined, checkChanges({ ...changes, ...AS_SVIX, secret: first }), rules, LIBRARY);
  }
  const { fields, credentials } = revise(current, checkChanges(changes), rules, LIBRARY);
  if (secret === undefined) return { fields, credentials };
  // Svix has rotated the secret. The old one keeps signing for a day, since the customer may not have the new one yet.
  const next = chooseSecret(fields.settings, "secret", secret ?? "");
  return { fields, credentials: rotated(credentials, next, DAY, target.clock.now()) };
}

/** Plans the creation or update of one endpoint. `owner` is undefined only in a dry run, which has not created it. */
export async function planEndpoint(
  target: ImportTarget & { checkHost: CheckHost },
  owner: OwnerRecord | undefined,
  endpoint: SvixEndpoint,
  local: EndpointRecord | undefined,
  baseline: Baseline,
): Promise<Plan> {
  const { vault } = target;
  const current = local && { fields: local, credentials: openCredentials(vault, local) };
  const ours = current ? fieldsHere(current) : {};
  const { taken, conflicts, digests } = merge(baseline.digests, ours, fieldsAtSvix(endpoint, ours.secret));
  const { transformation, ...plain } = taken;
  const revised = withTaken(target, current, plain, endpoint);
  const draft =
    "transformation" in taken ? withScript(revised, transformation as ScriptField | null, target.clock.now()) : revised;
  // A generated key is not the operator's choice, so it joins the baseline, and a secret that Svix shows later may
  // replace it.
  if (!local) digests.secret = digestOf(shownSecret(draft.credentials.secret)) as string;
  await checkUidIsFree(target, owner, taken.uid);
  const aboutHost = taken.url ? await target.checkHost(draft.fields.url) : [];

  const { paused, remembered, remarks } = decidePause(
    [...missingCredentials(endpoint, draft), ...(await brokenScript(target, draft))],
    draft.fields.paused,
    baseline,
  );
  draft.fields.paused = paused;
  const write = owner ? writeOf(target, owner, endpoint, local, draft, taken) : null;
  return {
    write,
    baseline: { digests, ...remembered },
    remarks: [...remarks, ...conflictRemarks(conflicts), ...repeatedHeaders(endpoint), ...aboutHost],
  };
}

/**
 * Pauses an endpoint that was deleted at Svix. An import deletes nothing, but a customer who removed an endpoint must
 * not be sent to again.
 */
export async function planDeletedEndpoint(
  target: ImportTarget,
  owner: OwnerRecord,
  local: EndpointRecord,
  baseline: Baseline,
): Promise<Plan> {
  const { paused, remembered, remarks } = decidePause([DELETED_AT_SVIX], local.paused, baseline);
  const draft = { fields: { ...local, paused }, credentials: openCredentials(target.vault, local) };
  const write = paused === local.paused ? null : updateOf(target, owner.id, local, draft);
  return { write, baseline: { ...baseline, ...remembered }, remarks };
}
