import type { Static } from "typebox";
import { type Credentials, openCredentials, sealCredentials } from "../../domain/credentials.js";
import { hasCode } from "../../domain/errors.js";
import { closed, ORDERED_PAGE_FIELDS } from "../../domain/fields.js";
import { isId } from "../../domain/ids.js";
import { mapPage, type Page, pageRequest } from "../../domain/paging.js";
import { DAY, SECOND } from "../../domain/quantities.js";
import { checker, defined } from "../../domain/validation.js";
import type { Once } from "../../store/shared/once.js";
import { type Context, checkRef, findEndpoint, ownerKeyOf } from "../context.js";
import { type CallOptions, onceFor } from "../idempotency.js";
import { type Draft, type EndpointRules, revise } from "./draft.js";
import { type Endpoint, presentEndpoint } from "./endpoint.js";
import { type EndpointHeaders, patchedHeaders, shownHeaders } from "./headers.js";
import { BASIC_RESET, EndpointChanges, EndpointInput, HeaderChanges, HeadersInput, SecretRotation } from "./inputs.js";
import { chooseSecret, rotated, shownSecret } from "./secrets.js";

const MAX_CONCURRENT_EDITS = 100;

export const EndpointListOptions = closed(ORDERED_PAGE_FIELDS);
export type EndpointListOptions = Static<typeof EndpointListOptions>;

const checkInput = checker(EndpointInput);
const checkChanges = checker(EndpointChanges);
const checkListOptions = checker(EndpointListOptions);
const checkRotation = checker(SecretRotation);
const checkHeadersInput = checker(HeadersInput);
const checkHeaderChanges = checker(HeaderChanges);

/** `app` and `endpoint` are ids or uids. */
export interface Endpoints {
  create(app: string, input: EndpointInput, options?: CallOptions): Promise<Endpoint & { secret: string }>;
  get(app: string, endpoint: string): Promise<Endpoint>;
  list(app: string, options?: EndpointListOptions): Promise<Page<Endpoint>>;
  /** Absent keeps a field; null clears it. */
  update(app: string, endpoint: string, changes: EndpointChanges): Promise<Endpoint>;
  /** Replaces, or creates under a uid. The secret, headers and delivery settings stay unless they are given. */
  upsert(app: string, endpoint: string, input: EndpointInput): Promise<Endpoint & { created: boolean }>;
  /** Cancels what is pending for it. Its attempts stay in its messages' history. */
  delete(app: string, endpoint: string): Promise<void>;
  /** What the receiver verifies with: for Ed25519, the public key. */
  getSecret(app: string, endpoint: string): Promise<string>;
  /** The old secret signs too for `gracePeriodSeconds`, a day by default. */
  rotateSecret(app: string, endpoint: string, rotation?: SecretRotation, options?: CallOptions): Promise<void>;
  getHeaders(app: string, endpoint: string): Promise<EndpointHeaders>;
  setHeaders(app: string, endpoint: string, headers: Record<string, string>): Promise<void>;
  /** Null removes a header. */
  patchHeaders(app: string, endpoint: string, headers: Record<string, string | null>): Promise<void>;
}

export function createEndpoints({ store, scheduler, vault, clock, newId }: Context, rules: EndpointRules): Endpoints {
  async function credentialsOf(app: string, ref: string): Promise<Credentials> {
    return openCredentials(vault, await findEndpoint(store, app, ref));
  }

  /** Reads, changes and writes, and starts over if another change came between. */
  async function edit(
    app: string,
    ref: string,
    change: (draft: Draft) => Draft,
    once: Once | null = null,
  ): Promise<Endpoint> {
    for (let tries = 1; ; tries++) {
      const endpoint = await findEndpoint(store, app, ref);
      const { fields, credentials } = change({ fields: endpoint, credentials: openCredentials(vault, endpoint) });
      const freshStart = (["url", "paused", "disabledReason"] as const).some((name) => fields[name] !== endpoint[name]);
      try {
        const sealed = sealCredentials(vault, endpoint.id, credentials);
        const saved = await store.endpoints.update({
          endpoint,
          fields: { ...fields, sealed },
          keyFingerprint: vault.fingerprint,
          freshStart,
          now: clock.now(),
          once,
        });
        scheduler.endpointChanged(saved);
        return presentEndpoint(saved, vault);
      } catch (error) {
        if (!hasCode(error, "stale_revision") || tries === MAX_CONCURRENT_EDITS) throw error;
      }
    }
  }

  const endpoints: Endpoints = {
    async create(app, input, options = {}) {
      const { fields, credentials } = revise(undefined, checkInput(input), rules);
      const ownerKey = await ownerKeyOf(store, app);
      const now = clock.now();
      const id = newId("ep", now);
      const once = onceFor(options, `endpoints.create ${app}`, now, () => [JSON.stringify(input)]);
      const sealed = sealCredentials(vault, id, credentials);
      const saved = await store.endpoints.create({
        ownerKey,
        id,
        fields: { ...fields, sealed },
        keyFingerprint: vault.fingerprint,
        now,
        once,
      });
      return { ...presentEndpoint(saved, vault), secret: shownSecret(openCredentials(vault, saved).secret) };
    },

    get: async (app, ref) => presentEndpoint(await findEndpoint(store, app, ref), vault),

    async list(app, options = {}) {
      const page = pageRequest(checkListOptions(options), "descending", "ep");
      return mapPage(await store.endpoints.list(await ownerKeyOf(store, app), page), (record) =>
        presentEndpoint(record, vault),
      );
    },

    async update(app, ref, changes) {
      checkChanges(changes);
      return edit(app, ref, (draft) => revise(draft, changes, rules));
    },

    async upsert(app, ref, input) {
      const uid = checkInput(input).uid ?? (isId("ep", checkRef("endpoint", ref)) ? null : ref);
      const whole = { ...BASIC_RESET, ...defined(input), url: input.url, uid, headers: input.headers ?? undefined };
      const replace = async (): Promise<Endpoint & { created: boolean }> => ({
        ...(await endpoints.update(app, ref, whole)),
        created: false,
      });
      try {
        return await replace();
      } catch (error) {
        // An id cannot be chosen, so creating here would make another endpoint at every repeat.
        if (!hasCode(error, "not_found") || isId("ep", ref)) throw error;
      }
      try {
        const { secret: _, ...endpoint } = await endpoints.create(app, whole);
        return { ...endpoint, created: true };
      } catch (error) {
        // A concurrent call has just created it.
        if (hasCode(error, "conflict") && uid === ref) return replace();
        throw error;
      }
    },

    async delete(app, ref) {
      const endpoint = await findEndpoint(store, app, ref);
      await store.endpoints.remove(endpoint, clock.now());
      scheduler.endpointChanged(endpoint);
    },

    getSecret: async (app, ref) => shownSecret((await credentialsOf(app, ref)).secret),

    async rotateSecret(app, ref, rotation = {}, options = {}) {
      const { key, gracePeriodSeconds } = checkRotation(rotation);
      const graceMs = typeof gracePeriodSeconds === "number" ? gracePeriodSeconds * SECOND : DAY;
      const now = clock.now();
      const once = onceFor(options, `endpoints.rotateSecret ${app} ${ref}`, now, () => [JSON.stringify(rotation)]);
      const rotate = ({ fields, credentials }: Draft): Draft => ({
        fields,
        credentials: rotated(credentials, chooseSecret(fields.settings, "key", key), graceMs, now),
      });
      await edit(app, ref, rotate, once);
    },

    getHeaders: async (app, ref) => shownHeaders((await credentialsOf(app, ref)).headers),

    async setHeaders(app, ref, headers) {
      await endpoints.update(app, ref, checkHeadersInput({ headers }));
    },

    async patchHeaders(app, ref, headers) {
      checkHeaderChanges({ headers });
      await edit(app, ref, (draft) =>
        revise(draft, checkHeadersInput({ headers: patchedHeaders(draft.credentials.headers, headers) }), rules),
      );
    },
  };
  return endpoints;
}
