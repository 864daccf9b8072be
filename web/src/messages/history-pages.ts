import { useQuery } from "@tanstack/react-query";
import { call, type Query, withQuery } from "../api/client";
import { type Paged, useTrail } from "../api/queries";
import type { Page } from "../api/types";

const PAGE_SIZE = 25;
const MAX_CALLS = 20;

/**
 * Works as `usePaged` does, for a list whose filtered pages may end early, and reads on until it has found something. A
 * list that is read again every `everyMs` does not read on, because that would keep the server scanning.
 */
export function useHistoryPages<T>(path: string, query: Query, everyMs: number | false = false): Paged<T> {
  const list = withQuery(path, query);
  const trail = useTrail(list);
  const repeats = trail.iterator === undefined && everyMs;

  const result = useQuery<Page<T>>({
    queryKey: ["history", path, list, trail.iterator, repeats],
    async queryFn({ signal }) {
      let iterator = trail.iterator ?? null;
      for (let calls = 1; ; calls++) {
        const page = await call<Page<T>>("GET", path, { query: { ...query, limit: PAGE_SIZE, iterator }, signal });
        if (page.done || page.data.length > 0 || repeats || calls === MAX_CALLS) return page;
        iterator = page.iterator;
      }
    },
    refetchInterval: repeats,
    placeholderData: (data, last) => (last?.queryKey[2] === list ? data : undefined),
  });
  return trail.paged(result);
}
