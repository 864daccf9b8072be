import { channel } from "node:diagnostics_channel";

// A host's tracing listens on this channel, and adds headers to every request that undici makes.
const created = channel("undici:request:create");

/** These headers carry a host's own data, and say nothing that an endpoint needs. */
const PRIVATE = new Set(["tracestate", "baggage"]);

/** Runs `dispatch`, and first gives `found` the request's live list of headers if a host is listening to undici. */
export function watchHeaders(dispatch: () => void, found: (headers: unknown[]) => void): void {
  if (!created.hasSubscribers) return void dispatch();
  const listener = (message: unknown): void => found((message as { request: { headers: unknown[] } }).request.headers);
  created.subscribe(listener);
  try {
    dispatch();
  } finally {
    created.unsubscribe(listener);
  }
}

const pairsOf = (list: readonly unknown[]): [name: string, value: unknown][] =>
  list.flatMap((name, at) => (at % 2 === 0 ? [[String(name), list[at + 1]] as [string, unknown]] : []));

/**
 * Removes the headers that a host has added, if they repeat one of `ours` or are private. Both are flat lists of names
 * and values.
 */
export function dropAdded(live: unknown[], ours: readonly string[]): void {
  const own = pairsOf(ours);
  const names = new Set(own.map(([name]) => name.toLowerCase()));
  const added = pairsOf(live).filter(([name]) => !names.has(name.toLowerCase()) && !PRIVATE.has(name.toLowerCase()));
  live.splice(0, live.length, ...ours, ...added.flat());
}
