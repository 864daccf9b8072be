import { invalid } from "./errors.js";
import { type IdPrefix, isId } from "./ids.js";

const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 250;

export type Order = "ascending" | "descending";

export interface PageRequest {
  limit: number;
  order: Order;
  /** The page holds the rows that follow this one in `order` or, going `backward`, that precede it. */
  from: string | null;
  backward: boolean;
  /** Whether a list of history may stop looking before the page is full. */
  endEarly?: boolean | undefined;
}

/**
 * One page of a list. Pass `iterator` back for the next page, or `prevIterator` for the one before.
 *
 * @example
 * let iterator: string | null = null;
 * for (let done = false; !done; ) {
 *   const page: Page<Application> = await hooks.apps.list({ iterator });
 *   for (const app of page.data) console.log(app.name);
 *   ({ iterator, done } = page);
 * }
 */
export interface Page<T> {
  data: T[];
  iterator: string | null;
  prevIterator: string | null;
  /** Whether this is the last page. A page may be short, or empty, and not be the last. */
  done: boolean;
  /** The time that the search had reached, on a page that has ended early. */
  searchedTo?: Date;
}

/** Reads a list's paging options. The iterator must be an id with the prefix `form`, or match it. Null allows any. */
export function pageRequest(
  options: Partial<Pick<PageRequest, "limit" | "order" | "endEarly"> & Pick<Page<never>, "iterator">>,
  defaultOrder: Order,
  form: IdPrefix | RegExp | null,
): PageRequest {
  const { limit = DEFAULT_PAGE_SIZE, iterator, order = defaultOrder } = options;
  const backward = iterator?.startsWith("-") ?? false;
  const from = iterator?.replace(/^-?~?/, "") || null;
  if (from !== null && form !== null && !(typeof form === "string" ? isId(form, from) : form.test(from)))
    throw invalid(["iterator"], "is not an iterator of this list");
  return { limit, order, backward, from, endEarly: options.endEarly };
}

/**
 * Gives the order in which to read rows. Going backward it is reversed, so that the rows nearest the iterator come
 * first.
 */
export function scanOrder({ order, backward }: PageRequest): Order {
  return (order === "ascending") === backward ? "descending" : "ascending";
}

/** Makes a page from rows in scan order. Any rows beyond `count` only show that there are more. */
export function pageOf<T>(rows: T[], request: PageRequest, idOf: (row: T) => string, count = request.limit): Page<T> {
  const data = rows.slice(0, count);
  if (request.backward) data.reverse();
  const [first, last] = [data[0], data.at(-1)];
  // Only an event type's name can start with a dash. The tilde keeps it from reading as "backward".
  const cursor = (row: T): string => idOf(row).replace(/^-/, "~-");
  return {
    data,
    iterator: last === undefined ? null : cursor(last),
    prevIterator: first === undefined ? null : `-${cursor(first)}`,
    done: rows.length <= count,
  };
}

export function mapPage<T, U>(page: Page<T>, convert: (item: T) => U): Page<U> {
  return { ...page, data: page.data.map((item) => convert(item)) };
}
