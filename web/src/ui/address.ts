import { useEffect, useState } from "react";
import { useLocation, useNavigationType, useSearchParams } from "react-router";

/** Keeps state in the query string, so that a link or a reload keeps it. Never put a secret here. */
export function useParam<Value extends string = string>(
  name: string,
  fallback: NoInfer<Value>,
  allowed?: readonly Value[],
): [Value, (value: Value) => void] {
  const [params, setParams] = useSearchParams();
  const given = params.get(name) as Value | null;
  const set = (value: Value): void => {
    // The query is read from the address and not from React's state, so that two changes in one event both hold.
    const next = new URLSearchParams(location.search);
    if (value === fallback) next.delete(name);
    else next.set(name, value);
    setParams(next, { replace: true });
  };
  return [given !== null && (allowed?.includes(given) ?? true) ? given : fallback, set];
}

const FIRST_PAGE: string[] = [];
const storedIterators = (list: string): string[] => history.state?.pages?.[list] ?? FIRST_PAGE;

/**
 * Keeps the iterators of the pages that a list has passed in the browser's history entry, so that Back, Forward and a
 * reload return to the same page. They are not in the address, where they would grow with every page.
 */
export function useIterators(list: string): [string[], (iterators: string[]) => void] {
  const { key } = useLocation();
  const returned = useNavigationType() === "POP";
  const [kept, keep] = useState({ list, key, iterators: storedIterators(list) });
  const outdated = kept.list !== list || (returned && kept.key !== key);
  const iterators = outdated ? storedIterators(list) : kept.iterators;
  if (outdated || kept.key !== key) keep({ list, key, iterators });
  // biome-ignore lint/correctness/useExhaustiveDependencies: the router empties the entry whenever it makes a new key
  useEffect(() => {
    if (storedIterators(list).join() === iterators.join()) return;
    history.replaceState({ ...history.state, pages: { ...history.state?.pages, [list]: iterators } }, "");
  }, [list, key, iterators]);
  return [iterators, (next) => keep({ list, key, iterators: next })];
}
