import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import type { AuditRecord } from "../../../domain/audit.js";
import { firstIdAt, timeOfId } from "../../../domain/ids.js";
import { mapPage, type Page, type PageRequest, pageOf, scanOrder } from "../../../domain/paging.js";
import { edgeAfter } from "../indexes.js";
import { indexedScan, write } from "../operation.js";
import type { Db, Row, Tables } from "../tables.js";
import { actorHash, toEntry } from "./rows.js";
import { withoutDeleted, writeEntries } from "./writing.js";

/** One page looks at no more entries than this, and ends early if too few of them match. */
const MAX_SCANNED = 20_000;
/** Each value of a filter is a range of its index. A filter with more values than this is not read by its index. */
const MAX_RANGES = 50;

/** An entry must have one of the values in each list that is given. */
export interface AuditFilter {
  endpointIds?: string[] | undefined;
  ownerIds?: string[] | undefined;
  actorIds?: string[] | undefined;
  actions?: string[] | undefined;
  actorKinds?: string[] | undefined;
  after?: number | undefined;
  before?: number | undefined;
  /** A customer sees only what concerns an endpoint, and only their own reads of secrets. */
  forCustomer: boolean;
}

/** Each of these columns leads an index. The first that a filter names is likely to leave the fewest entries. */
const INDEXED = [
  ["endpointIds", "endpoint_public_id"],
  ["ownerIds", "owner_public_id"],
  ["actorIds", "actor_hash"],
  ["actions", "action"],
  ["actorKinds", "actor_kind"],
] as const;

/** The portal shows no consumers, so it shows no seek either. What staff dismiss from their overview is their own affair. */
const SHOWN_TO_CUSTOMER = sql<SqlBool>`endpoint_public_id || '' is not null
  and (action not like '%.read' or actor_kind || '' = 'portal') and action not like '%.seek'
  and action not like '%.dismiss'`;

type Range = SelectQueryBuilder<Tables, "audit", object>;

/** Gives the ranges of one index that hold every match, each in the page's order, and the conditions that remain. */
function plan(db: Db, filter: AuditFilter, page: PageRequest): { ranges: Range[]; rest: Expression<SqlBool>[] } {
  const stored = { ...filter, actorIds: filter.actorIds?.map(actorHash) };
  const given = INDEXED.flatMap(([name, column]) => (stored[name] ? [{ column, values: stored[name] }] : []));
  if (given.some(({ values }) => values.length === 0)) return { ranges: [], rest: [] };
  const ascending = scanOrder(page) === "ascending";
  let all = db.selectFrom("audit").orderBy("public_id", ascending ? "asc" : "desc");
  if (page.from !== null) all = all.where("public_id", ascending ? ">" : "<", page.from);
  if (filter.after !== undefined) all = all.where("public_id", ">", firstIdAt("aud", filter.after));
  if (filter.before !== undefined) all = all.where("public_id", "<", firstIdAt("aud", filter.before));

  const leading = given.find(({ values }) => values.length <= MAX_RANGES);
  // Appending '' keeps the planner off the other columns' indexes.
  const rest = given
    .filter((each) => each !== leading)
    .map(({ column, values }) => sql<SqlBool>`${sql.ref(column)} || '' in (${sql.join(values)})`);
  return {
    ranges: leading?.values.map((value) => all.where(sql.ref(leading.column), "=", value)) ?? [all],
    rest: filter.forCustomer ? [...rest, SHOWN_TO_CUSTOMER] : rest,
  };
}

async function list(db: Db, filter: AuditFilter, page: PageRequest): Promise<Page<AuditRecord>> {
  const { ranges, rest } = plan(db, filter, page);
  const ascending = scanOrder(page) === "ascending";
  const inOrder = (a: string, b: string): number => (a < b === ascending ? -1 : 1);

  const edges: string[] = [];
  for (const range of rest.length > 0 ? ranges : []) {
    const last = await edgeAfter(range.select("public_id"), Math.ceil(MAX_SCANNED / ranges.length));
    if (last) edges.push(last.public_id);
  }
  const [edge] = edges.sort(inOrder);

  let rows: Row<"audit">[] = [];
  for (const range of ranges) {
    // Once a page has been filled, another range can add only what comes before its end.
    const end = rows[page.limit]?.public_id ?? edge;
    const bounded = end === undefined ? range : range.where("public_id", ascending ? "<=" : ">=", end);
    const matching = bounded.selectAll().where((eb) => eb.and(rest));
    rows.push(...(await matching.limit(page.limit + 1).execute()));
    rows = rows.sort((a, b) => inOrder(a.public_id, b.public_id)).slice(0, page.limit + 1);
  }

  // A deleted owner's entries are erased in batches, and a reader must not see those that are still to come.
  const found = mapPage(
    pageOf(await withoutDeleted(db, rows), page, (row) => row.public_id),
    toEntry,
  );
  if (!found.done || edge === undefined) return found;
  const onward = page.backward ? { prevIterator: `-${edge}` } : { iterator: edge };
  return { ...found, ...onward, done: false, searchedTo: new Date(timeOfId(edge)) };
}

export const audit = {
  list: indexedScan(list),

  /** Records what comes with no other write, such as the reading of a secret. */
  record: write(writeEntries),
};
