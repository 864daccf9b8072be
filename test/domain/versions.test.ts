import fc from "fast-check";
import { expect, test } from "vitest";
import { compileSchema } from "../../src/domain/json/json-schema.js";
import { requireValidForm } from "../../src/domain/json/schema-form.js";
import { dayOf, type Pin, pinnedIndex, type VersionMark } from "../../src/domain/routing/versions.js";
import { sampleOf } from "../../src/sending/contracts/sample.js";

const mark = (version: string, stamp: number, retired = false): VersionMark => ({ version, stamp, retired });
const on = (versions: VersionMark[], pin: Pin) => versions[pinnedIndex(versions, pin)].version;

test.each<[string | null, number, string]>([
  [null, 0, "2025-01"],
  [null, 5, "2025-06-15"],
  [null, 8, "2025-06-15"],
  [null, 9, "2026-01"],
  ["2020-01", 9, "2025-01"],
  ["2025-06", 9, "2025-01"],
  ["2025-07", 9, "2025-06-15"],
  ["2030-01", 0, "2025-06-15"],
  ["2030-01", 8, "2025-06-15"],
  ["2030-01", 9, "2026-01"],
  ["2026-01-01", 0, "2026-01"],
  ["2024-01", 9, "2025-01"],
])("an endpoint with the apiVersion %s from the stamp %i is on %s", (apiVersion, catalogueStamp, expected) => {
  const versions = [mark("2024-01", 5, true), mark("2025-01", 5), mark("2025-06-15", 5), mark("2026-01", 9)];
  expect(on(versions, { apiVersion, catalogueStamp })).toBe(expected);
});

test("through any history, an endpoint moves only to a new version that it named", () => {
  const month = (n: number) => `${2020 + Math.floor(n / 12)}-${String((n % 12) + 1).padStart(2, "0")}`;
  const date = fc.tuple(fc.nat(30), fc.constantFrom("", "-01", "-15")).map(([n, day]) => month(n) + day);
  const step = fc.oneof(
    fc.record({ append: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 3 }) }),
    fc.record({ pin: fc.option(date, { freq: 3 }) }),
    fc.record({ retire: fc.nat(10) }),
  );
  const property = fc.property(fc.array(step, { maxLength: 30, size: "max" }), (steps) => {
    let [versions, stamp, last]: [VersionMark[], number, number] = [[], 0, 0];
    const endpoints: (Pin & { version?: string })[] = [];
    for (const step of steps) {
      const added: VersionMark[] = [];
      if ("pin" in step) endpoints.push({ apiVersion: step.pin, catalogueStamp: stamp });
      else stamp++;
      for (const gap of "append" in step ? step.append : []) {
        last += gap;
        added.push(mark(month(last), stamp));
      }
      versions = [...versions, ...added];
      const usable = versions.filter(({ retired }) => !retired);
      const retiring = "retire" in step && usable.length > 1 && usable[step.retire % usable.length];
      if (retiring && !endpoints.some(({ version }) => version === retiring.version)) retiring.retired = true;
      if (versions.length === 0) continue;

      for (const endpoint of endpoints) {
        const day = endpoint.apiVersion && dayOf(endpoint.apiVersion);
        const live = versions.filter(({ retired }) => !retired).map(({ version }) => version);
        // The model decides once, when the endpoint and the type first meet.
        const upTo = live.findLast((version) => (day ? dayOf(version) <= day : "pin" in step));
        endpoint.version ??= upTo ?? live[0];
        endpoint.version = added.find(({ version }) => dayOf(version) === day)?.version ?? endpoint.version;
        expect(on(versions, endpoint)).toBe(endpoint.version);
      }
    }
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});

test("amounts in cents are multiples of 0.01, and no others", () => {
  const check = compileSchema({ multipleOf: 0.01 });
  expect([19.99, 0.07, -4.35, 0, 123_456_789.99].map(check)).toEqual(Array(5).fill(undefined));
  expect([19.995, 123_456_789.991].map((amount) => check(amount)?.msg)).toEqual(
    Array(2).fill("must be a multiple of 0.01"),
  );
});

test("a made-up example fits its schema, cycles included", () => {
  const properties = {
    id: { type: "string", pattern: "^inv_[0-9a-f]{8}-\\d+$" },
    currency: { type: "string", minLength: 3, maxLength: 3 },
    at: { type: "string", format: "date-time" },
    amount: { type: "number", exclusiveMinimum: 10.5, multipleOf: 0.25 },
    share: { type: "number", exclusiveMinimum: 0, exclusiveMaximum: 1 },
    debt: { type: ["null", "integer"], maximum: -3 },
    pair: { prefixItems: [{ const: null }, { enum: ["a", "b"] }] },
    owner: { allOf: [{ $ref: "#/$defs/node" }, { properties: { on: { type: "boolean" } }, required: ["on"] }] },
  };
  const node = {
    properties: {
      parent: { anyOf: [{ $ref: "#/$defs/node" }, { type: "null" }] },
      children: { items: { $ref: "#/$defs/node" } },
    },
    required: ["parent", "children"],
  };
  const schema = { properties, required: Object.keys(properties), $defs: { node } };
  expect(compileSchema(schema)(sampleOf(schema))).toBeUndefined();
  const huge = { minItems: 1000, items: { minItems: 1000, items: { type: "string" } } };
  expect(() => sampleOf(huge)).toThrow("too large to make an example from");
});

test("the verdict on one schema's form does not depend on the schemas before it", () => {
  const good = { $id: "https://example.com/a", type: "object" };
  requireValidForm(good);
  expect(() => requireValidForm({ ...good, type: "thing" })).toThrow("schema/type");
  expect(() => requireValidForm({ ...good, required: 1 })).toThrow("schema/required");
  requireValidForm(good);
});
