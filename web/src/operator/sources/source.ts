import type { SourceOut } from "../../../../dist/api/wire/source";
import type { RawJson } from "../../api/json";
import type { Reply } from "../../api/types";
import { jsonOf, listOf, numberOf, textOf } from "../../ui/form-values";
import { ownerBody } from "../owner-fields";

export const SOURCES = "/ingest/api/v1/source";

export const POINTERS = {
  idPointer: "Event id",
  typePointer: "Event type",
  keyPointer: "Resource",
  versionPointer: "Version",
};

const CUSTOM_FIELDS = [
  "signatureHeader",
  "idHeader",
  "timestampHeader",
  "signed",
  "prefix",
  "hash",
  "encoding",
  "secretEncoding",
] as const;

/** The form shows these values for a scheme that has none of its own. */
const CUSTOM_DEFAULTS: Record<string, string> = { hash: "sha256", encoding: "hex", secretEncoding: "text" };

export type Source = Omit<Reply<typeof SourceOut>, "schema"> & { schema: RawJson | null };

/** This key is in a source's metadata for as long as its secret is a stand-in. */
export const AWAITING_SECRET = "hookwright.awaitingSecret";

export const awaitsSecret = (source: Source): boolean => AWAITING_SECRET in source.metadata;

export function withoutMark({ [AWAITING_SECRET]: _, ...metadata }: Source["metadata"]): Source["metadata"] {
  return metadata;
}

/** Reads the fields that the forms for a new source and for its settings share. */
export function sourceBody(type: string, data: FormData, source?: Source) {
  const custom = CUSTOM_FIELDS.map((name) => {
    const value = data.get(`customScheme.${name}`) || undefined;
    const isUntouched = source?.customScheme && !source.customScheme[name] && value === CUSTOM_DEFAULTS[name];
    return [name, isUntouched ? undefined : value];
  });
  const descriptor = jsonOf(data, "descriptor");
  return {
    ...ownerBody(data),
    ...Object.fromEntries(Object.keys(POINTERS).map((name) => [name, textOf(data, name)])),
    type,
    group: textOf(data, "group"),
    customScheme: type === "custom" && !descriptor ? Object.fromEntries(custom) : null,
    descriptor,
    allowedIps: listOf(data, "allowedIps"),
    toleranceSeconds: numberOf(data, "toleranceSeconds"),
    publicUrl: data.has("publicUrl") ? textOf(data, "publicUrl") : undefined,
    schema: jsonOf(data, "schema"),
  };
}
