import {
  type Acting,
  type AuditAction,
  type AuditRecord,
  endpointTarget,
  entryFor,
  ifChanged,
  type NamedEndpoint,
} from "../domain/audit.js";
import { changesBetween, initialValues, type Snapshot, secret, secretUrl } from "../domain/audit-changes.js";
import { FIELD_LIST, mapFields, shownValue } from "../domain/endpoint-fields/fields.js";
import { maskUrl } from "../domain/masking.js";
import type { Context } from "../engine/context.js";
import { isShownSecrets } from "../engine/secret-reads.js";
import { shownMtls } from "./authentication/mtls.js";
import { shownOauth } from "./authentication/oauth.js";
import type { Draft } from "./draft.js";
import { operatorLimitsOf } from "./limiting.js";
import { findOwner } from "./lookup.js";
import { valuesOf } from "./values.js";

type Ids = Pick<NamedEndpoint, "id" | "ownerId">;

const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
const MAX_EXACT_DIGITS = 15;

/** A long number is read as text, so that two filters which differ only in its last digits still differ. */
function parseFilter(text: string): unknown {
  const isLongNumber = (token: string): boolean => !token.startsWith('"') && token.length > MAX_EXACT_DIGITS;
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (isLongNumber(token) ? `"${token}"` : token)));
}

const DEFAULTS: Snapshot = {
  ...mapFields<Snapshot>(FIELD_LIST, ({ rules }) => rules.default),
  kind: "http",
  variables: {},
  transformationEnabled: false,
};

/** A field that is stored among the credentials counts as a secret, so a new one is hidden without being named here. */
function snapshotOf({ fields, credentials }: Draft, now: number): Snapshot {
  const values = valuesOf(fields, credentials);
  const { config, oauth, mtls, previous, transformation, urlWithLogin } = credentials;
  const stillSigning = previous.filter(({ expiresAt }) => expiresAt > now);
  return {
    kind: fields.kind,
    ...mapFields<Snapshot>(FIELD_LIST, (field, name) =>
      field.storedIn === "credentials" ? secret(values[name]) : shownValue(field, values[name]),
    ),
    url: secretUrl(urlWithLogin ?? fields.url),
    // The log outlives the endpoint, so it says only that this personal address has changed.
    contactEmail: secret(values.contactEmail),
    filter: values.filter && parseFilter(values.filter),
    secret: secret([credentials.secret, stillSigning]),
    config: config && secret(config, config.shown),
    oauth: oauth && secret(oauth, shownOauth(oauth, false)),
    mtls: mtls && secret(mtls, shownMtls(mtls)),
    disabledReason: fields.disabledReason,
    code: secret(transformation?.code),
    variables: secret(transformation?.variables ?? {}),
    transformationEnabled: transformation?.enabled ?? false,
  };
}

const limitsOf = ({ fields }: Draft): Snapshot => ({
  operatorLimits: secret(fields.settings.operatorValues, operatorLimitsOf(fields)),
});

export function creationEntry(context: Acting, ids: Ids, draft: Draft): AuditRecord {
  const changes = initialValues(snapshotOf(draft, context.clock.now()), DEFAULTS);
  return entryFor(context, "endpoint.create", endpointTarget({ ...draft.fields, ...ids }), changes);
}

/** Gives null if the two drafts are the same endpoint. */
export function changeEntry(
  context: Acting,
  { id, ownerId }: Ids,
  before: Draft,
  after: Draft,
  action: AuditAction = "endpoint.update",
): AuditRecord | null {
  const now = context.clock.now();
  const target = endpointTarget({ ...after.fields, id, ownerId });
  const entry = entryFor(context, action, target, changesBetween(snapshotOf(before, now), snapshotOf(after, now)));
  // The operator may set as a limit the very value that a customer has chosen, which changes no field.
  return ifChanged(entry) ?? ifChanged({ ...entry, changes: changesBetween(limitsOf(before), limitsOf(after)) });
}

export function deletionEntry(context: Acting, endpoint: NamedEndpoint): AuditRecord {
  const changes = changesBetween({ url: secretUrl(endpoint.url || null) }, { url: null });
  return entryFor(context, "endpoint.delete", endpointTarget(endpoint), changes);
}

/** Records that a secret was asked for. The caller waits for this, so no secret leaves without its entry. */
export function recordRead(context: Context, action: AuditAction, endpoint: NamedEndpoint): Promise<void> {
  return context.store.audit.record([entryFor(context, action, endpointTarget(endpoint))]);
}

const holdsSecret = ({ url }: { url: string }): boolean => maskUrl(url) !== url;

/** Records each URL of a reply that shows its principal a login or a token. */
export async function noteUrls(context: Context, shown: NamedEndpoint[]): Promise<void> {
  if (!isShownSecrets(context.principal, "ManageEndpoint")) return;
  await context.secretReads.note(context, "endpoint.url.read", shown.filter(holdsSecret).map(endpointTarget));
}

/** Does what `noteUrls` does for a caller that has only the owner's id or uid, which is looked up only if it is needed. */
export async function noteUrlsOf(
  context: Context,
  owner: string,
  shown: Omit<NamedEndpoint, "ownerId">[],
): Promise<void> {
  if (!isShownSecrets(context.principal, "ManageEndpoint") || !shown.some(holdsSecret)) return;
  const { id: ownerId } = await findOwner(context, owner);
  await noteUrls(
    context,
    shown.map(({ id, uid, url }) => ({ id, uid, url, ownerId })),
  );
}
