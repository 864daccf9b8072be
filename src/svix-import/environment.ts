import { createBranding } from "../access/branding.js";
import { DATABASE, entryFor } from "../domain/audit.js";
import { initialValues } from "../domain/audit-changes.js";
import { HookwrightError, ifFound } from "../domain/errors.js";
import { type CallOptions, idempotencyFor } from "../domain/idempotency.js";
import { formatSize } from "../domain/quantities.js";
import { newlyRetired, reviseVersions } from "../domain/routing/versions.js";
import { checker, faultsUnder } from "../domain/validation.js";
import type { SendingContext } from "../sending/context.js";
import { checkSchemas, checkVersions } from "../sending/contracts/version-input.js";
import { checkUnused } from "../sending/contracts/version-usage.js";
import { DEFAULTS, type EventType, type EventTypes, fieldsOf } from "../sending/event-types.js";
import type { Merge } from "../store/shared/event-types/event-types.js";
import {
  type Contents,
  type EnvironmentExport,
  EnvironmentInput,
  type LeftOut,
  MAX_DOCUMENT_BYTES,
  MAX_TYPES,
  readDocument,
  writeDocument,
} from "./environment-document.js";

// One type may have megabytes of schemas.
const PAGE_SIZE = 20;

const checkInput = checker(EnvironmentInput);

/** Copies the event types, the branding and the catalogue's settings between databases, in Svix's format. */
export interface Environment {
  /**
   * Gives the event types and the settings. It holds no application, endpoint, token or signing secret.
   *
   * @example
   * const json = JSON.stringify(await hooks.environment.export());
   */
  export(): Promise<EnvironmentExport>;
  /**
   * Creates or changes what the document has, all of it or none, and deletes nothing. `leftOut` lists the parts that have
   * no meaning here, such as Svix's connectors.
   *
   * @example
   * const { leftOut } = await hooks.environment.import({ eventTypes: [{ name: "invoice.paid" }] });
   */
  import(document: EnvironmentInput, options?: CallOptions): Promise<{ leftOut: LeftOut[] }>;
}

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** An export is held to the limits of an import, so that none is made that cannot be used. */
function requireImportable(types: number, bytes: number): void {
  if (types <= MAX_TYPES && bytes <= MAX_DOCUMENT_BYTES) return;
  const limits = `${MAX_TYPES} event types, and ${formatSize(MAX_DOCUMENT_BYTES)}`;
  throw new HookwrightError("conflict", `An export holds at most ${limits}. List the event types by pages instead.`);
}

export function createEnvironment(
  context: Omit<SendingContext, "acceptor" | "apps" | "maxPayloadBytes">,
  eventTypes: EventTypes,
): Environment {
  const { store, clock, scripts, contractCache, log } = context;

  async function checkType(type: Contents["types"][number], index: number): Promise<Merge["types"][number]> {
    const { name, versionsAt, ...given } = type;
    const stored = await ifFound(store.eventTypes.get(name));
    await faultsUnder(["eventTypes", String(index)], () => checkSchemas(given.schemas ?? {}, stored?.schemas ?? {}));
    const versions = await faultsUnder(versionsAt, async () => {
      if (!given.versions) return null;
      const current = stored?.versions ?? [];
      const changes = await checkVersions(given.versions, current, (code) => scripts.check(code, "downgrade"));
      // The store checks this again, but cannot say which type is at fault.
      reviseVersions(current, changes, 0);
      return { changes, clearance: await checkUnused(store, name, newlyRetired(current, changes)) };
    });
    return { name, changes: fieldsOf(given), versions };
  }

  return {
    async export() {
      const types: EventType[] = [];
      let bytes = 0;
      for (let iterator: string | null = null, done = false; !done; ) {
        const page = await eventTypes.list({ includeArchived: true, limit: PAGE_SIZE, iterator });
        types.push(...page.data);
        bytes += bytesOf(page.data);
        requireImportable(types.length, bytes);
        ({ iterator, done } = page);
      }
      const [branding, catalogue] = [await createBranding(context).get(), await store.preferences.getCatalogue()];
      const document = writeDocument(types, branding, catalogue, clock.now());
      requireImportable(types.length, bytesOf(document));
      return document;
    },

    async import(document, options = {}) {
      const contents = readDocument(checkInput(document));
      const { branding, catalogue, leftOut } = contents;
      const types: Merge["types"] = [];
      for (const [index, type] of contents.types.entries()) types.push(await checkType(type, index));
      const now = clock.now();
      const idempotency = idempotencyFor(options, "environment.import", now, () => [JSON.stringify(contents)]);
      const paths = leftOut.map(({ path }) => path);
      const summary = initialValues({ eventTypes: types.length, leftOut: paths }, { leftOut: [] });
      const entry = entryFor(context, "environment.import", DATABASE, summary);
      await store.environment.import({ types, defaults: DEFAULTS, branding, catalogue, now, entry, idempotency });
      if (types.some(({ versions }) => versions)) await contractCache.refresh();
      // Svix's SDKs discard the reply, so their users can learn of this only here and in the audit log.
      if (paths.length > 0) log.warn({ leftOut: paths }, "Parts of an imported environment were left out");
      return { leftOut };
    },
  };
}
