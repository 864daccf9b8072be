import { AsyncResource } from "node:async_hooks";

const root = new AsyncResource("Hookwright");
// A module that is first imported during a request is evaluated in that request's context, and Node 20 has no call that leaves every context.
for (const key of Object.getOwnPropertySymbols(root))
  if (/^(kResourceStore|context_frame)$/.test(key.description ?? "")) Reflect.set(root, key, undefined);

/** Runs work that is no one caller's, so that neither it nor what it starts sees any `AsyncLocalStorage` of theirs. */
export function detached<Result>(work: () => Result): Result {
  // Each has a resource of its own, so that one's `enterWith` does not reach the next.
  return root.runInAsyncScope(() => new AsyncResource("Hookwright").runInAsyncScope(work));
}
