import { type Static, Type } from "typebox";
import { EXPECTED } from "../../domain/concurrent-edits.js";
import { CustomScheme } from "../../domain/endpoint-fields/fields.js";
import { closed, Duration, GroupUid, Metadata, maybe, Pointer, Rate, text, uid } from "../../domain/schemas.js";
import { Descriptor } from "../../providers/schema.js";
import { type AnySourceType, SOURCE_TYPES } from "../reading/source-types.js";

const Secret = text(8192);
const SvixSecret = { ...Secret, description: "Svix's name for the secret of some types." } as typeof Secret;
const Tolerance = Type.Integer({ minimum: 1, maximum: 30 * 86_400 });

/** A source's secrets, which are stored encrypted and never shown. */
const Config = closed({
  secret: maybe(Secret),
  secrets: maybe(Type.Array(Secret, { maxItems: 10, description: "Several, while one replaces another." })),
  clientId: maybe(SvixSecret),
  publicKey: maybe(SvixSecret),
  hmacKey: maybe(SvixSecret),
  timestampGraceSeconds: maybe({ ...Tolerance, description: "Svix's name for toleranceSeconds." } as typeof Tolerance),
  verifyToken: maybe(Secret),
  apiKey: maybe({ ...Secret, description: "Turns reconciliation on, for Stripe and GitHub." } as typeof Secret),
});
export type SourceConfig = Static<typeof Config>;

export const Reconciling = closed({
  every: Type.Optional(Duration),
  types: Type.Optional(Type.Unknown({ description: "Stripe: the event types that its endpoint subscribes to." })),
  accounts: Type.Optional(Type.Unknown({ description: 'Stripe: connected accounts, as a list of ids or "all".' })),
  repository: Type.Optional(Type.Unknown({ description: "GitHub: owner/name." })),
  organization: Type.Optional(Type.Unknown({ description: "GitHub: in place of repository." })),
  hookId: Type.Optional(Type.Unknown({ description: "GitHub: the webhook's id." })),
  baseUrl: Type.Optional(Type.Unknown({ description: "Of the provider's API, as for GitHub Enterprise Server." })),
});

/** The settings that Svix does not have. Its SDKs strip them, so replacing a source keeps those that the request omits. */
export const SETTINGS = {
  customScheme: maybe(CustomScheme),
  descriptor: maybe(Descriptor),
  allowedIps: maybe(Type.Array(text(64), { minItems: 1, maxItems: 10_000 })),
  toleranceSeconds: maybe(Tolerance),
  publicUrl: maybe(text(8192, 1)),
  schema: maybe(Type.Unsafe<Record<string, unknown>>({ type: "object", description: "A JSON Schema for each event." })),
  idPointer: maybe(Pointer),
  typePointer: maybe(Pointer),
  keyPointer: maybe(Pointer),
  versionPointer: maybe(Pointer),
  reconcile: maybe(Reconciling),
};

export const TypeName = Type.Unsafe<AnySourceType>({
  type: "string",
  maxLength: 64,
  description: `The name of a provider that the server was given, or one of: ${SOURCE_TYPES.join(", ")}.`,
});

const OPTIONAL = {
  name: Type.Optional(text(1024, 1)),
  uid: maybe(uid("src")),
  metadata: maybe(Metadata),
  throttleRate: maybe(Rate),
  group: maybe(GroupUid),
  paused: maybe(Type.Boolean()),
  config: maybe(Config),
  ...SETTINGS,
};

export const SourceInput = closed({ type: TypeName, ...OPTIONAL });
/** What `sources.create` and `sources.upsert` take. */
export type SourceInput = Static<typeof SourceInput>;

export const SourceChanges = closed({ type: Type.Optional(TypeName), ...OPTIONAL, ...EXPECTED });
/** What `sources.update` takes. A field that is absent is kept, and one that is null is cleared. */
export type SourceChanges = Static<typeof SourceChanges>;

export type SourceSettings = { type: AnySourceType } & {
  [Name in keyof typeof SETTINGS]: Exclude<SourceInput[Name], undefined>;
};
