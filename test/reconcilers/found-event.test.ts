import { expect, test } from "vitest";
import { rawJson, type SourceType } from "../../src/index.js";
import { readFound } from "../../src/receiving/reconciling/found-event.js";
import { prepareSource, reviseDefinition } from "../../src/receiving/sources/definition.js";
import { sampleRequest, sampleSecret } from "../../src/testing/index.js";
import { NOW } from "./run.js";

const sourceOf = (type: SourceType, settings = {}) =>
  prepareSource(reviseDefinition(undefined, { type, config: { secret: sampleSecret(type) }, ...settings }));

test.each<[SourceType, string?]>([
  ["stripe"],
  ["standard"],
  ["github"],
  ["github", "x".repeat(300)],
  ["shopify"],
  ["paddle"],
  ["adyen"],
  ["slack"],
  ["hubspot"],
  ["mailgun"],
  ["telegram"],
])("a %s event that a job names by its id has the key that it has by webhook (%#)", async (type, id) => {
  const source = sourceOf(type);
  const request = await sampleRequest({ type, id, now: NOW });
  const [sent] = (await source.reader.read({ ...request, body: Buffer.from(request.body) }, NOW)).events;
  const [found] = readFound(source, { id: sent.id!, payload: rawJson(sent.body.toString()) });
  expect([found.id, found.dedupeKey]).toEqual([sent.id, sent.dedupeKey]);
});

test("a date as a version compares with the versions of the source's webhooks", async () => {
  const found = { id: "sub_1@1", payload: {}, version: new Date(NOW + 500) };
  expect(readFound(sourceOf("stripe"), found)[0].version).toBe(NOW / 1000);
  expect(readFound(sourceOf("stripe", { versionPointer: "/at" }), found)[0].version).toBe(NOW + 500);
  expect(readFound(sourceOf("paddle"), found)[0].version).toBe(NOW + 500);
});

test.each<[any, string]>([
  [undefined, "payload"],
  [{ id: "a", payload: undefined }, "payload"],
  [{ payload: {} }, "id"],
  [{ id: "", payload: {} }, "id"],
  [{ id: "a", payload: {}, version: new Date(Number.NaN) }, "version"],
  [{ id: "a", payload: {}, resource: "b" }, "resource"],
  [{ id: "a", payload: [{ eventId: 1 }, { eventId: 2 }] }, "id"],
])("yielding %j is refused for %s", async (found, name) => {
  const source = sourceOf("hubspot");
  expect(() => readFound(source, found)).toThrow(new RegExp(`^${name}: `));
});
