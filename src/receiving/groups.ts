import type { Static } from "typebox";
import { attributionFor } from "../domain/audit.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import type { OwnerRecord } from "../domain/records.js";
import { closed, GroupUid, ORDERED_PAGE_FIELDS, OwnerSearch } from "../domain/schemas.js";
import { checker, checkRef } from "../domain/validation.js";
import { findOrCreateGroup, findOwner } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import type { Loop } from "../runtime/loop.js";

/** Sources that share handlers and forwarding endpoints, such as all the shops that your customers have connected. */
export interface Group {
  id: string;
  /** The name that its sources give as their `group`. */
  uid: string;
  createdAt: Date;
}

export const GroupListOptions = closed({ ...ORDERED_PAGE_FIELDS, q: OwnerSearch });
export type GroupListOptions = Static<typeof GroupListOptions>;

const checkListOptions = checker(GroupListOptions);
const checkUid = checker(closed({ group: GroupUid }));

/** The calls on groups themselves. In each, `group` is an id or a uid. */
export interface GroupCalls {
  /**
   * Creates the group with this uid, unless it exists. A source or a handler that names a group creates it too, so call
   * this only to add an endpoint before either.
   *
   * @example
   * await hooks.groups.upsert("shops");
   */
  upsert(uid: string): Promise<Group & { created: boolean }>;
  /** Reads one group. It rejects with `not_found` if there is none. */
  get(group: string): Promise<Group>;
  /** Lists the groups, oldest first by default. `sources.list({ group })` lists the sources of one. */
  list(options?: GroupListOptions): Promise<Page<Group>>;
  /** Deletes a group with its endpoints, and cancels their waiting deliveries. It rejects with `conflict` while it has sources. */
  delete(group: string): Promise<void>;
}

function present({ id, uid, createdAt }: OwnerRecord): Group {
  return { id, uid: uid as string, createdAt: new Date(createdAt) };
}

export function createGroups(context: Context, deps: { changed(): void; pruner: Pick<Loop, "wake"> }): GroupCalls {
  const { store, scheduler, clock } = context;
  return {
    async upsert(uid) {
      const group = await findOrCreateGroup(context, checkUid({ group: uid }).group);
      return { ...present(group), created: group.created };
    },

    get: async (ref) => present(await findOwner(context, ref)),

    async list(options = {}) {
      const filter = { kind: "grp", containing: checkListOptions(options).q?.trim() } as const;
      return mapPage(await store.owners.search(filter, pageRequest(options, "ascending", "grp")), present);
    },

    async delete(ref) {
      scheduler.ownerChanged(
        await store.owners.remove("grp", checkRef("group", ref), clock.now(), attributionFor(context)),
      );
      deps.changed();
      deps.pruner.wake();
    },
  };
}
