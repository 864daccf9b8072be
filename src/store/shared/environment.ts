import type { Attribution, AuditRecord } from "../../domain/audit.js";
import type { Snapshot } from "../../domain/audit-changes.js";
import { createIds } from "../../domain/ids.js";
import { writeEntry } from "./audit/writing.js";
import { eventTypes, type Merge } from "./event-types/event-types.js";
import { idempotentWrite } from "./idempotency.js";
import { type CatalogueSettings, preferences } from "./preferences.js";

export interface EnvironmentImport extends Pick<Merge, "types" | "defaults" | "now"> {
  /** Only the fields that are given change, here and in `catalogue`. */
  branding: Snapshot;
  catalogue: Partial<CatalogueSettings>;
  entry: AuditRecord;
}

export const environment = {
  /** Makes all of an import's changes, or none. Each change also gets the audit entry that it would get alone. */
  import: idempotentWrite(async (trx, { branding, catalogue, entry, ...merge }: EnvironmentImport): Promise<void> => {
    const { at, actor, address } = entry;
    const newId = createIds();
    const by = (): Attribution => ({ id: newId("aud", at), at, actor, address });
    await eventTypes.merge.run(trx, { ...merge, archiveOthers: false, dryRun: false, by: by(), idempotency: null });
    if (Object.keys(branding).length > 0) await preferences.setBranding.run(trx, branding, by());
    await preferences.updateCatalogue.run(trx, catalogue, by());
    await writeEntry(trx, entry);
  }),
};
