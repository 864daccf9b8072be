import { detached } from "../runtime/detached.js";

const EAGER_MS = 50;
// It keeps an outbox row within a quarter of a second, and an idle process under a hundredth of a core.
const QUIET_MS = 200;
const QUIET_AFTER_MS = 10_000;

/** Calls `look` for other processes' writes, less often once it has found none for a while. Returns what stops it. */
export function keepLooking(look: () => boolean | Promise<boolean>): () => void {
  let foundAt = performance.now();
  let timer: NodeJS.Timeout | undefined = detached(() => setTimeout(next, 0));

  async function next(): Promise<void> {
    try {
      if (await look()) foundAt = performance.now();
    } catch {
      // Safe to skip: the next look finds the same change.
    }
    if (timer) timer = setTimeout(next, performance.now() - foundAt < QUIET_AFTER_MS ? EAGER_MS : QUIET_MS);
  }

  return () => {
    clearTimeout(timer);
    timer = undefined;
  };
}
