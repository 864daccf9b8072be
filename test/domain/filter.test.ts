import fc from "fast-check";
import { expect, test } from "vitest";
import { JsonNode } from "../../src/domain/json/json-node.js";
import { firstUnmet, parseFilter } from "../../src/domain/routing/filter.js";
import { filterText } from "../../src/domain/routing/filter-input.js";
import { Candidate, filterAdmits, unmetCondition } from "../../src/domain/routing/filtering.js";

const SEEDED = { seed: 20_260_101, numRuns: 300 };
const passes = (filter: string, body: string) => !firstUnmet(parseFilter(filter), new JsonNode(body));

/** A number of millionths, written in one of many ways. */
function spelt(millionths: bigint, shift: number, zeros: number) {
  const digits = String(millionths < 0n ? -millionths : millionths).padStart(shift + 1, "0");
  const fraction = digits.slice(digits.length - shift) + "0".repeat(zeros);
  const mantissa = digits.slice(0, digits.length - shift) + (fraction && `.${fraction}`);
  return `${millionths < 0n ? "-" : ""}${mantissa}${shift === 6 ? "" : `e${shift - 6}`}`;
}

test("numbers compare as big integers do, however they are written", () => {
  const spelling = fc.tuple(fc.nat(12), fc.nat(3));
  const large = fc.oneof(fc.bigInt(-(10n ** 40n), 10n ** 40n), fc.bigInt(-20n, 20n));
  fc.assert(
    fc.property(large, fc.oneof(fc.bigInt(-1n, 1n), large), spelling, spelling, (a, gap, first, second) => {
      const b = a + gap;
      const [body, operand] = [`{"n": ${spelt(a, ...first)} }`, spelt(b, ...second)];
      const expected = { eq: a === b, ne: a !== b, gt: a > b, gte: a >= b, lt: a < b, lte: a <= b };
      for (const [operator, holds] of Object.entries(expected))
        expect(passes(`{"/n":{"${operator}":${operand}}}`, body)).toBe(holds);
      expect(passes(`{"/n":{"in":["x",${operand}]}}`, body)).toBe(a === b);
    }),
    SEEDED,
  );
});

test("a pointer finds every value of any document, and nothing beyond", () => {
  function visit(value: unknown, pointer: string, body: string) {
    const only = (at: string, condition: object) => passes(JSON.stringify({ [at]: condition }), body);
    expect([only(pointer, { exists: true }), only(`${pointer}/no such key`, { exists: false })]).toEqual([true, true]);
    if (typeof value !== "object" || value === null) return expect(only(pointer, { eq: value })).toBe(true);
    for (const [key, member] of Object.entries(value))
      visit(member, `${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`, body);
  }
  fc.assert(
    fc.property(fc.json({ maxDepth: 4 }), fc.nat(2), (json, indent) => {
      visit(JSON.parse(json), "", JSON.stringify(JSON.parse(json), null, indent));
    }),
    SEEDED,
  );
});

test("types are never converted, and only ne and exists hold for what is missing", () => {
  const body = '{"s": "10", "t": "2026-03-01", "z": null, "o": {}}';
  const cases: [string, object, boolean][] = [
    ["/s", { eq: 10 }, false],
    ["/s", { gt: 1 }, false],
    ["/s", { prefix: "1" }, true],
    ["/t", { gte: "2026-01-01", lt: "2027" }, true],
    ["/t", { gte: "2026-01-01", lt: "2026-02" }, false],
    ["/z", { eq: null, exists: true }, true],
    ["/o", { eq: null }, false],
    ["/none", { eq: null }, false],
    ["/none", { ne: null }, true],
    ["/none", { lte: 0 }, false],
    ["/constructor", { exists: true }, false],
  ];
  for (const [pointer, condition, holds] of cases)
    expect(passes(JSON.stringify({ [pointer]: condition }), body), JSON.stringify([pointer, condition])).toBe(holds);
});

test("a filter that cannot work is refused, at its fault", () => {
  const cases: [unknown, string][] = [
    [{}, "filter: must not be empty"],
    [{ "data.amount": { eq: 1 } }, "filter.data.amount: is not a JSON Pointer"],
    [{ "/a~2": { eq: 1 } }, "is not a JSON Pointer"],
    [{ "/a": 1 }, "filter./a: must hold a condition"],
    [{ "/a": { equals: 1 } }, "filter./a.equals: is not one of eq, ne"],
    [{ "/a": { eq: [1] } }, "filter./a.eq: must be a string"],
    [{ "/a": { eq: undefined } }, "filter./a.eq: must be a string"],
    [{ "/a": { in: [] } }, "must be a list of one or more"],
    [{ "/a": { gt: true } }, "must be a number or a string"],
    [{ "/a": { gt: 2 ** 53 } }, "Give a bigint"],
    [{ "/a": { exists: "yes" } }, "must be true or false"],
    [{ "/a": { prefix: "x".repeat(20_000) } }, "at most 16"],
  ];
  for (const [filter, words] of cases) expect(() => filterText(filter as any)).toThrow(words);
});

test("a versioned message is routed unless the endpoint is known to get its version, and the failure can be named", () => {
  const settings = { filter: '{"/type": {"eq": "a"}, "/data/n": {"gte": 2.0}}' };
  const message: any = { type: "a", format: "envelope", createdAt: 0, apiVersion: "2026-01" };
  const candidate = new Candidate({ ...message, body: Buffer.from('{"n": 1.10}') });
  expect([filterAdmits(settings, candidate), filterAdmits(settings, candidate, true)]).toEqual([true, false]);
  expect(unmetCondition(settings, candidate)).toMatchObject({ pointer: "/data/n", operator: "gte", operand: "2.0" });
});
