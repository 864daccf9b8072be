import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { KIB, MIB } from "../../src/domain/quantities.js";
import { BodyBudget } from "../../src/runtime/bodies/budget.js";
import { HeldBody } from "../../src/runtime/bodies/held-body.js";
import { parsedWeight } from "../../src/runtime/bodies/weight.js";
import { fewer } from "../support/mutation.js";

// Room for 4 MiB of large bodies, and 1 MiB of small ones.
const MEMORY = 64 * MIB;

afterEach(() => void vi.useRealTimers());

function begin(budget: BodyBudget, declared?: number) {
  const held = new HeldBody(budget);
  const client = { send(_chunk: Uint8Array) {}, end() {} };
  const body = held.read({
    declared,
    maxBytes: 25 * MIB,
    tooLarge: () => new Error("too large"),
    maxInMemory: budget.maxSourceBytes,
    isForm: false,
    readBody: (take) =>
      new Promise((resolve, reject) => {
        client.end = resolve;
        client.send = (chunk) => {
          try {
            take(chunk);
          } catch (error) {
            reject(error);
          }
        };
      }),
  });
  return { ...client, held, body, outcome: body.then(() => "read").catch(({ code }) => code) };
}

function whole(budget: BodyBudget, bytes: number) {
  const request = begin(budget, bytes);
  request.send(Buffer.alloc(bytes));
  request.end();
  return request;
}

test("a body comes out exactly, in any pieces and whatever length it declared, and gives everything back", async () => {
  const budget = new BodyBudget(MEMORY);
  const sizes = fc.array(fc.oneof(fc.nat(9), fc.nat(90_000)), { maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(sizes, fc.option(fc.nat(99_999), { nil: undefined }), async (lengths, declared) => {
      const chunks = lengths.map((length, index) => Buffer.alloc(length, 65 + index));
      const request = begin(budget, declared);
      chunks.forEach(request.send);
      request.end();
      expect((await request.body).equals(Buffer.concat(chunks))).toBe(true);
      request.held.release();
    }),
    fewer(3),
  );
  expect(await whole(budget, 4 * MIB).outcome).toBe("read");
});

test("a client keeps its memory while it keeps pace, and loses it to another once it only drips", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  const budget = new BodyBudget(MEMORY);
  const slow = begin(budget, 4 * MIB);
  for (const bytes of [2 * MIB, 300 * KIB, 300 * KIB, 300 * KIB, 1]) {
    slow.send(Buffer.alloc(bytes));
    vi.advanceTimersByTime(900);
    expect(await whole(budget, 3 * MIB).outcome).toBe("overloaded");
  }
  slow.send(Buffer.alloc(1));
  vi.advanceTimersByTime(900);
  expect(await whole(budget, 3 * MIB).outcome).toBe("read");
  expect(await slow.outcome).toBe("overloaded");
});

test("a promise of a large body holds nothing, and stalled small ones make way at once", async () => {
  const budget = new BodyBudget(MEMORY);
  for (let count = 0; count < 100; count++) begin(budget, 4 * MIB).send(Buffer.alloc(1));
  const stalled = Array.from({ length: 16 }, () => begin(budget));
  for (const request of stalled) request.send(Buffer.alloc(64 * KIB));
  expect([await whole(budget, 3 * MIB).outcome, await whole(budget, KIB).outcome]).toEqual(["read", "read"]);
  expect(await stalled[0].outcome).toBe("overloaded");
});

test("bodies take turns to be parsed, small ones apart, and none waits for ever", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const budget = new BodyBudget(MEMORY);
  const [first, second, third] = [1, 2, 3].map(() => whole(budget, 400 * KIB));
  expect([await first.outcome, await whole(budget, KIB).outcome]).toEqual(["read", "read"]);
  first.held.release();
  expect(await second.outcome).toBe("read");
  vi.advanceTimersByTime(10_000);
  expect(await third.outcome).toBe("overloaded");
});

test("only the marks that a parser would meet have weight", () => {
  const marks = "{},".repeat(2000);
  const weigh = (text: string, isForm = false) => parsedWeight(Buffer.from(text), isForm);
  expect(weigh(`\ufeff [${marks}0]`)).toBeGreaterThan(21 * marks.length);
  expect(weigh(`payload=${encodeURIComponent(`[${marks}0]`)}`, true)).toBe(weigh(`[${marks}0]`));
  expect([weigh(`["\\"${marks}"]`), weigh(`a,b\n${marks}`)]).toEqual([weigh(`[${" ".repeat(5000)}]`), 0]);
});
