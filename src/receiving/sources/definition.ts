import { randomBytes } from "node:crypto";
import { type Network, parseNetwork } from "../../destinations/address-guard.js";
import { invalid } from "../../domain/errors.js";
import { compileSchema, type SchemaCheck } from "../../domain/json/json-schema.js";
import { requireJsonSchema } from "../../domain/json/schema-form.js";
import type { OwnerRecord } from "../../domain/records.js";
import { parsing } from "../../domain/validation.js";
import type { Vault } from "../../domain/vault.js";
import type { OwnProviders } from "../../providers/defined.js";
import { createReader } from "../reading/reader.js";
import type { Reader } from "../reading/reading.js";
import { builtIn } from "../reading/source-types.js";
import { SETTINGS, type SourceChanges, type SourceConfig, type SourceSettings } from "./inputs.js";
import { checkPastedSecrets } from "./pasted-secrets.js";

const MAX_DESCRIPTOR_LENGTH = 16_384;

interface SourceSecrets {
  /** The unguessable part of the ingest URL. */
  token: string;
  secrets: string[];
  verifyToken: string | null;
  apiKey: string | null;
  /** The secret that a handshake brought, if the provider asks the operator to repeat it. */
  shown?: string;
}

/** How a source receives, with its secrets in the clear. */
export interface Definition {
  settings: SourceSettings;
  secrets: SourceSecrets;
}

/** A definition with its keys, networks and schema parsed, ready to check requests. */
export interface PreparedSource extends Definition {
  reader: Reader;
  allowed: Network[] | null;
  checkSchema: SchemaCheck | null;
}

export const newIngestToken = (): string => randomBytes(24).toString("base64url");

export function openDefinition(vault: Vault, owner: OwnerRecord): Definition {
  return {
    settings: { descriptor: null, ...JSON.parse(owner.settings) } as SourceSettings,
    secrets: JSON.parse(vault.open(owner.sealed, owner.id)) as SourceSecrets,
  };
}

export function sealDefinition(
  vault: Vault,
  id: string,
  { settings, secrets }: Definition,
): Pick<OwnerRecord, "settings" | "sealed" | "reconciles"> {
  return {
    settings: JSON.stringify(settings),
    sealed: vault.seal(JSON.stringify(secrets), id),
    reconciles: secrets.apiKey !== null,
  };
}

function reviseSecrets(current: SourceSecrets | undefined, config: SourceConfig, newType: boolean): SourceSecrets {
  const given = [
    config.secret ?? config.clientId ?? config.publicKey ?? config.hmacKey ?? [],
    config.secrets ?? [],
  ].flat();
  // A change of type drops the secrets, because one provider's are of no use to another.
  const kept = newType ? undefined : current;
  const secrets = given.length > 0 || config.secrets ? given : (kept?.secrets ?? []);
  return {
    token: current?.token ?? newIngestToken(),
    secrets,
    ...(kept?.shown && secrets.includes(kept.shown) && { shown: kept.shown }),
    verifyToken: config.verifyToken === undefined ? (kept?.verifyToken ?? null) : config.verifyToken,
    apiKey: config.apiKey === undefined ? (kept?.apiKey ?? null) : config.apiKey,
  };
}

/** Refuses a secret under a name that Svix gives to another type's, or under two names at once. */
function checkSecretField(type: SourceSettings["type"], config: SourceConfig): void {
  for (const field of ["clientId", "publicKey", "hmacKey"] as const) {
    if (typeof config[field] !== "string") continue;
    if (builtIn(type)?.secret?.field !== field)
      throw invalid(["config", field], `is not for the type "${type}". Use secret`);
    if (typeof config.secret === "string")
      throw invalid(["config", field], "is another name for secret. Give only one of the two");
  }
}

/** Applies changes to a definition. A setting that is absent is kept, and one that is null is cleared. */
export function reviseDefinition(current: Definition | undefined, changes: SourceChanges): Definition {
  const type = changes.type ?? current?.settings.type;
  const names = Object.keys(SETTINGS) as (keyof typeof SETTINGS)[];
  const entries = names.map((name) => [
    name,
    (changes[name] === undefined ? current?.settings[name] : changes[name]) ?? null,
  ]);
  const settings = { type, ...Object.fromEntries(entries) } as SourceSettings;
  const secrets = reviseSecrets(current?.secrets, changes.config ?? {}, type !== current?.settings.type);

  checkSecretField(settings.type, changes.config ?? {});
  const stored = current && current.settings.type === type ? [...current.secrets.secrets, current.secrets.apiKey] : [];
  checkPastedSecrets(settings.type, changes.config ?? {}, stored);
  settings.toleranceSeconds = changes.config?.timestampGraceSeconds ?? settings.toleranceSeconds;
  if (changes.schema) parsing(["schema"], () => requireJsonSchema(changes.schema));
  for (const name of ["customScheme", "descriptor"] as const)
    if (changes[name] && type !== "custom") throw invalid([name], 'needs the type "custom"');
  if (changes.customScheme && changes.descriptor)
    throw invalid(["descriptor"], "replaces customScheme. Give only one of the two");
  if (JSON.stringify(changes.descriptor ?? null).length > MAX_DESCRIPTOR_LENGTH)
    throw invalid(["descriptor"], `must have at most ${MAX_DESCRIPTOR_LENGTH} characters as JSON`);
  if (type !== "custom" || changes.descriptor) settings.customScheme = null;
  if (type !== "custom" || changes.customScheme) settings.descriptor = null;
  if (secrets.apiKey === null) {
    if (changes.reconcile) throw invalid(["reconcile"], "needs config.apiKey");
    settings.reconcile = null;
  }
  // A new baseUrl needs the key again. Otherwise whoever may edit a source could have its key sent to their own server.
  const moved = settings.reconcile && settings.reconcile.baseUrl !== current?.settings.reconcile?.baseUrl;
  if (moved && !changes.config?.apiKey)
    throw invalid(["config", "apiKey"], "must be given again when reconcile.baseUrl changes");
  const { publicUrl } = settings;
  if (publicUrl !== null && !(/^https?:\/\/\S+$/i.test(publicUrl) && URL.canParse(publicUrl)))
    throw invalid(["publicUrl"], "must be the URL that the provider was given, such as https://example.com/webhooks");
  return { settings, secrets };
}

/** Throws `invalid_input` if any part of the definition is unusable. `given` lets that error point at the caller's field. */
export function prepareSource(
  { settings, secrets }: Definition,
  providers: OwnProviders,
  given?: SourceConfig | null,
): PreparedSource {
  const { allowedIps, schema } = settings;
  const placeOf = (secret: string): string[] =>
    given?.secrets?.includes(secret)
      ? ["config", "secrets", String(given.secrets.indexOf(secret))]
      : ["config", "secret"];
  return {
    settings,
    secrets,
    reader: createReader({ ...settings, ...secrets, providers, placeOf }),
    allowed: allowedIps && parsing(["allowedIps"], () => allowedIps.map(parseNetwork)),
    checkSchema: schema && parsing(["schema"], () => compileSchema(schema)),
  };
}
