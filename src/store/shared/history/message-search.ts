import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { isId } from "../../../domain/ids.js";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import { MINUTE } from "../../../domain/quantities.js";
import type { MessageRecord, OwnerKind } from "../../../domain/records.js";
import { amongOwners, edgeAfter, numbers } from "../indexes.js";
import { labelAll, type OwnerLabel } from "../naming.js";
import { indexedScan } from "../operation.js";
import type { Db, Tables } from "../tables.js";
import { labelled, type MessageListFilter, toMessage, WITHOUT_PAYLOAD } from "./messages.js";
import { endedAt, fewInState, fewOf, MAX_FEW, MAX_WALK, type PageRange } from "./page-ranges.js";
import { narrowToText } from "./text-matches.js";

/** Ids are indexed by owner, so a search costs a seek for each owner. One page searches at most this many. */
const MAX_OWNERS = 20_000;
/** Keys are in the order of commits, which is the order of creation give or take this long. */
const COMMIT_SLACK_MS = MINUTE;

export interface SearchFilter extends MessageListFilter {
  kinds: OwnerKind[];
  ownerKeys?: number[] | undefined;
  /** This is a message's id or event id. */
  ref?: string | undefined;
}

export type FoundMessage = MessageRecord & { owner: OwnerLabel };

/** Finds the first key from `time` on. It bisects, so that messages need no index of times. */
async function keyAt(db: Db, time: number): Promise<number> {
  const rows = db.selectFrom("messages").select(["id", "created_at"]).limit(1);
  let [low, high] = [0, ((await rows.orderBy("id", "desc").executeTakeFirst())?.id ?? 0) + 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const row = await rows.where("id", ">=", middle).orderBy("id").executeTakeFirst();
    if (row && row.created_at < time) low = row.id + 1;
    else high = middle;
  }
  return low;
}

const between = (low: number, high: number): Expression<SqlBool> => sql`id >= ${low} and id < ${high}`;

/** Keeps those of a few messages that are in the range. Adding 0 makes the planner look up the few keys, and not walk the range. */
function among(few: Expression<SqlBool>, low: number, high: number): PageRange {
  return { where: sql`${few} and id + 0 >= ${low} and id + 0 < ${high}` };
}

/** Finds the messages that `ref` names among the next owners, and gives the last of those owners if there are more. */
async function named(
  db: Db,
  ref: string,
  afterOwner: number,
  ownerKeys: number[] | undefined,
): Promise<PageRange & { lastOwner: number | undefined }> {
  const later = db.selectFrom("owners").where("owners.id", ">", afterOwner).where(amongOwners("id", ownerKeys));
  const lastOwner = (await edgeAfter(later.select("id").orderBy("id"), MAX_OWNERS))?.id;
  const owners = later.where("owners.id", "<=", lastOwner ?? Number.MAX_SAFE_INTEGER);
  const own = sql`owner_id = ${sql.ref("owners.id")}`;
  const find = async (id: unknown): Promise<number[]> => {
    const key = sql<number | null>`(select id from ${sql.table("messages")} where ${own} and public_id = ${id})`;
    return (await owners.select(key.as("key")).where(key, "is not", null).execute()).map((row) => row.key as number);
  };
  // A provider's event id may look like one of our message ids.
  let keys = isId("msg", ref) ? await find(ref) : [];
  if (keys.length === 0)
    keys = await find(
      sql`(select message_public_id from ${sql.table("event_keys")} where ${own} and event_id = ${ref})`,
    );
  return { where: sql`id in ${numbers(keys)}`, lastOwner };
}

async function pageRangeOf(
  db: Db,
  filter: SearchFilter,
  low: number,
  high: number,
  order: "asc" | "desc",
): Promise<PageRange> {
  const owners = db
    .selectFrom("owners")
    .select("id")
    .where("kind", "in", filter.kinds)
    .where(amongOwners("id", filter.ownerKeys));
  const theirs = db.selectFrom("messages").select("id").where("owner_id", "in", owners);
  const few =
    (await fewInState(db, filter.state, {})) ??
    (filter.kinds.length === 1 || filter.ownerKeys ? await fewOf(theirs.limit(MAX_FEW + 1)) : undefined);
  if (few) return among(few, low, high);
  if (filter.after !== undefined) low = Math.max(low, await keyAt(db, filter.after - COMMIT_SLACK_MS));
  if (filter.before !== undefined) high = Math.min(high, await keyAt(db, filter.before + COMMIT_SLACK_MS));
  const rows = db.selectFrom("messages").select(["id", "created_at"]).where(between(low, high));
  const last = await edgeAfter(rows.orderBy("id", order), MAX_WALK);
  if (!last) return { where: between(low, high) };
  const where = order === "asc" ? between(low, last.id + 1) : between(last.id, high);
  return { where, edge: { id: String(last.id), at: last.created_at } };
}

export const messageSearch = {
  /**
   * Lists the messages of all owners, by key. An iterator is a key, or 0 for none. In a search for `ref` it is followed by `.`
   * and the last owner that has been searched.
   */
  list: indexedScan(async (db, filter: SearchFilter, page: PageRequest): Promise<Page<FoundMessage>> => {
    const [from = 0, afterOwner = 0] = (page.from ?? "0").split(".").map(Number);
    const order = page.backward ? "asc" : "desc";
    const [low, high] = page.backward ? [from + 1, Number.MAX_SAFE_INTEGER] : [0, from || Number.MAX_SAFE_INTEGER];
    const byRef = filter.ref === undefined ? undefined : await named(db, filter.ref, afterOwner, filter.ownerKeys);
    const kind = sql`(select kind from ${sql.table("owners")} where id = owner_id and deleted_at is null)`;
    const inOrder = (range: PageRange): SelectQueryBuilder<Tables, "messages", object> =>
      db
        .selectFrom("messages")
        .where(range.where)
        .where("created_at", ">=", filter.after ?? 0)
        .where("created_at", "<", filter.before ?? Number.MAX_SAFE_INTEGER)
        .where(labelled(filter))
        // Adding 0 keeps the planner on the range of keys, which is what bounds the work.
        .where(filter.ownerKeys ? sql<SqlBool>`owner_id + 0 in ${numbers(filter.ownerKeys)}` : sql<SqlBool>`true`)
        .where(kind, "in", filter.kinds)
        .orderBy("id", order);
    let pageRange = byRef ? among(byRef.where, low, high) : await pageRangeOf(db, filter, low, high, order);
    if (filter.search)
      pageRange = await narrowToText(db, pageRange, inOrder(pageRange), filter.search, { ...page, cursor: "id" });
    const rows = await inOrder(pageRange)
      .select([...WITHOUT_PAYLOAD, "owner_id"])
      .limit(page.limit + 1)
      .execute();
    const found = pageOf(rows, page, ({ id }) => (afterOwner ? `${id}.${afterOwner}` : String(id)));
    const messages = found.data.map((row) => ({ ...toMessage(row), ownerKey: row.owner_id }));
    const result = { ...found, data: (await labelAll(db, messages)) as FoundMessage[] };
    if (byRef?.lastOwner && found.done && !page.backward)
      return { ...result, iterator: `0.${byRef.lastOwner}`, done: false };
    return endedAt(result, pageRange, page);
  }),
};
