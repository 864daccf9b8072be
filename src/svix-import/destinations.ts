import { hash } from "node:crypto";
import { refuseUrl } from "../destinations/address-guard.js";
import { externalIdOf } from "../destinations/aws/roles.js";
import { type Config, wholeConfig } from "../destinations/config.js";
import { openCredentials } from "../domain/credentials.js";
import { invalid } from "../domain/errors.js";
import { firstIdAt } from "../domain/ids.js";
import { LIBRARY } from "../domain/principal.js";
import { type EndpointRecord, modeOf, type OwnerRecord } from "../domain/records.js";
import { instantOf } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import type { ImportedConfig } from "../endpoints/configuring.js";
import { type Draft, revise } from "../endpoints/draft.js";
import { EndpointInput } from "../endpoints/inputs.js";
import { DESTINATION_TYPES, type DestinationType, takesRole } from "../endpoints/svix-destinations.js";
import { fromBatchForm, toBatchForm } from "../scripts/batch-form.js";
import { checkUidIsFree, withScript, writeOf } from "./endpoint-writes.js";
import type { CheckHost } from "./hosts.js";
import { digestOf, type Fields, merge, sorted, WITHHELD } from "./merge.js";
import { brokenScript, decidePause, type PauseReason } from "./pause-reasons.js";
import { conflictRemarks, type Remark } from "./report.js";
import type { SvixDestination, SvixTransformation } from "./svix-api.js";
import type { Baseline, ImportTarget, Plan } from "./target.js";

// A poller is left out, because its reader would need a new token and a new place to start from anyway.
const IMPORTED_TYPES = DESTINATION_TYPES.filter((type) => modeOf(type) === "pushed");
export const IMPORTED_KINDS = IMPORTED_TYPES.map(({ kind }) => kind);

/** Svix's default scripts send `{ payload, eventType }`, so that is what the consumers of a queue expect. */
const DEFAULT_SCRIPT = "function handler({ events }) {\n  return { payloads: events };\n}";
/** These stand in for missing credentials while the rest of a config is checked. They are never stored. */
const STAND_INS: Config = {
  accessKeyId: "A".repeat(20),
  secretAccessKey: "a".repeat(40),
  uri: "amqps://a:a@a.invalid",
};
const CONFIG = "config.";
const HASHED_DIGITS = 19;

const checkChanges = checker(EndpointInput);

/** A destination of a type that we have. */
export interface Importable {
  /** The id of its endpoint here. */
  id: string;
  app: string;
  type: DestinationType;
  atSvix: SvixDestination;
  /** Its transformation, or undefined if Svix does not show it. */
  script?: SvixTransformation | undefined;
}

/** A destination's id is not an endpoint's, so it gets one that is the same in every run, and sorts by its time. */
function endpointIdOf(app: string, { id, createdAt }: SvixDestination): string {
  const time = firstIdAt("ep", instantOf<never>("createdAt", createdAt));
  return time + hash("sha256", `${app} ${id}`).slice(0, HASHED_DIGITS);
}

export function sortDestinations(
  app: string,
  listed: SvixDestination[],
): { importable: Importable[]; others: SvixDestination[] } {
  const [importable, others]: [Importable[], SvixDestination[]] = [[], []];
  for (const atSvix of listed) {
    const type = IMPORTED_TYPES.find((each) => each.type === atSvix.type);
    if (type) importable.push({ id: endpointIdOf(app, atSvix), app, type, atSvix });
    else others.push(atSvix);
  }
  return { importable, others };
}

/** The key's id and the role are merged as one field, since neither means anything beside another's secret. */
function configFields(type: DestinationType, config: Config): Fields {
  const { accessKeyId, roleArn, ...others } = Object.fromEntries(
    [...type.fields, ...type.optional].map((name) => [name, config[name] || null]),
  );
  return {
    ...Object.fromEntries(Object.entries(others).map(([name, value]) => [CONFIG + name, value])),
    credentials: takesRole(type) ? { accessKeyId: roleArn ? null : accessKeyId, roleArn } : null,
  };
}

function fieldsAtSvix({ type, atSvix, script }: Importable, isNew: boolean): Fields {
  const orAll = (list: string[] | null | undefined): string[] | null => (list?.length ? sorted(list) : null);
  return {
    // With Svix's id as its uid, a program that has stored that id still finds it.
    uid: atSvix.uid ?? atSvix.id,
    metadata: atSvix.metadata,
    eventTypes: orAll(atSvix.eventTypes),
    channels: orAll(atSvix.channels),
    transformation: script || isNew ? (script?.enabled && script.code) || DEFAULT_SCRIPT : WITHHELD,
    ...configFields(type, atSvix.config ?? {}),
  };
}

function fieldsHere({ type, atSvix }: Importable, { fields, credentials }: Draft): Fields {
  const { metadata, eventTypes, channels } = fields.settings;
  const { code, enabled } = credentials.transformation ?? {};
  const config = wholeConfig(credentials.config);
  // A secret that was given here counts as a change here, so that Svix's new key never gets the old key's secret.
  const { accessKeyId, roleArn } = atSvix.config ?? {};
  const hasOwnKey = !!config.secretAccessKey && (config.accessKeyId !== accessKeyId || !!roleArn);
  return {
    ...{ uid: fields.uid, metadata, eventTypes: sorted(eventTypes), channels: sorted(channels) },
    transformation: enabled && code && toBatchForm(code),
    ...configFields(type, config),
    ...(hasOwnKey && { credentials: "given here" }),
  };
}

function lackedBy(type: DestinationType, config: Config): string[] {
  if (!takesRole(type)) return config.uri ? [] : ["uri"];
  if (config.roleArn && !config.accessKeyId) return [];
  return ["accessKeyId", "secretAccessKey"].filter((name) => !config[name]);
}

/** Applies the fields taken from Svix through the same checks as a call to the API, but for the lack of a secret. */
function withTaken(target: ImportTarget, { app, type }: Importable, current: Draft | undefined, taken: Fields): Draft {
  const { transformation, credentials: access, ...others } = taken;
  const changes: Fields = current ? {} : { kind: type.kind, ordered: true };
  // Rules on an event bus match the source that Svix gives its events.
  const config: Config = !current && type.kind === "eventbridge" ? { source: `svix-webhooks-${app}` } : {};
  Object.assign(config, access);
  for (const [name, value] of Object.entries(others)) {
    if (name.startsWith(CONFIG)) config[name.slice(CONFIG.length)] = value;
    else changes[name] = value;
  }
  const lacks = lackedBy(type, { ...wholeConfig(current?.credentials.config), ...config });
  for (const name of lacks) config[name] = STAND_INS[name];
  if (Object.keys(config).length > 0) changes.config = config;

  const { policy, kinds, network, clock } = target;
  const rules = { kind: "app", policy, kinds, network, signatureScheme: "standard" } as const;
  const draft = revise(current, checkChanges(changes), rules, LIBRARY);
  if (lacks.length > 0) {
    const without = (part: Config = {}): Config =>
      Object.fromEntries(Object.entries(part).filter(([name]) => !lacks.includes(name)));
    const { shown, secrets } = draft.credentials.config ?? {};
    const incomplete: ImportedConfig = { shown: without(shown), secrets: without(secrets), lacks };
    draft.credentials.config = incomplete;
    if (lacks.includes("uri")) draft.fields.url = `${type.kind}:`;
  }
  if (typeof transformation !== "string") return draft;
  return withScript(draft, [fromBatchForm(transformation), true, []], clock.now());
}

function reasonsToPause({ app, type, atSvix }: Importable, config: Config): PauseReason[] {
  const reasons: PauseReason[] = [];
  const lacks = lackedBy(type, config);
  if (lacks.length > 0)
    reasons.push({
      // The time is in the key, so that an endpoint which has become incomplete again is paused again.
      key: `secret ${digestOf([config.accessKeyId, atSvix.updatedAt])}`,
      code: "destination_secret",
      problem: `Svix does not give back its ${lacks.join(" and ")}.`,
      remedy: `PATCH the endpoint with {"config": {${lacks.map((name) => `"${name}": "…"`).join(", ")}}}.`,
    });
  if (config.roleArn && config.roleArn === atSvix.config?.roleArn)
    reasons.push({
      key: `role ${digestOf(config.roleArn)}`,
      code: "aws_role",
      problem: "Its AWS role trusts Svix's account, with Svix's external id.",
      remedy: `Have the customer let this server's AWS identity assume the role, with the external id ${externalIdOf(app)}.`,
    });
  if (type.kind === "s3")
    reasons.push({
      key: "objects",
      code: "object_layout",
      problem: "Svix writes a batch to each object, which its script names. Here each event is an object.",
      remedy: "Set its config.key if whatever reads the bucket needs other names.",
    });
  if (atSvix.status === "disabled" || atSvix.status === "paused")
    reasons.push({
      key: `disabled ${digestOf(atSvix.updatedAt)}`,
      code: "disabled_at_svix",
      problem: `It is ${atSvix.status} at Svix.`,
      remedy: "Unpause it only if the customer wants its events.",
    });
  return reasons;
}

/** Judges a new server as an endpoint's URL is judged, so that a refusal has the same code and remedy. */
async function checkServer(
  { policy, checkHost }: ImportTarget & { checkHost: CheckHost },
  { atSvix }: Importable,
  taken: Fields,
): Promise<Remark[]> {
  const field = atSvix.config?.endpointUrl ? "endpointUrl" : "queueUrl";
  const url = taken[CONFIG + field];
  if (typeof url !== "string" || !URL.canParse(url)) return [];
  const refusal = refuseUrl(new URL(url), policy);
  if (refusal) throw invalid(["config", field], refusal, "address_refused");
  return checkHost(url);
}

/** Plans the creation or update of one destination. `owner` is undefined only in a dry run, which has not created it. */
export async function planDestination(
  target: ImportTarget & { checkHost: CheckHost },
  owner: OwnerRecord | undefined,
  destination: Importable,
  local: EndpointRecord | undefined,
  baseline: Baseline,
): Promise<Plan> {
  const current = local && { fields: local, credentials: openCredentials(target.vault, local) };
  const ours = current ? fieldsHere(destination, current) : {};
  const { taken, conflicts, digests } = merge(baseline.digests, ours, fieldsAtSvix(destination, !local));
  const aboutHost = await checkServer(target, destination, taken);
  const draft = withTaken(target, destination, current, taken);
  await checkUidIsFree(target, owner, taken.uid);

  const { paused, remembered, remarks } = decidePause(
    [...reasonsToPause(destination, wholeConfig(draft.credentials.config)), ...(await brokenScript(target, draft))],
    draft.fields.paused,
    baseline,
  );
  draft.fields.paused = paused;
  const made = { id: destination.id, createdAt: destination.atSvix.createdAt };
  return {
    write: owner ? writeOf(target, owner, made, local, draft, taken) : null,
    baseline: { digests, ...remembered },
    remarks: [...remarks, ...conflictRemarks(conflicts), ...aboutHost],
  };
}
