import { useSearchParams } from "react-router";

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
