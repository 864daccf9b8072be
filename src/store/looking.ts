import { detached } from "../runtime/detached.js";

/** A process looks this often while other processes are writing, and at the quiet pace once they have stopped. */
const EAGER_MS = 50;
// This pace still finds an outbox row within a quarter of a second, and keeps an idle process under a hundredth of a
// core.
const QUIET_MS = 200;
const QUIET_AFTER_MS = 10_000;

/**
 * Calls `look` again and again for other processes' writes, and less often once it has found none for a while. Returns
 * a function that stops it.
 */
export function keepLooking(look: () => boolean | Promise<boolean>): () => void {
  let foundAt = performance.now();
  let timer: NodeJS.Timeout | undefined = detached(() => setTimeout(next, 0));

  async function next(): Promise<void> {
    try {
      if (await look()) foundAt = performance.now();
    } catch {
      // The error can be ignored, because the next look finds the same change.
    }
    if (timer) timer = setTimeout(next, performance.now() - foundAt < QUIET_AFTER_MS ? EAGER_MS : QUIET_MS);
  }

  return () => {
    clearTimeout(timer);
    timer = undefined;
  };
}
