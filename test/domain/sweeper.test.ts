import { expect, test, vi } from "vitest";
import { Sweeper } from "../../src/runtime/sweeper.js";

test("collections that free nothing come ever further apart", () => {
  const collect = vi.fn();
  const sweeper = new Sweeper(2 ** 24, collect);
  for (let i = 0; i < 127; i++) sweeper.note(2 ** 20);
  expect(collect).toHaveBeenCalledTimes(7);
});
