import { HookwrightError } from "../../../domain/errors.js";
import { requireKey } from "../access/key-check.js";
import { eventTypes } from "../event-types/event-types.js";
import { type Calls, lookup, type Operation, write } from "../operation.js";
import { endpoints } from "./endpoints.js";
import { owners } from "./owners.js";

const IMPORTABLE = { owners, endpoints, eventTypes };

type CallOf<Group extends keyof typeof IMPORTABLE, Method extends "create" | "update"> = [
  Group,
  Method,
  Parameters<Calls<(typeof IMPORTABLE)[Group]>[Method]>,
];

/** A call that creates or updates an imported resource: its group, its method and its arguments. */
export type ImportedWrite = {
  [Group in keyof typeof IMPORTABLE]: CallOf<Group, "create"> | CallOf<Group, "update">;
}[keyof typeof IMPORTABLE];

export interface ImportedResource {
  id: string;
  previous: string | undefined;
  sealed: string;
  keyFingerprint: string;
  write: ImportedWrite | null;
}

/** An import keeps an encrypted record of each resource as it last saw it. */
export const imports = {
  get: lookup(async (db, id: string): Promise<string | undefined> => {
    return (await db.selectFrom("imports").select("sealed").where("public_id", "=", id).executeTakeFirst())?.sealed;
  }),

  /** Commits a resource and its record together. Rejects with `stale_revision` unless the record was `previous`. */
  save: write(async (trx, { id, previous, sealed, keyFingerprint, write: call }: ImportedResource) => {
    await requireKey(trx, keyFingerprint);
    const record = trx.selectFrom("imports").select("sealed").where("public_id", "=", id);
    const row = await record.forUpdate().executeTakeFirst();
    if (row?.sealed !== previous) throw new HookwrightError("stale_revision", "Another import is changing it.");
    if (call) {
      const [group, method, args] = call;
      const operation: Operation = IMPORTABLE[group][method];
      await operation.run(trx, ...args);
    }
    await (row
      ? trx.updateTable("imports").set({ sealed }).where("public_id", "=", id).execute()
      : trx.insertInto("imports").values({ public_id: id, sealed }).execute());
  }),
};
