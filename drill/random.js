import { createHash } from "node:crypto";

/**
 * Each name has a random stream of its own, so that what one part draws does not depend on how the others were timed.
 */
export function createRandom(...name) {
  let state = createHash("sha256").update(name.join("/")).digest().readUInt32LE();
  function next() {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    // The low bits of such a generator repeat soon, so the high ones are folded in.
    return (Math.imul(state ^ (state >>> 16), 0x45d9f3b) >>> 0) / 2 ** 32;
  }
  const between = (low, high) => low + Math.floor(next() * (high - low + 1));
  return {
    between,
    chance: (share) => next() < share,
    pick: (items) => items[between(0, items.length - 1)],
    shuffled: (items) =>
      items
        .map((item) => [next(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
    fork: (...more) => createRandom(...name, ...more),
  };
}
