import { QueryClient, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useIterators } from "../ui/address";
import { ApiError, call, type Query, withQuery } from "./client";
import type { Page } from "./types";

const PAGE_SIZE = 25;

const mayPass = (error: Error): boolean => error instanceof ApiError && (error.status === 0 || error.status >= 500);

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server may be on this machine, so the browser's idea of being offline says nothing.
    queries: { staleTime: 2000, networkMode: "always", retry: (count, error) => count < 1 && mayPass(error) },
  },
});

interface ReadOptions<T> {
  query?: Query;
  raw?: readonly string[];
  /** How often to read again while the tab is in view. */
  everyMs?: number | false | ((data: T | undefined) => number | false);
  /** Whether to go on showing the last answer for the same path while another query loads. */
  keep?: boolean;
}

/** Reads a path of the API, or nothing while `path` is null. */
export function useApi<T>(path: string | null, options: ReadOptions<T> = {}): UseQueryResult<T> {
  const { query, raw, everyMs = false, keep } = options;
  return useQuery<T>({
    queryKey: [path, withQuery("", query), raw],
    queryFn: ({ signal }) => call<T>("GET", path as string, { query, raw, signal }),
    enabled: path !== null,
    refetchInterval: ({ state }) => (typeof everyMs === "function" ? everyMs(state.data) : everyMs),
    placeholderData: (data, last) => (keep && last?.queryKey[0] === path ? data : undefined),
  });
}

/** Makes a change through the API, and then reloads everything that is on the screen. */
export async function change<T = void>(
  method: "POST" | "PUT" | "PATCH" | "DELETE",
  path: string,
  body?: unknown,
  options: { query?: Query /** False when the page is about to be left. */; refresh?: boolean } = {},
): Promise<T> {
  const result = await call<T>(method, path, { body, query: options.query });
  await queryClient.invalidateQueries({ refetchType: options.refresh === false ? "none" : "active" });
  return result;
}

export interface Paged<T> {
  result: UseQueryResult<Page<T>>;
  /** The page's number, counted from 1. */
  number: number;
  next: (() => void) | undefined;
  previous: (() => void) | undefined;
}

interface Trail {
  /** The iterator of the page that is shown. The first page has none. */
  iterator: string | undefined;
  paged<T>(result: UseQueryResult<Page<T>>): Paged<T>;
}

/** Remembers the iterators of the pages passed, for going back. It returns to the first page when `list` changes. */
export function useTrail(list: string): Trail {
  const [trail, setTrail] = useIterators(list);
  return {
    iterator: trail.at(-1),
    paged(result) {
      const iterator = result.data?.done === false && !result.isPlaceholderData ? result.data.iterator : null;
      return {
        result,
        number: trail.length + 1,
        next: iterator ? () => setTrail([...trail, iterator]) : undefined,
        previous: trail.length > 0 ? () => setTrail(trail.slice(0, -1)) : undefined,
      };
    },
  };
}

/** Reads a list a page at a time. It returns to the first page when the path or the query changes. */
export function usePaged<T>(path: string, options: ReadOptions<Page<T>> = {}): Paged<T> {
  const { iterator, paged } = useTrail(withQuery(path, options.query));
  const query = { limit: PAGE_SIZE, ...options.query, iterator };
  return paged(useApi<Page<T>>(path, { keep: true, ...options, query }));
}
