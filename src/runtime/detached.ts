import { AsyncResource } from "node:async_hooks";

const root = new AsyncResource("Hookwright");
// A module that is first imported during a request is evaluated in that request's context. Node 20 has no call that
// leaves every context, so the stores that `root` has captured are cleared by hand.
for (const key of Object.getOwnPropertySymbols(root))
  if (/^(kResourceStore|context_frame)$/.test(key.description ?? "")) Reflect.set(root, key, undefined);

/**
 * Runs background work outside its caller's context, so that neither it nor what it starts sees the host's
 * `AsyncLocalStorage` values.
 */
export function detached<Result>(work: () => Result): Result {
  // Each call gets a resource of its own, so that an `enterWith` in one does not reach the next.
  return root.runInAsyncScope(() => new AsyncResource("Hookwright").runInAsyncScope(work));
}
