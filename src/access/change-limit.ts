import { MINUTE } from "../domain/quantities.js";

export const MAX_CHANGES_A_MINUTE = 300;

/**
 * Limits the changes that each owner's customers make through this process. Test events, resends and trials of a
 * script cost the operator, and nothing else bounds how many there are.
 */
export class ChangeLimit {
  readonly #made = new Map<string, number>();
  #countedSince = 0;

  /** Counts a change and returns 0. If the owner is at the limit, it returns how many milliseconds to wait instead. */
  take(ownerId: string): number {
    const now = performance.now();
    if (this.#made.size === 0 || now - this.#countedSince >= MINUTE) {
      this.#made.clear();
      this.#countedSince = now;
    }
    const made = this.#made.get(ownerId) ?? 0;
    if (made >= MAX_CHANGES_A_MINUTE) return MINUTE - (now - this.#countedSince);
    this.#made.set(ownerId, made + 1);
    return 0;
  }
}
