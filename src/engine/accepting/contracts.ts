import { HookwrightError, type Issue, invalidInput } from "../../domain/errors.js";
import { compileSchema, type SchemaCheck } from "../../domain/json/json-schema.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../../domain/json/json-text.js";
import type { BodyFormat, EndpointRecord, MessageContent } from "../../domain/records.js";
import { fits, versionsForData } from "../../domain/routing/declarations.js";
import { indexOfVersion, pinnedIndex } from "../../domain/routing/versions.js";
import type { NewMessage } from "../../store/accepting.js";
import type { ListedVersion } from "../../store/shared/event-types/versions.js";

const FIELDS: Record<BodyFormat, string> = { envelope: "data", json: "payload", raw: "rawPayload" };
const MAX_NAME_IN_ERROR = 100;

type Pinned = Pick<EndpointRecord, "settings">;
export type Versioned = Pick<MessageContent, "type" | "apiVersion">;
export type Downgradable = Pick<MessageContent, "type" | "apiVersion" | "body">;
type Judged = Pick<MessageContent, "type" | "apiVersion" | "format" | "body"> & Pick<NewMessage, "checked">;

/** How a message's data becomes what one endpoint gets. */
export interface Downgrades {
  /** The version that the endpoint gets, or null if the message has none. */
  version: string | null;
  /** The sources of the `downgrade` functions, in the order to apply them. */
  scripts: string[];
}

/** The error for a message that its type's versions refuse. `index` is the message's place in its batch. */
export class SchemaViolation extends HookwrightError {
  readonly index: number;

  constructor(index: number, issue: Issue) {
    super("invalid_input", invalidInput([issue]).message, { issues: [issue] });
    this.index = index;
  }
}

/** A version, whose schema is compiled when it is first needed. */
export interface Contract extends ListedVersion {
  check?: SchemaCheck;
}

function versionFault(msg: string, type: string): Issue {
  return { loc: ["apiVersion"], msg, type };
}

function dataFault(contract: Contract, { type, format, body, checked }: Judged): Issue | undefined {
  // The program that declares a version checks its own events, and its next release may have another schema. A raw
  // payload must still be JSON, since a downgrade could not read it otherwise.
  const [schema, ...others] = contract.declarations && checked ? [] : (contract.enforced ?? [contract.schema]);
  if (!schema && format !== "raw") return undefined;
  const text = Buffer.from(body.buffer, body.byteOffset, body.byteLength).toString();
  let value: unknown;
  try {
    // The other formats are known to be JSON of a safe depth.
    if (format === "raw" && nestsDeeperThan(text, MAX_JSON_DEPTH))
      return { loc: [FIELDS.raw], msg: `nests more than ${MAX_JSON_DEPTH} deep`, type: "too_deep" };
    value = JSON.parse(text);
  } catch {
    return { loc: [FIELDS[format]], msg: `must be JSON, because ${type} has a schema`, type: "json_invalid" };
  }
  if (!schema) return undefined;
  contract.check ??= compileSchema(schema, { trusted: true });
  const fault = contract.check(value);
  if (!fault || others.some((other) => fits(other, value))) return undefined;
  const loc = [FIELDS[format], ...fault.loc.map((name) => name.slice(0, MAX_NAME_IN_ERROR))];
  return { ...fault, loc, msg: `${fault.msg}, in version ${contract.version} of ${type}` };
}

function jsonIn(body: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(body));
  } catch {
    // The sandbox reports a body that is not JSON, as the failure of its delivery.
    return undefined;
  }
}

/** The versions of every type that has any, as they were at one stamp. */
export class Contracts {
  readonly stamp: number;
  readonly types: ReadonlyMap<string, readonly Contract[]>;

  constructor(stamp: number, types: ReadonlyMap<string, readonly Contract[]>) {
    this.stamp = stamp;
    this.types = types;
  }

  /**
   * Sets each message's version from the one that its publisher `named`, and checks its data. It gives the first
   * violation.
   */
  judge(messages: readonly Judged[], named: readonly (string | null)[]): SchemaViolation | undefined {
    let violation: SchemaViolation | undefined;
    messages.forEach((message, index) => {
      const name = named[index] ?? null;
      const versions = this.types.get(message.type);
      const contract = versions?.[name === null ? 0 : indexOfVersion(versions, name)];
      message.apiVersion = contract?.version ?? name;
      if (violation || (!versions && name === null)) return;
      const fault = contract?.retired === false ? dataFault(contract, message) : this.#unusable(message, name);
      if (fault) violation = new SchemaViolation(index, fault);
    });
    return violation;
  }

  #unusable({ type, apiVersion }: Versioned, named: string | null): Issue {
    const versions = this.types.get(type);
    if (!versions) return versionFault(`cannot be given, because ${type} has no versions`, "unknown_version");
    const usable = versions.flatMap(({ version, retired }) => (retired ? [] : version)).join(", ");
    if (named === null)
      return versionFault(`is required, because the first version of ${type} is retired. Use ${usable}`, "missing");
    return versions.some(({ version }) => version === apiVersion)
      ? versionFault(`is a retired version of ${type}. Use ${usable}`, "retired_version")
      : versionFault(`is not a version of ${type}. Use ${usable}`, "unknown_version");
  }

  /** Says whether this copy has the message's version. */
  knows({ type, apiVersion }: Versioned): boolean {
    return apiVersion === null || indexOfVersion(this.types.get(type) ?? [], apiVersion) >= 0;
  }

  /**
   * Gives the version in which the endpoint gets this message. That is the endpoint's own, or the message's if that is
   * older.
   */
  versionFor({ settings }: Pinned, { type, apiVersion }: Versioned): string | null {
    const versions = this.types.get(type);
    if (!versions || apiVersion === null) return apiVersion;
    const to = pinnedIndex(versions, settings);
    return indexOfVersion(versions, apiVersion) <= to ? apiVersion : (versions[to] as Contract).version;
  }

  /** Gives the scripts that lead to the endpoint's version. A message whose type has been expunged needs none. */
  downgradesFor({ settings }: Pinned, { type, apiVersion, body }: Downgradable): Downgrades {
    const versions = this.types.get(type);
    if (!versions || apiVersion === null) return { version: apiVersion, scripts: [] };
    const [from, to] = [indexOfVersion(versions, apiVersion), pinnedIndex(versions, settings)];
    if (from <= to) return { version: apiVersion, scripts: [] };
    const chain = versionsForData(versions, versions[from]?.declarations ?? [], from, () => jsonIn(body));
    const scripts = chain.slice(to + 1, from + 1).map(({ downgrade }) => downgrade as string);
    return { version: (versions[to] as Contract).version, scripts: scripts.reverse() };
  }
}
