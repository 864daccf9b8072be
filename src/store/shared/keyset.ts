import { type SelectQueryBuilder, sql } from "kysely";
import { type PageRequest, scanOrder } from "../../domain/paging.js";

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
