import type { Lane } from "./lane.js";

/** Which endpoint to claim for next: applications in turn, and within one, the endpoint served longest ago. */
export class Agenda {
  /** Both levels are in the order of their turns. */
  readonly #ready = new Map<number, Set<Lane>>();
  readonly #sleeping = new Set<Lane>();
  #wakeAt = Infinity;

  /** When `next` may have a lane again, once it has run out. */
  get wakeAt(): number {
    return this.#ready.size > 0 ? 0 : this.#wakeAt;
  }

  /** Call whenever a lane's `claimAt` may have come closer. Says whether `wakeAt` did. */
  put(lane: Lane, now: number): boolean {
    const at = lane.claimAt;
    const sooner = at < this.wakeAt;
    if (at <= now) {
      this.#sleeping.delete(lane);
      this.#ready.set(lane.ownerKey, (this.#ready.get(lane.ownerKey) ?? new Set<Lane>()).add(lane));
    } else if (at !== Infinity) {
      this.#sleeping.add(lane);
      this.#wakeAt = Math.min(this.#wakeAt, at);
    }
    return sooner || at <= now;
  }

  next(now: number): Lane | undefined {
    if (this.#wakeAt <= now) this.#wake(now);
    for (const [ownerKey, lanes] of this.#ready) {
      const lane = lanes.values().next().value as Lane;
      lanes.delete(lane);
      this.#ready.delete(ownerKey);
      if (lanes.size > 0) this.#ready.set(ownerKey, lanes);
      if (lane.claimAt <= now) return lane;
      this.put(lane, now);
    }
    return undefined;
  }

  forget(lane: Lane): void {
    this.#sleeping.delete(lane);
  }

  #wake(now: number): void {
    const due: Lane[] = [];
    this.#wakeAt = Infinity;
    for (const lane of this.#sleeping) {
      const at = lane.claimAt;
      if (at <= now) due.push(lane);
      else if (at === Infinity) this.#sleeping.delete(lane);
      else this.#wakeAt = Math.min(this.#wakeAt, at);
    }
    // Lanes that share a throttle wake together, and the first in line takes what it allows.
    for (const lane of due.sort((a, b) => a.servedAt - b.servedAt)) this.put(lane, now);
  }
}
