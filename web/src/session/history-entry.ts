import type { stored } from "./place";

/**
 * A value that is kept in this frame's history entry, and in each that is made from it. Back and Forward bring back that
 * entry's own value. It needs no storage, which a third party's iframe may not have.
 */
export function historyEntryValue(key: string): ReturnType<typeof stored> {
  let value: string | null = history.state?.[key] ?? null;
  const listeners = new Set<() => void>();

  // The router replaces an entry's whole state, so the value is added to every write.
  for (const method of ["pushState", "replaceState"] as const) {
    const write = history[method].bind(history);
    history[method] = (state, ...rest) => write({ ...state, [key]: value }, ...rest);
  }

  function set(next: string | null): void {
    const changed = next !== value;
    value = next;
    history.replaceState(history.state, "");
    if (changed) for (const listener of listeners) listener();
  }

  // An entry without the key has just been made from this one, by a link to a fragment.
  // The event's state is read, because another value's listener may already have written to the history's.
  addEventListener("popstate", ({ state }) => set(key in (state ?? {}) ? state[key] : value));

  return {
    get: () => value,
    set,
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
