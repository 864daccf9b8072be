import { type Static, Type } from "typebox";
import { invalid } from "../../domain/errors.js";
import { INVALID_CAUSES } from "../../domain/invalid-events.js";
import { closed, Instant, Metadata, maybe, nullable, Rate } from "../../domain/schemas.js";
import { builtIn, SDK_SOURCE_TYPES } from "../../receiving/reading/source-types.js";
import { Reconciling, SETTINGS, SourceChanges, SourceInput, TypeName } from "../../receiving/sources/inputs.js";
import type { SourceMessage } from "../../receiving/sources/source-message.js";
import type { Source } from "../../receiving/sources/sources.js";
import { ErrorText, needing, SecretUrl } from "../redaction.js";
import { messageOut, StoredMessageOut } from "./message.js";
import { NullableText, pickFields, Text } from "./shapes.js";

const SCHEME = {
  scheme: maybe({ ...TypeName, description: "The real type, where type is generic-webhook." } as typeof TypeName),
};

export const SourceIn = closed({ ...SourceInput.properties, ...SCHEME }, "SourceIn");
export const SourcePatch = closed({ ...SourceChanges.properties, ...SCHEME }, "SourcePatch");

export const SourceOut = closed(
  {
    id: Text,
    uid: NullableText,
    name: Text,
    metadata: Metadata,
    throttleRate: nullable(Rate),
    group: NullableText,
    paused: Type.Boolean(),
    type: Type.String({ description: "generic-webhook for every type that Svix's SDKs do not know." }),
    scheme: Text,
    config: closed({ publicKey: Type.Optional(Type.String({ description: "Always empty." })) }),
    ingestUrl: needing("secrets", NullableText, null),
    reconciles: Type.Boolean(),
    awaitsHandshake: Type.Boolean(),
    handshakeSecret: needing("secrets", NullableText, null),
    ...SETTINGS,
    publicUrl: maybe(SecretUrl),
    reconcile: maybe(closed({ ...Reconciling.properties, baseUrl: Type.Optional(Type.Unsafe<unknown>(SecretUrl)) })),
    createdAt: Instant,
    updatedAt: Instant,
  },
  "SourceOut",
);

/** Gives the type that a reply shows. Svix's SDKs throw on a type that they do not know, and spell Stytch `stych`. */
export const shownType = (type: string): string =>
  type === "stytch" ? "stych" : SDK_SOURCE_TYPES.has(type) ? type : "generic-webhook";

export function sourceOut({ ingestToken: _, ...source }: Source): Static<typeof SourceOut> {
  // Svix's typed clients fail on a reply that lacks this field, for the types whose config has it.
  const config = builtIn(source.type)?.secret?.field === "publicKey" ? { publicKey: "" } : {};
  return { ...source, type: shownType(source.type), scheme: source.type, config };
}

export function sourceIn<Body extends Static<typeof SourcePatch>>({ scheme, ...body }: Body): Omit<Body, "scheme"> {
  // A client that writes a reply back sends the empty key, which must leave the real one in place.
  if (body.config?.publicKey === "") delete body.config.publicKey;
  if (body.expected?.scheme !== undefined) {
    const { scheme: type, ...others } = body.expected;
    Object.assign(body, { expected: { ...others, type } });
  }
  if (!scheme) return body;
  if (![undefined, "generic-webhook", scheme].includes(body.type))
    throw invalid(["scheme"], "differs from type. Give only one of the two");
  return { ...body, type: scheme };
}

export const SourceMessageOut = closed(
  {
    ...StoredMessageOut.properties,
    invalidReason: nullable(ErrorText),
    invalidCause: nullable(Type.Enum([...INVALID_CAUSES])),
    repeats: Type.Integer({ description: "How often the provider has sent the event again." }),
    provenance: Type.Enum(["verified", "unverified", "reconciled", "test"]),
    headers: needing("payloads", nullable(Type.Record(Text, Text)), null),
    query: needing("payloads", NullableText, null),
    account: NullableText,
    resourceKey: NullableText,
    version: nullable(Type.Number()),
  },
  "SourceMessageOut",
);

export function sourceMessageOut(message: SourceMessage, withContent?: boolean): Static<typeof SourceMessageOut> {
  return pickFields(SourceMessageOut.properties, { ...message, ...messageOut(message, withContent) });
}
