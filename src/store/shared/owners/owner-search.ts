import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import { anyHolds, fold, foldQuery } from "../../../domain/text-search.js";
import { numbers } from "../indexes.js";
import { paged } from "../keyset.js";
import type { Row, Tables } from "../tables.js";

const BATCH_ROWS = 1000;
/** This follows an owner's id in an iterator while the list is still among the exact matches. */
const EXACT = ".exact";

type Owners = SelectQueryBuilder<Tables, "owners", object>;

/**
 * Keeps the owners that may match, so that the rest never leave the database. SQL can fold only ASCII, so it keeps every
 * name that has anything else. It avoids LIKE, which would take wildcards from the text.
 */
function mayHold(text: string): Expression<SqlBool> {
  const names = sql`lower(' ' || name || ' ' || coalesce(uid, '') || ' ' || public_id || ' ')`;
  return sql`(octet_length(name) <> length(name) or replace(${names}, ${text}, '') <> ${names})`;
}

/** Finds the next `count` owners that match exactly, or else those that match only in part. */
async function matching(
  owners: Owners,
  sought: string,
  exactly: boolean,
  page: PageRequest,
  count: number,
): Promise<{ key: number; cursor: string }[]> {
  const candidates = owners.select(["id", "public_id", "uid", "name"]).where(mayHold(exactly ? ` ${sought} ` : sought));
  const found = [];
  for (let { from } = page; found.length < count; ) {
    const rows = await paged(candidates, "public_id", { ...page, from, limit: BATCH_ROWS }).execute();
    for (const { id, public_id, uid, name } of rows) {
      const names = [name, uid, public_id];
      const exact = names.some((each) => each !== null && fold(each) === sought);
      if (exact === exactly && anyHolds(names, sought))
        found.push({ key: id, cursor: exact ? public_id + EXACT : public_id });
    }
    if (rows.length <= BATCH_ROWS) break;
    from = rows.at(-1)?.public_id ?? null;
  }
  return found.slice(0, count);
}

/** Reads a page of the owners whose name, uid or id holds the text. Those of which one is the text come first. */
export async function searchOwners(owners: Owners, text: string, page: PageRequest): Promise<Page<Row<"owners">>> {
  const sought = foldQuery(text);
  const passes = page.backward ? [false, true] : [true, false];
  let from = page.from?.replace(EXACT, "") ?? null;
  const found = [];
  for (const exactly of passes.slice(from === null ? 0 : passes.indexOf(from !== page.from))) {
    found.push(...(await matching(owners, sought, exactly, { ...page, from }, page.limit + 1 - found.length)));
    from = null;
  }
  const { data, ...paging } = pageOf(found, page, ({ cursor }) => cursor);
  const rows = await owners
    .selectAll()
    .where("id", "in", numbers(data.map(({ key }) => key)))
    .execute();
  return { ...paging, data: data.flatMap(({ key }) => rows.find(({ id }) => id === key) ?? []) };
}
