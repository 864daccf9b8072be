import { HookwrightError } from "../../domain/errors.js";
import { formatSize, KIB, MIB, SECOND } from "../../domain/quantities.js";
import type { BodyBudget, Share } from "./budget.js";
import { noRoom, type Tenant } from "./pools.js";
import { parsedWeight } from "./weight.js";

// A client has stalled when it is this far behind this pace. Being ahead earns nothing.
const GRACE_MS = 2 * SECOND;
const MIN_BYTES_PER_MS = (256 * KIB) / SECOND;
// Progress with a reply cannot be seen, so it has a time for its size.
const MIN_REPLY_BYTES_PER_MS = (2 * MIB) / SECOND;
const GROWTH = 4;
// Its text and the strings parsed from that, at two bytes a character.
const HEAP_COPIES = 4;
// With those on the way to the database, and in the reply.
const ALL_COPIES = 8;

const EMPTY = Buffer.alloc(0);

export interface Reading {
  /** The Content-Length header, which a body need not have or keep to. */
  declared: unknown;
  maxBytes: number;
  /** For a body over `maxBytes`. */
  tooLarge(): Error;
  /** The budget's limit for this kind of request. */
  maxInMemory: number;
  isForm: boolean;
  /** Gives each piece to `take`, and stops if that throws. */
  readBody(take: (chunk: Uint8Array) => void): Promise<void>;
}

const beyondMemory = (fault: string): HookwrightError =>
  new HookwrightError("payload_too_large", `The body ${fault}. Send less at a time, or give the server more memory.`);

/** A view keeps all of its buffer in memory, and takes it along to the database's thread. */
function fitted(buffer: Buffer, length: number): Buffer {
  if (length === buffer.length) return buffer;
  if (length < buffer.length * (3 / 4)) return Buffer.from(buffer.subarray(0, length));
  return buffer.fill(0, length).subarray(0, length);
}

/** One request's part of the budget, from its first byte until `release`. It is charged for what has come, not for what is promised. */
export class HeldBody implements Tenant {
  stalledAt = 0;
  readonly #budget: BodyBudget;
  #share: Share;
  // One buffer that grows, since a list of a stranger's one-byte chunks would take hundreds of times their size.
  #buffer: Buffer = EMPTY;
  #length = 0;
  #heldBytes = 0;
  #workBytes = 0;
  #released = false;
  #onEvicted: ((error: Error) => void) | undefined;

  constructor(budget: BodyBudget) {
    this.#budget = budget;
    this.#share = budget.shareFor(0);
  }

  /** Resolves when there is memory to parse and store it. Besides its reading's errors: `overloaded`, `payload_too_large`. */
  async read(reading: Reading): Promise<Buffer> {
    const declared = Number(reading.declared) || 0;
    this.#checkLength(declared, reading);
    // Refusing now saves reading half of it first.
    if (!this.#budget.shareFor(declared).bytes.makeRoom(declared, this)) throw noRoom();
    try {
      await new Promise<void>((resolve, reject) => {
        this.#onEvicted = reject;
        reading.readBody((chunk) => this.#append(chunk, declared, reading)).then(resolve, reject);
      });
      if (this.#released) throw noRoom();
      this.#share.bytes.tenants.delete(this);
      const body = fitted(this.#buffer, this.#length);
      this.#buffer = EMPTY;
      const weight = parsedWeight(body, reading.isForm);
      if (weight + body.length * HEAP_COPIES > this.#budget.maxHeapBytes)
        throw beyondMemory("has too many JSON values to parse");
      const workBytes = weight + body.length * ALL_COPIES;
      const turn = this.#share.work.take(workBytes);
      if (turn) await turn;
      this.#workBytes = workBytes;
      this.#budget.sweeper.note(workBytes);
      return body;
    } catch (error) {
      this.release();
      throw error;
    }
  }

  /** In place of `release`, while the client takes a reply that may be as large. `cutOff` is called if it stalls. */
  awaitClient(cutOff: () => void): void {
    this.endWork();
    if (this.#heldBytes === 0) return;
    this.#onEvicted = cutOff;
    this.stalledAt = performance.now() + GRACE_MS + this.#length / MIN_REPLY_BYTES_PER_MS;
    this.#share.bytes.tenants.add(this);
  }

  evict(): void {
    this.release();
    this.#onEvicted?.(noRoom());
  }

  /** May be called again. */
  release(): void {
    this.#released = true;
    this.#buffer = EMPTY;
    this.#leaveShare();
    this.endWork();
  }

  #checkLength(length: number, reading: Reading): void {
    if (length > reading.maxBytes) throw reading.tooLarge();
    if (length > reading.maxInMemory)
      throw beyondMemory(`is over ${formatSize(reading.maxInMemory)}, the most that fits in the server's memory`);
  }

  #append(chunk: Uint8Array, declared: number, reading: Reading): void {
    if (this.#released) throw noRoom();
    const length = this.#length + chunk.length;
    if (length > this.#buffer.length) {
      this.#checkLength(length, reading);
      const most = length <= declared ? declared : Math.min(reading.maxBytes, reading.maxInMemory);
      this.#grow(Math.min(Math.max(length, this.#buffer.length * GROWTH), most), declared);
    }
    this.#buffer.set(chunk, this.#length);
    this.#length = length;
    if (!this.#share.patient) return;
    const now = performance.now();
    this.stalledAt = Math.min((this.stalledAt || Infinity) + chunk.length / MIN_BYTES_PER_MS, now + GRACE_MS);
  }

  #grow(bytes: number, declared: number): void {
    this.#leaveShare();
    this.#share = this.#budget.shareFor(Math.max(bytes, declared));
    const pool = this.#share.bytes;
    if (!pool.makeRoom(bytes, this)) throw noRoom();
    pool.take(bytes);
    pool.tenants.add(this);
    this.#heldBytes = bytes;
    this.#budget.sweeper.note(bytes);
    const grown = Buffer.allocUnsafe(bytes);
    if (this.#length > 0) this.#buffer.copy(grown, 0, 0, this.#length);
    this.#buffer = grown;
  }

  #leaveShare(): void {
    if (this.#heldBytes === 0) return;
    this.#share.bytes.take(-this.#heldBytes);
    this.#share.bytes.tenants.delete(this);
    this.#heldBytes = 0;
  }

  /** For a body that is kept, and will not be parsed. */
  endWork(): void {
    const bytes = this.#workBytes;
    this.#workBytes = 0;
    if (bytes > 0) this.#share.work.giveBack(bytes);
  }
}
