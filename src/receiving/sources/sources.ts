import { isDeepStrictEqual } from "node:util";
import type { Static } from "typebox";
import { Type } from "typebox";
import { attributionFor, entryFor, ifChanged, ownerTarget } from "../../domain/audit.js";
import {
  changesBetween,
  initialValues,
  ownerSnapshot,
  type Snapshot,
  secret,
  secretUrl,
} from "../../domain/audit-changes.js";
import { checkExpected, retryingStale } from "../../domain/concurrent-edits.js";
import { hasCode, ifFound, invalid } from "../../domain/errors.js";
import { type CallOptions, type IdempotencyKey, idempotencyFor } from "../../domain/idempotency.js";
import { maskUrl } from "../../domain/masking.js";
import { mapPage, type Page, pageRequest } from "../../domain/paging.js";
import { hasScope, requireScopes } from "../../domain/principal.js";
import type { OwnerRecord } from "../../domain/records.js";
import { closed, GroupUid, ORDERED_PAGE_FIELDS, OwnerSearch } from "../../domain/schemas.js";
import { checker, checkRef, defined } from "../../domain/validation.js";
import { findOrCreateGroup, findOwner } from "../../endpoints/lookup.js";
import type { Context } from "../../engine/context.js";
import type { OwnProviders } from "../../providers/defined.js";
import type { Loop } from "../../runtime/loop.js";
import type { OwnerFields } from "../../store/shared/owners/owners.js";
import { storedJob } from "../reconciling/stored-job.js";
import {
  type Definition,
  newIngestToken,
  openDefinition,
  prepareSource,
  reviseDefinition,
  sealDefinition,
} from "./definition.js";
import { SourceChanges, SourceInput, type SourceSettings } from "./inputs.js";

/** One provider that sends to you, such as a Stripe account. A null setting means the provider's default, or no restriction. */
export interface Source extends SourceSettings {
  id: string;
  uid: string | null;
  name: string;
  metadata: Record<string, string>;
  /** The most attempts a second, over all the source's own endpoints. */
  throttleRate: number | null;
  /** The uid of the group whose handlers and endpoints get this source's events too. */
  group: string | null;
  /** A paused source still receives, and its events wait for every handler and forwarder, its group's among them. */
  paused: boolean;
  /** The URL at which a server or a mount receives for this source. With no `publicUrl` it is a mount's path, or null. */
  ingestUrl: string | null;
  /** The unguessable end of that URL. */
  ingestToken: string;
  /** Whether the source holds an API key, and so looks for missed events. */
  reconciles: boolean;
  /** Whether the source has no secret yet, and will take the one that its provider's handshake brings. */
  awaitsHandshake: boolean;
  /** The secret that the handshake brought, if the provider asks you to repeat it, as Notion does. */
  handshakeSecret: string | null;
  createdAt: Date;
  updatedAt: Date;
}

export const SourceListOptions = closed({ ...ORDERED_PAGE_FIELDS, q: OwnerSearch, group: Type.Optional(GroupUid) });
export type SourceListOptions = Static<typeof SourceListOptions>;

const checkInput = checker(SourceInput);
const checkChanges = checker(SourceChanges);
const checkListOptions = checker(SourceListOptions);

/** The calls on sources themselves. In each, `source` is an id or a uid. */
export interface SourceCalls {
  /**
   * Creates a source. It rejects with `conflict` if the uid is taken.
   *
   * @example
   * const source = await hooks.sources.create({ uid: "github", type: "github", config: { secret } });
   */
  create(input: SourceInput, options?: CallOptions): Promise<Source>;
  /**
   * Creates the source with this uid, or changes the fields that are given. Every process may call it at each start.
   *
   * @example
   * await hooks.sources.upsert({ uid: "stripe", type: "stripe", config: { secret } });
   */
  upsert(input: SourceInput & { uid: string }): Promise<Source & { created: boolean }>;
  /** Reads one source, without its secrets. It rejects with `not_found` if there is none. */
  get(source: string): Promise<Source>;
  /** @internal Gives a source's type, and so records no read of its ingest URL. */
  typeOf(source: string): Promise<Source["type"]>;

  /** Lists the sources, or those of one `group`, oldest first by default. */
  list(options?: SourceListOptions): Promise<Page<Source>>;
  /**
   * Changes a source, on every process at once. A field that is absent is kept, and one that is null is cleared.
   *
   * @example
   * await hooks.sources.update("stripe", { config: { secrets: [newSecret, oldSecret] } });
   */
  update(source: string, changes: SourceChanges): Promise<Source>;
  /** @internal Does what `update` does for a PUT, which is as silent as an upsert if it changes nothing. */
  replace(source: string, changes: SourceChanges): Promise<Source>;
  /** Deletes a source, with its endpoints, messages and logs. */
  delete(source: string): Promise<void>;
  /**
   * Gives a source a new ingest URL. The old one stops working at once.
   *
   * @example
   * const { ingestUrl } = await hooks.sources.rotateToken("github");
   */
  rotateToken(source: string, options?: CallOptions): Promise<Source>;
}

export const ingestPath = (source: string, token: string): string => `/ingest/api/v1/source/${source}/in/${token}`;

function snapshotOf(fields: OwnerFields, { settings, secrets: { token, shown: _, ...config } }: Definition): Snapshot {
  const { publicUrl, reconcile } = settings;
  const baseUrl = reconcile?.baseUrl;
  return {
    ...ownerSnapshot(fields),
    group: fields.group ?? null,
    paused: fields.paused ?? false,
    ...settings,
    publicUrl: secretUrl(publicUrl),
    reconcile: secret(reconcile, typeof baseUrl === "string" ? { ...reconcile, baseUrl: maskUrl(baseUrl) } : reconcile),
    config: secret(config),
    ingestUrl: secret(token),
  };
}

/** Gives the fields of a source that can be changed and read, with its URLs masked unless `seesSecrets`. */
function readable(fields: OwnerFields, { settings }: Definition, seesSecrets: boolean): object {
  const { name, uid, metadata, throttleRate, group, paused } = fields;
  const { publicUrl, reconcile } = settings;
  const shown = (url: unknown): unknown => (seesSecrets || typeof url !== "string" ? url : maskUrl(url));
  return {
    ...{ name, uid, metadata, throttleRate, group, paused, ...settings },
    publicUrl: shown(publicUrl),
    reconcile: reconcile && { ...reconcile, baseUrl: shown(reconcile.baseUrl) },
    config: {},
  };
}

const DEFAULTS: Snapshot = { metadata: {}, paused: false, config: { secrets: [], verifyToken: null, apiKey: null } };

export function createSources(
  context: Context,
  deps: { ingestBase(): string | null; changed(): void; pruner: Pick<Loop, "wake">; providers: OwnProviders },
): SourceCalls {
  const { principal, store, scheduler, vault, clock, newId } = context;

  function present(owner: OwnerRecord): Source {
    const { id, uid, name, metadata, throttleRate, group, paused, reconciles } = owner;
    const { settings, secrets } = openDefinition(vault, owner);
    const base = deps.ingestBase();
    return {
      ...{ id, uid, name, metadata, throttleRate, group, paused, reconciles, ...settings },
      ingestUrl: base === null ? null : base + ingestPath(id, secrets.token),
      ingestToken: secrets.token,
      awaitsHandshake: secrets.secrets.length === 0 && settings.type !== "generic-webhook",
      handshakeSecret: secrets.shown ?? null,
      createdAt: new Date(owner.createdAt),
      updatedAt: new Date(owner.updatedAt),
    };
  }

  /** Records that a reply shows these sources' ingest URLs, unless the principal's scopes will hide them. */
  async function noteShown(owners: OwnerRecord[]): Promise<void> {
    if (hasScope(principal, "secrets"))
      await context.secretReads.note(context, "source.url.read", owners.map(ownerTarget));
  }

  /** Gives the fields to store. It tries the whole definition first, so that a fault shows now and not at the first request. */
  function fieldsOf(id: string, base: OwnerFields, changes: SourceChanges, definition: Definition): OwnerFields {
    prepareSource(definition, deps.providers, changes.config);
    storedJob(definition);
    const { name, uid, throttleRate, group, metadata, paused } = changes;
    const own = defined({
      name,
      uid,
      throttleRate,
      group,
      metadata: metadata === null ? {} : metadata,
      paused: paused === null ? false : paused,
    });
    return { ...base, ...own, ...sealDefinition(vault, id, definition) };
  }

  /** Refuses changes that replace a secret. A masked URL that a client has written back stands for the real one. */
  function leavingSecrets({ settings }: Definition, changes: SourceChanges): SourceChanges {
    const { config, type = settings.type, publicUrl } = changes;
    if (Object.keys(defined(config ?? {})).length > 0 || type !== settings.type)
      requireScopes(principal, ["secrets"], "Changing a source's config or type");
    // A descriptor decides what the secret proves, so changing one is as good as replacing the secret.
    const { descriptor = changes.customScheme ? null : settings.descriptor } = changes;
    if (!isDeepStrictEqual(descriptor, settings.descriptor))
      requireScopes(principal, ["secrets"], "Changing a source's descriptor");
    const writtenBack = settings.publicUrl !== null && publicUrl === maskUrl(settings.publicUrl);
    return writtenBack ? { ...changes, publicUrl: settings.publicUrl } : changes;
  }

  function edit(
    ref: string,
    changes: SourceChanges,
    idempotency: IdempotencyKey | null,
    token?: string,
  ): Promise<OwnerRecord> {
    return retryingStale(async () => {
      const owner = await findOwner(context, ref);
      const current = openDefinition(vault, owner);
      const seesSecrets = hasScope(principal, "secrets");
      const definition = reviseDefinition(current, seesSecrets ? changes : leavingSecrets(current, changes));
      if (token) definition.secrets.token = token;
      const fields = fieldsOf(owner.id, owner, changes, definition);
      checkExpected(changes.expected, readable(owner, current, seesSecrets), readable(fields, definition, seesSecrets));
      const target = ownerTarget({ ...owner, name: fields.name });
      const changed = changesBetween(snapshotOf(owner, current), snapshotOf(fields, definition));
      const group = fields.group ? await findOrCreateGroup(context, fields.group) : undefined;
      const saved = await store.owners.revise({
        owner,
        fields,
        keyFingerprint: vault.fingerprint,
        now: clock.now(),
        entry: ifChanged(entryFor(context, token ? "source.url.rotate" : "source.update", target, changed)),
        idempotency,
      });
      scheduler.ownerChanged(owner.key);
      // This gives back the source's events that the group's lanes hold in memory.
      if (group && fields.paused && !owner.paused) scheduler.ownerChanged(group.key);
      deps.changed();
      return saved.owner;
    });
  }

  const sources: SourceCalls = {
    async create(input, options = {}) {
      const now = clock.now();
      const id = newId("src", now);
      const blank = { name: checkInput(input).uid ?? input.type, uid: null, metadata: {}, throttleRate: null };
      const definition = reviseDefinition(undefined, input);
      const fields = fieldsOf(id, blank, input, definition);
      const target = ownerTarget({ kind: "src", id, name: fields.name });
      const idempotency = idempotencyFor(options, "sources.create", now, () => [JSON.stringify(input)]);
      if (fields.group) await findOrCreateGroup(context, fields.group);
      const { owner } = await store.owners.create({
        kind: "src",
        id,
        fields,
        keyFingerprint: vault.fingerprint,
        now,
        ifExists: "conflict",
        entry: entryFor(context, "source.create", target, initialValues(snapshotOf(fields, definition), DEFAULTS)),
        idempotency,
      });
      deps.changed();
      if (owner.id !== id) await noteShown([owner]);
      return present(owner);
    },

    async upsert(input) {
      const { uid } = checkInput(input);
      if (!uid) throw invalid(["uid"], "is required", "missing");
      const edited = await ifFound(edit(uid, input, null));
      if (edited) return { ...present(edited), created: false };
      try {
        return { ...(await sources.create(input)), created: true };
      } catch (error) {
        // A conflict means that another process, starting at the same time, has just created the source.
        if (!hasCode(error, "conflict")) throw error;
        return { ...present(await edit(uid, input, null)), created: false };
      }
    },

    async get(ref) {
      const owner = await findOwner(context, ref);
      await noteShown([owner]);
      return present(owner);
    },

    typeOf: async (ref) => present(await findOwner(context, ref)).type,

    async list(options = {}) {
      const { q, group } = checkListOptions(options);
      const filter = { kind: "src", containing: q?.trim(), group } as const;
      const page = await store.owners.search(filter, pageRequest(options, "ascending", "src"));
      await noteShown(page.data);
      return mapPage(page, present);
    },

    async update(ref, changes) {
      const owner = await edit(ref, checkChanges(changes), null);
      await noteShown([owner]);
      return present(owner);
    },

    replace: async (ref, changes) => present(await edit(ref, checkChanges(changes), null)),

    async delete(ref) {
      scheduler.ownerChanged(
        await store.owners.remove("src", checkRef("source", ref), clock.now(), attributionFor(context)),
      );
      deps.changed();
      deps.pruner.wake();
    },

    async rotateToken(ref, options = {}) {
      const idempotency = idempotencyFor(options, `sources.rotateToken ${ref}`, clock.now());
      const token = newIngestToken();
      const owner = await edit(ref, {}, idempotency, token);
      const source = present(owner);
      // The entry of a rotation already says who was given the new URL, but a repeat of the call makes none.
      if (source.ingestToken !== token) await noteShown([owner]);
      return source;
    },
  };
  return sources;
}
