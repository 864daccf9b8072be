import { KIB } from "../../domain/quantities.js";
import type { MessageContent } from "../../domain/records.js";
import { memoryOfProcess } from "../../runtime/memory.js";

export const TOTAL_SLOTS = 4096;
/** A delivery in memory takes one slot for each of these begun. So slots bound both sockets and bytes. */
export const SLOT_BYTES = Math.min(64 * KIB, Math.ceil(memoryOfProcess() / 8 / TOTAL_SLOTS));

export function sizeOf(message: Pick<MessageContent, "body" | "extra" | "params">): number {
  return message.body.length + (message.extra?.length ?? 0) + (message.params?.length ?? 0);
}

export function slotsFor(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / SLOT_BYTES));
}

export interface Holder {
  ownerKey: number;
  slots: number;
  /** Whether the endpoint's latest attempt succeeded, failed, or has yet to end. */
  standing: "proven" | "failing" | "unknown";
}

/** The share of all slots that a delivery must leave to those that are more likely to give theirs back soon. */
const KEPT_FREE = {
  proven: { small: 0, large: 1 / 8 },
  unknown: { small: 1 / 32, large: 1 / 4 },
  failing: { small: 1 / 8, large: 1 / 2 },
};

/**
 * The process's slots. An endpoint may hold a share of what is still free, so that the more endpoints hang, the less
 * each of them holds, and some slots are always left for one that answers.
 */
export class Capacity {
  readonly #total: number;
  readonly #byOwner = new Map<number, number>();
  #free: number;
  /** While it is set, nobody has room. */
  closed = false;

  constructor(total = TOTAL_SLOTS) {
    this.#total = total;
    this.#free = total;
  }

  get taken(): number {
    return this.#total - this.#free;
  }

  /** How many more slots the holder may take, in deliveries of up to this size. */
  room(holder: Holder, bytes = 0): number {
    if (this.closed) return 0;
    const free = this.#free;
    const spare = free - this.#total * KEPT_FREE[holder.standing][bytes > SLOT_BYTES ? "large" : "small"];
    const doubtful = holder.standing !== "proven";
    // One application's doubtful endpoints get at most seven eighths of what the others leave.
    if (doubtful && (this.#byOwner.get(holder.ownerKey) ?? 0) >= 7 * free) return 0;
    // A slot cannot be taken back, so once half are gone the rest go to doubtful endpoints in ones and twos.
    const share = doubtful && free < this.#total / 2 ? 1 / 1024 : 1 / 16;
    return Math.max(0, Math.ceil(spare * share) - holder.slots);
  }

  /** Negative to give back. */
  take(holder: Holder, slots: number): void {
    holder.slots += slots;
    this.#free -= slots;
    this.#byOwner.set(holder.ownerKey, (this.#byOwner.get(holder.ownerKey) ?? 0) + slots);
  }

  /** For results that have yet to be recorded, which count against no endpoint. Negative to give back. */
  setAside(slots: number): void {
    this.#free -= slots;
  }

  forgetIdleOwners(): void {
    for (const [ownerKey, slots] of this.#byOwner) if (slots === 0) this.#byOwner.delete(ownerKey);
  }
}
