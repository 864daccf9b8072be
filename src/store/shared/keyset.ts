import { type SelectQueryBuilder, sql } from "kysely";
import { mapPage, type Page, type PageRequest, pageOf, scanOrder } from "../../domain/paging.js";

/** Reads one row more than the page holds, which tells whether it is the last. */
export function paged<DB, From extends keyof DB, Out>(
  query: SelectQueryBuilder<DB, From, Out>,
  column: string,
  page: PageRequest,
): SelectQueryBuilder<DB, From, Out> {
  const ascending = scanOrder(page) === "ascending";
  const rest = page.from === null ? query : query.where(sql.ref(column), ascending ? ">" : "<", page.from);
  return rest.orderBy(sql.ref(column), ascending ? "asc" : "desc").limit(page.limit + 1);
}

/** Reads one page of the rows, in the order of one of their columns. */
export async function readPage<
  DB,
  From extends keyof DB,
  Column extends string,
  Out extends Record<Column, string>,
  Item,
>(
  query: SelectQueryBuilder<DB, From, Out>,
  column: Column,
  page: PageRequest,
  convert: (row: Out) => Item,
): Promise<Page<Item>> {
  const rows = await paged(query, column, page).execute();
  return mapPage(
    pageOf(rows, page, (row) => row[column]),
    convert,
  );
}
