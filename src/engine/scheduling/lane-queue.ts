import { burstOf, RECHECK_MS, type Throttle, throttledUntil } from "../../domain/attempts/throttle.js";
import type { Lane } from "./lane.js";

const FORGET_GATE_AFTER_MS = 5000;

/** Keeps a throttled application's lanes from all asking for what only a few of them can get. */
interface Gate {
  opensAt: number;
  /** How many lanes may pass each time that it opens, and how many have. */
  width: number;
  passed: number;
  /** The lanes that are due, while it is shut. */
  held: Set<Lane> | undefined;
}

/** Which endpoint to claim for next: applications in turn, and within one, the endpoint served longest ago. */
export class LaneQueue {
  /** Both levels are in the order of their turns. */
  readonly #ready = new Map<number, Set<Lane>>();
  readonly #sleeping = new Set<Lane>();
  readonly #gates = new Map<number, Gate>();
  #wakeAt = Infinity;

  /** When `next` may have a lane again, once it has run out. */
  get wakeAt(): number {
    return this.#ready.size > 0 ? 0 : this.#wakeAt;
  }

  /** Call whenever a lane's `claimAt` may have come closer. Says whether `wakeAt` did. */
  put(lane: Lane, now: number): boolean {
    const [at, before] = [lane.claimAt, this.wakeAt];
    if (at <= now) {
      this.#sleeping.delete(lane);
      const held = this.#gates.get(lane.ownerKey)?.held;
      if (held) held.add(lane);
      else this.#ready.set(lane.ownerKey, (this.#ready.get(lane.ownerKey) ?? new Set<Lane>()).add(lane));
    } else if (at !== Infinity) {
      this.#sleeping.add(lane);
      this.#wakeAt = Math.min(this.#wakeAt, at);
    }
    return this.wakeAt < before;
  }

  /** Null lifts it. */
  throttle(ownerKey: number, throttle: Throttle | null, now: number): void {
    const held = this.#gates.get(ownerKey)?.held;
    if (!throttle) {
      this.#gates.delete(ownerKey);
      if (held) this.#ready.set(ownerKey, held);
      return;
    }
    const opensAt = Math.max(throttledUntil(throttle, now), now);
    this.#gates.set(ownerKey, { opensAt, width: burstOf(throttle), passed: 0, held });
    this.#wakeAt = Math.min(this.#wakeAt, held ? opensAt : Infinity);
  }

  next(now: number): Lane | undefined {
    if (this.#wakeAt <= now) this.#wake(now);
    for (const [ownerKey, lanes] of this.#ready) {
      this.#ready.delete(ownerKey);
      const gate = this.#gates.get(ownerKey);
      if (gate && gate.opensAt > now) {
        gate.held = lanes;
        this.#wakeAt = Math.min(this.#wakeAt, gate.opensAt);
        continue;
      }
      const lane = lanes.values().next().value as Lane;
      lanes.delete(lane);
      if (lanes.size > 0) this.#ready.set(ownerKey, lanes);
      if (lane.claimAt > now) {
        this.put(lane, now);
        continue;
      }
      if (gate && ++gate.passed >= gate.width) Object.assign(gate, { opensAt: now + RECHECK_MS, passed: 0 });
      return lane;
    }
    return undefined;
  }

  forget(lane: Lane): void {
    this.#sleeping.delete(lane);
  }

  #wake(now: number): void {
    this.#wakeAt = Infinity;
    for (const [ownerKey, gate] of this.#gates) {
      if (gate.held && gate.opensAt > now) this.#wakeAt = Math.min(this.#wakeAt, gate.opensAt);
      else if (gate.held) {
        this.#ready.set(ownerKey, gate.held);
        gate.held = undefined;
      } else if (gate.opensAt < now - FORGET_GATE_AFTER_MS) this.#gates.delete(ownerKey);
    }
    const due: Lane[] = [];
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
