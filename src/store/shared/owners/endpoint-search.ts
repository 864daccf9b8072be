import { maskUrl } from "../../../domain/masking.js";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import { anyHolds, foldQuery } from "../../../domain/text-search.js";
import { EVERYTHING, endedAt, MAX_WALK } from "../history/page-ranges.js";
import { amongOwners } from "../indexes.js";
import { type EndpointLabel, labelAll, type OwnerLabel } from "../naming.js";
import { scan } from "../operation.js";

export interface EndpointSearch {
  text: string;
  ownerKeys: number[] | undefined;
  /** Whether URLs are compared with their secrets masked, so that a search cannot spell one out. */
  masked: boolean;
}

export const endpointSearch = {
  /** Lists the endpoints whose id, uid or URL holds the text, newest first, but not the operator's own. An iterator is a key. */
  list: scan(
    async (
      db,
      { text, ownerKeys, masked }: EndpointSearch,
      page: PageRequest,
    ): Promise<Page<EndpointLabel & { owner: OwnerLabel }>> => {
      const shown = (url: string): string => (masked ? maskUrl(url) : url);
      // A part of a URL is sought as it is typed, and a whole one also as it is shown.
      const sought = [...new Set([text, shown(text)])].map(foldQuery);
      const rows = await db
        .selectFrom("endpoints")
        .select(["id", "public_id", "uid", "url", "created_at"])
        .where(amongOwners("owner_id", ownerKeys))
        .where("owner_kind", "<>", "ops")
        .where("deleted_at", "is", null)
        .$if(page.from !== null, (query) => query.where("id", page.backward ? ">" : "<", Number(page.from)))
        .orderBy("id", page.backward ? "asc" : "desc")
        .limit(MAX_WALK + 1)
        .execute();
      const last = rows.length > MAX_WALK ? rows[MAX_WALK - 1] : undefined;
      const matches = rows.slice(0, MAX_WALK).filter(({ public_id, uid, url }) => {
        const names = [public_id, uid, shown(url)];
        return sought.some((each) => anyHolds(names, each));
      });
      const found = pageOf(matches, page, ({ id }) => String(id));
      const labelled = await labelAll(
        db,
        found.data.map(({ id }) => ({ endpointKey: id })),
      );
      const data = labelled.flatMap(({ endpoint, owner }) => (endpoint && owner ? { ...endpoint, owner } : []));
      const range = { where: EVERYTHING, ...(last && { edge: { id: String(last.id), at: last.created_at } }) };
      return endedAt({ ...found, data }, range, page);
    },
  ),
};
