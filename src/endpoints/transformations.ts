import { type Static, Type } from "typebox";
import { kindOf } from "../destinations/kinds.js";
import { type Credentials, customerVariables, openCredentials, type Transformation } from "../domain/credentials.js";
import { HookwrightError, invalid } from "../domain/errors.js";
import { maskUrl } from "../domain/masking.js";
import { isCustomer, type Principal } from "../domain/principal.js";
import { formatSize, KIB } from "../domain/quantities.js";
import type { EndpointRecord } from "../domain/records.js";
import { dateOf } from "../domain/records.js";
import { closed, maybe, stringMap, text } from "../domain/schemas.js";
import { checker, checkRef } from "../domain/validation.js";
import type { Context } from "../engine/context.js";
import { MAX_CODE_LENGTH } from "../scripts/jobs.js";
import { scriptFor } from "../scripts/transformation.js";
import { withAuthors } from "./authorship.js";
import type { Draft } from "./draft.js";
import { findEndpoint } from "./lookup.js";

const MAX_VARIABLE_BYTES = 32 * KIB;

const SCRIPT = {
  code: maybe(text(MAX_CODE_LENGTH)),
  variables: maybe(stringMap(Type.String(), 100)),
};

export const TransformationChanges = closed({ ...SCRIPT, enabled: maybe(Type.Boolean()) }, "TransformationPatch");
/** What `endpoints.patchTransformation` takes. */
export type TransformationChanges = Static<typeof TransformationChanges>;

/** A field that is left out is taken from the endpoint's own transformation. */
export const TransformationDraft = closed(SCRIPT);
/** A script for `endpoints.tryTransformation` to run in place of the stored one. */
export type TransformationDraft = Static<typeof TransformationDraft>;

const checkChanges = checker(TransformationChanges);
const checkDraft = checker(TransformationDraft);

/** The script that rewrites an endpoint's requests. */
export interface EndpointTransformation extends Omit<Transformation, "updatedAt"> {
  updatedAt: Date | null;
}

/** What a delivery would send, or why it would send nothing. `logs` is what the script wrote to the console. */
export type TransformationTrial = { logs: string[] } & (
  | { outcome: "send"; method: string; url: string; contentType: string; headers: Record<string, string>; body: Buffer }
  | { outcome: "cancel" }
  | { outcome: "error"; error: string }
);

export interface Transformations {
  /** Gives the endpoint's transformation, whose `code` is null if it has none. */
  getTransformation(owner: string, endpoint: string, /** @internal */ by?: Principal): Promise<EndpointTransformation>;
  /**
   * Changes the endpoint's transformation. A field that is left out is kept, and null clears it. The code runs only
   * while `enabled` is true.
   *
   * @example
   * await hooks.endpoints.patchTransformation("acme", "main", {
   *   code: "function handler(webhook) { webhook.method = 'PUT'; return webhook; }",
   *   enabled: true,
   * });
   */
  patchTransformation(
    owner: string,
    endpoint: string,
    changes: TransformationChanges,
    /** @internal */ by?: Principal,
  ): Promise<void>;
  /** Runs a script, enabled or not, on a stored message. It sends nothing, and stores nothing. */
  tryTransformation(
    owner: string,
    endpoint: string,
    message: string,
    draft?: TransformationDraft,
    /** @internal */ by?: Principal,
  ): Promise<TransformationTrial>;
}

const NONE: Transformation = { code: null, enabled: false, variables: {}, updatedAt: null };

function revised(current: Transformation, { code, enabled, variables }: TransformationChanges): Transformation {
  if (variables && Buffer.byteLength(Object.entries(variables).flat().join("")) > MAX_VARIABLE_BYTES)
    throw invalid(["variables"], `must total at most ${formatSize(MAX_VARIABLE_BYTES)}`);
  return {
    code: code === undefined ? current.code : code || null,
    enabled: enabled === undefined ? current.enabled : !!enabled,
    variables: variables === undefined ? current.variables : (variables ?? {}),
    updatedAt: current.updatedAt,
  };
}

export function createTransformations(
  context: Context,
  edit: (owner: string, endpoint: string, change: (draft: Draft) => Draft) => Promise<unknown>,
): Transformations {
  const { store, vault, clock, scripts, shaper } = context;

  /** A customer neither sees the operator's credentials among the variables, nor removes them by leaving them out. */
  function changed(before: Draft, changes: TransformationChanges, byCustomer: boolean): Credentials {
    const { credentials } = before;
    const current = credentials.transformation ?? NONE;
    const transformation = { ...revised(current, changes), updatedAt: clock.now() };
    const seen = byCustomer ? customerVariables(credentials) : current.variables;
    const unseen = Object.entries(current.variables).filter(([name]) => !Object.hasOwn(seen, name));
    transformation.variables = { ...Object.fromEntries(unseen), ...transformation.variables };
    return withAuthors(byCustomer, before, { ...before, credentials: { ...credentials, transformation } });
  }

  async function transformable(owner: string, ref: string): Promise<EndpointRecord> {
    const endpoint = await findEndpoint(context, owner, ref);
    if (kindOf(endpoint).applyScript) return endpoint;
    throw invalid([], `only an HTTP endpoint can have a transformation, and this is a ${endpoint.kind}`);
  }

  return {
    async getTransformation(owner, ref, by) {
      const credentials = openCredentials(vault, await findEndpoint(context, owner, ref));
      const { variables, updatedAt, ...script } = credentials.transformation ?? NONE;
      return {
        ...script,
        variables: isCustomer(by) ? customerVariables(credentials) : { ...variables },
        updatedAt: dateOf(updatedAt),
      };
    },

    async patchTransformation(owner, ref, changes, by) {
      const { code } = checkChanges(changes);
      const { id, ownerKey } = await transformable(owner, ref);
      if (code) await scripts.check(code, "handler", ["code"], ownerKey);
      await edit(owner, id, (before) => {
        const credentials = changed(before, changes, isCustomer(by));
        const { enabled, code } = credentials.transformation ?? NONE;
        const { fields } = before;
        return {
          fields: { ...fields, settings: { ...fields.settings, transformed: enabled && code !== null } },
          credentials,
        };
      });
    },

    async tryTransformation(owner, ref, messageRef, draft = {}, by) {
      checkDraft(draft);
      const endpoint = await transformable(owner, ref);
      const credentials = changed(
        { fields: endpoint, credentials: openCredentials(vault, endpoint) },
        draft,
        isCustomer(by),
      );
      // A trial shows what the script makes, so a customer's trial of the operator's script reads no more than their own would.
      const script = scriptFor(credentials, isCustomer(by));
      if (script === null) throw invalid(["code"], "is required, since the endpoint has none", "missing");
      const { body, ...message } = await store.messages.get(endpoint.ownerKey, checkRef("message", messageRef), true);
      if (body === null) throw new HookwrightError("missing_payload", "The message's payload has expired.");
      const shaped = await shaper.rehearse(endpoint, { ...message, body }, script);
      const { logs } = shaped;
      if (shaped.kind === "ended")
        return "error" in shaped ? { outcome: "error", error: shaped.error, logs } : { outcome: "cancel", logs };
      const { method = "POST", url = endpoint.url, headers = {} } = shaped.request ?? {};
      return {
        outcome: "send",
        method,
        url: script.masksUrl ? maskUrl(url) : url,
        contentType: shaped.contentType,
        headers,
        body: shaped.body,
        logs,
      };
    },
  };
}
