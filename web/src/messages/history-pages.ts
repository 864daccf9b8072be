import { useQuery } from "@tanstack/react-query";
import { call, type Query, withQuery } from "../api/client";
import { type Paged, useTrail } from "../api/queries";
import type { Page } from "../api/types";

const PAGE_SIZE = 25;
const MAX_CALLS = 20;
/** A call that searches for text may read megabytes, so fewer are made before the user is asked. */
const MAX_SEARCH_CALLS = 5;

/** Reads a list whose pages may end early, until a page has something or `calls` are made. */
export async function readOn<T>(path: string, query: Query, signal: AbortSignal, calls = MAX_CALLS): Promise<Page<T>> {
  const page = await call<Page<T>>("GET", path, { query, signal });
  if (page.done || page.data.length > 0 || calls === 1) return page;
  return readOn(path, { ...query, iterator: page.iterator }, signal, calls - 1);
}

/**
 * Works as `usePaged` does, for a list whose filtered pages may end early, and reads on until it has found something. A
 * list that is read again every `everyMs` does not read on, because that would keep the server scanning.
 */
export function useHistoryPages<T>(path: string, query: Query, everyMs: number | false = false): Paged<T> {
  const list = withQuery(path, query);
  const trail = useTrail(list);
  const repeats = trail.iterator === undefined && everyMs;
  const calls = repeats ? 1 : query.q ? MAX_SEARCH_CALLS : MAX_CALLS;

  const result = useQuery<Page<T>>({
    queryKey: ["history", path, list, trail.iterator, repeats],
    queryFn: ({ signal }) => readOn<T>(path, { ...query, limit: PAGE_SIZE, iterator: trail.iterator }, signal, calls),
    refetchInterval: repeats,
    placeholderData: (data, last) => (last?.queryKey[2] === list ? data : undefined),
  });
  return trail.paged(result);
}
