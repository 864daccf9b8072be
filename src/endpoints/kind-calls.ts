import type { Static } from "typebox";
import { testConnection } from "../destinations/clients.js";
import type { ConfigSchema } from "../destinations/config.js";
import { kindOf } from "../destinations/kinds.js";
import type { AttemptError } from "../domain/attempts/attempt.js";
import { openCredentials } from "../domain/credentials.js";
import { invalid } from "../domain/errors.js";
import { modeOf } from "../domain/records.js";
import { closed, maybe, Name } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import type { Context } from "../engine/context.js";
import { checkMayCreate, configured, type KindRules, offeredKinds } from "./configuring.js";
import { Config, Kind } from "./inputs.js";
import { findEndpoint, findOwner } from "./lookup.js";

/** A kind of endpoint that can be added, with what a form for it needs. */
export interface OfferedKind {
  kind: string;
  title: string;
  /** The JSON Schema of its `config`, or null if it has none. */
  config: ConfigSchema | null;
  /** Values that must be copied to the other side, by their labels, such as the external id of an AWS role. */
  setup: Record<string, string>;
}

export const ConnectionTest = closed({ kind: maybe(Kind), config: maybe(Config), endpoint: maybe(Name) });
/** Give `kind` and `config`, or an `endpoint` and any changes to its `config`. */
export type ConnectionTest = Static<typeof ConnectionTest>;
const checkTest = checker(ConnectionTest);

export interface KindCalls {
  /** Lists the kinds of endpoint that the caller may add to this owner. */
  listKinds(owner: string): Promise<OfferedKind[]>;
  /**
   * Connects to a queue or a bucket, and sends and stores nothing. `error` says why that failed, or is null.
   *
   * @example
   * const { error } = await hooks.endpoints.testConnection("acme", { endpoint: "orders" });
   */
  testConnection(owner: string, test: ConnectionTest): Promise<{ error: AttemptError | null }>;
}

export function createKindCalls(context: Context, rules: KindRules): KindCalls {
  const { principal, vault } = context;
  return {
    async listKinds(owner) {
      const { id } = await findOwner(context, owner);
      const hasPollers = rules.kind === "app" || rules.kind === "src";
      return offeredKinds(rules, principal)
        .filter((kind) => hasPollers || modeOf({ kind }) !== "pulled")
        .map((kind) => {
          const { title, described } = kindOf(rules.kinds, { kind });
          return { kind, title, config: described?.config ?? null, setup: described?.setup?.(id) ?? {} };
        });
    },

    async testConnection(owner, test) {
      const { kind: named, config: given, endpoint: ref } = checkTest(test);
      const endpoint = ref ? await findEndpoint(context, owner, ref) : undefined;
      const kind = endpoint?.kind ?? named;
      if (!kind) throw invalid(["kind"], "is required, unless an endpoint is named", "missing");
      if (!endpoint) checkMayCreate(kind, rules, principal);
      const { described, noun } = kindOf(rules.kinds, { kind });
      if (!described) throw invalid(["kind"], `has no connection to test, as it is ${noun}`);
      const stored = endpoint && openCredentials(vault, endpoint).config;
      const { config } = configured(kind, stored, given ?? {}, rules, principal) as NonNullable<
        ReturnType<typeof configured>
      >;
      const ownerId = endpoint?.ownerId ?? (await findOwner(context, owner)).id;
      const tools = {
        network: rules.network,
        ownerId,
        endpointId: endpoint?.id ?? null,
        forCustomer: rules.kind === "app",
      };
      return { error: await testConnection(described, config, tools) };
    },
  };
}
