import { KIB } from "../../domain/quantities.js";

/** A delivery in memory takes one slot for each 64 KiB begun. So slots bound both sockets and bytes. */
export const SLOT_BYTES = 64 * KIB;
export const TOTAL_SLOTS = 4096;

export function slotsFor(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / SLOT_BYTES));
}

export interface Holder {
  ownerKey: number;
  slots: number;
  /** Whether the endpoint's latest attempt succeeded, failed, or has yet to end. */
  standing: "proven" | "failing" | "unknown";
}

/**
 * The process's slots. An endpoint may hold a share of what is still free, so that the more endpoints hang, the less
 * each of them holds, and some slots are always left for one that answers.
 */
export class Capacity {
  readonly #total: number;
  readonly #byOwner = new Map<number, number>();
  #free: number;

  constructor(total = TOTAL_SLOTS) {
    this.#total = total;
    this.#free = total;
  }

  /** How many more slots the holder may take. */
  room(holder: Holder): number {
    const free = this.#free;
    if (free <= 0) return 0;
    if (holder.standing !== "proven") {
      if (holder.standing === "failing" && free < this.#total / 8) return 0;
      // One application's doubtful endpoints get at most seven eighths of what the others leave.
      if ((this.#byOwner.get(holder.ownerKey) ?? 0) >= 7 * free) return 0;
    }
    return Math.max(0, Math.ceil(free / 16) - holder.slots);
  }

  /** Negative to give back. */
  take(holder: Holder, slots: number): void {
    holder.slots += slots;
    this.#free -= slots;
    this.#byOwner.set(holder.ownerKey, (this.#byOwner.get(holder.ownerKey) ?? 0) + slots);
  }

  forgetIdleOwners(): void {
    for (const [ownerKey, slots] of this.#byOwner) if (slots === 0) this.#byOwner.delete(ownerKey);
  }
}
