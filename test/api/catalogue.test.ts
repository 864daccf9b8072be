import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { compileSchema } from "../../src/domain/json/json-schema.js";
import type { EventTypeInput, Hookwright } from "../../src/index.js";
import { SIGNATURE_HEADERS } from "../../src/sending/contracts/signature-headers.js";
import { watchPublicCatalogue } from "../../src/sending/public-catalogue.js";
import { NAMED_SCHEMES, SENDING_SCHEMES } from "../../src/signatures/schemes/by-name.js";
import { startApi } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";
import { command } from "../support/terminal.js";

const site = shareServer();
const validator = new Validator();

const listed = async (hooks: Hookwright) => (await hooks.eventTypes.list({ includeArchived: true, limit: 250 })).data;
const withoutTimes = (types: object[]) => types.map((type) => ({ ...type, createdAt: 0, updatedAt: 0 }));
const anonymous = (path: string, headers = {}, url = site.url) => fetch(`${url}/api/v1/catalogue/${path}`, { headers });

async function empty(): Promise<void> {
  for (const { name } of await listed(site.hooks)) await site.hooks.eventTypes.delete(name, { expunge: true });
}
afterEach(async () => {
  await empty();
  await site.hooks.catalogue.update({ public: false, body: "either" });
});

/** Compiles the check that a customer's own validator would make of a type's request body. */
function bodyCheck(document: any, name: string) {
  const { schema } = document.webhooks[name].post.requestBody.content["application/json"];
  return new Ajv2020({ strict: false, logger: false }).compile({ ...schema, components: document.components });
}

const DOWNGRADE = "function downgrade({ total }) { return { amount: total }; } // a-private-note";
const INVOICE = {
  name: "invoice.paid",
  description: "An invoice was paid.",
  groupName: "billing",
  deprecated: true,
  versions: [
    { version: "2024-01", schema: { required: ["ancient"] }, retired: true },
    { version: "2025-01", schema: { type: "object", required: ["amount"] }, downgrade: DOWNGRADE },
    { version: "2026-01", schema: { required: ["total"], examples: [{ total: 5 }] }, downgrade: DOWNGRADE },
  ],
};

const DRAFT_7 = "http://json-schema.org/draft-07/schema#";
/** Each schema comes with a value that it takes, and one that it refuses. */
const SCHEMAS: [schema: Record<string, unknown>, good: unknown, bad: unknown][] = [
  [{ type: "object", required: ["a"], examples: [{ a: "<b>\u202e" }] }, { a: 1 }, {}],
  [{ $ref: "#/$defs/a~1b", $defs: { "a/b": { type: "integer" }, unused: {} } }, 1, "1"],
  [{ type: "object", properties: { next: { $ref: "#" } } }, { next: { next: {} } }, { next: { next: 1 } }],
  [{ items: { $ref: "#/$defs/a%20b" }, $defs: { "a b": { $ref: "#/$defs/a_b" }, a_b: { const: 1 } } }, [1], [2]],
  [{ properties: { a: { $ref: "#money" } }, $defs: { m: { $anchor: "money", minimum: 1 } } }, { a: 1 }, { a: 0 }],
  [{ $id: "https://example.com/a", items: { $ref: "b" }, $defs: { b: { $id: "b", type: "null" } } }, [null], [1]],
  [{ properties: { a: { $ref: "#/$defs/no" } }, $defs: { no: false } }, {}, { a: 1 }],
  [{ $schema: DRAFT_7, items: [{ $ref: "#/definitions/n" }], definitions: { n: { type: "null" } } }, [null, 1], [1]],
  [{ $schema: DRAFT_7, items: [{}], additionalItems: false }, [1], [1, 2]],
  [
    { $schema: DRAFT_7, dependencies: { a: ["b"], b: { required: ["c"] } } },
    { a: 1, b: 1, c: 1 },
    { a: 1, b: 1 },
  ],
  [{ type: "string", nullable: true }, null, 1],
];

describe("the export", () => {
  test("is valid OpenAPI, and describes the request that a customer gets", async () => {
    const { hooks } = site;
    await hooks.eventTypes.create(INVOICE);
    const receiver = await startReceiver();
    await hooks.apps.create({ uid: "acme", name: "Acme" });
    await hooks.endpoints.create("acme", { url: receiver.url });
    for (const [index, body] of (["data", "payload"] as const).entries()) {
      await hooks.publish("acme", { type: "invoice.paid", apiVersion: "2026-01", [body]: { total: 5 } } as never);
      await receiver.received(index + 1);
    }
    const [enveloped, bare] = receiver.arrivals.map(({ body }) => JSON.parse(String(body)));

    for (const [body, takes] of Object.entries({ data: [true, false], payload: [false, true], either: [true, true] })) {
      await site.call("PATCH", "/catalogue", { body });
      const { json: document } = await site.call("GET", "/catalogue/export");
      expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
      const check = bodyCheck(document, "invoice.paid");
      expect([check(enveloped), check(bare), check({ ancient: 1 })]).toEqual([...takes, false]);
      const { post } = document.webhooks["invoice.paid"];
      expect(post).toMatchObject({ description: INVOICE.description, deprecated: true, tags: ["billing"] });
      const examples: any[] = Object.values(post.requestBody.content["application/json"].examples);
      expect(examples.map(({ value }) => check(value))).toEqual(takes.filter(Boolean));
      expect(Object.keys(receiver.arrivals[0].headers)).toEqual(
        expect.arrayContaining(post.parameters.map(({ $ref }: any) => $ref.split("/").at(-1))),
      );
    }
    await hooks.apps.delete("acme");
  });

  test.runIf(ON_SQLITE).each(NAMED_SCHEMES)("names the headers that the scheme %s sends", (scheme) => {
    expect(Object.keys(SIGNATURE_HEADERS[scheme]).sort()).toEqual([...SENDING_SCHEMES[scheme].headerNames].sort());
  });

  test("keeps the meaning of each schema, whatever its draft and its references", async () => {
    for (const [index, [schema]] of SCHEMAS.entries())
      await site.hooks.eventTypes.create({ name: `t${index}`, schemas: { 1: schema } });
    const document = JSON.parse(await site.hooks.catalogue.exportOpenapi({ body: "payload" }));
    for (const [index, [schema, good, bad]] of SCHEMAS.entries()) {
      const [ours, theirs] = [compileSchema(schema, { trusted: true }), bodyCheck(document, `t${index}`)];
      expect([!ours(good), !ours(bad), theirs(good), theirs(bad)], `t${index}`).toEqual([true, false, true, false]);
    }
  });

  test("imports back unchanged, into the same database and into an empty one", async () => {
    const { hooks } = site;
    const sound = fc.constantFrom({}, ...SCHEMAS.map(([schema]) => schema));
    const shownOnly = fc.oneof(sound, fc.constantFrom({ $ref: "#/nowhere" }, { $ref: "other.json" }, { items: [{}] }));
    const versions = fc.array(fc.tuple(sound, fc.boolean()), { maxLength: 2 }).map((list) =>
      list.map(([schema, retired], index) => ({
        version: `202${index}-01`,
        schema,
        downgrade: index > 0 ? DOWNGRADE : null,
        retired: retired && index < list.length - 1,
      })),
    );
    const names = fc.constantFrom(
      "a",
      "A",
      "a.2020-01",
      "a.v1",
      "a_1",
      "__proto__",
      "constructor",
      "x-a",
      "7",
      "-a",
      "...",
    );
    const type = fc.record(
      {
        name: names,
        description: fc.string({ unit: "grapheme" }),
        deprecated: fc.boolean(),
        groupName: names,
        featureFlags: fc.array(names, { maxLength: 2 }),
        schemas: fc.dictionary(fc.constantFrom("1", "2", "10", "a b/~", ""), shownOnly, { maxKeys: 3 }),
        versions,
      },
      { requiredKeys: ["name"] },
    );
    const catalogues = fc.uniqueArray(type, { selector: ({ name }) => name, minLength: 1, maxLength: 5 });
    const property = fc.asyncProperty(catalogues, fc.constantFrom("data", "payload", "either"), async (types, body) => {
      await empty();
      for (const each of types) await hooks.eventTypes.create(each as EventTypeInput);
      const [before, audit] = [await listed(hooks), await hooks.audit.list({ limit: 1 })];
      const specRaw = await hooks.catalogue.exportOpenapi({ body });
      expect(await validator.validate(JSON.parse(specRaw))).toEqual({ valid: true });

      await hooks.eventTypes.importOpenapi({ specRaw, replaceAll: true });
      expect([await listed(hooks), await hooks.audit.list({ limit: 1 })]).toEqual([before, audit]);

      await empty();
      await hooks.eventTypes.importOpenapi({ specRaw });
      expect(withoutTimes(await listed(hooks))).toEqual(withoutTimes(before));
      expect(await hooks.catalogue.exportOpenapi({ body })).toBe(specRaw);
    });
    await fc.assert(property, { numRuns: Number(process.env.HOOKWRIGHT_TEST_RUNS ?? 8) });
  });

  test("survives being reformatted, and a schema that is edited in it is imported and enforced as edited", async () => {
    const { eventTypes, catalogue, apps } = site.hooks;
    const schema = { $schema: DRAFT_7, type: "object", required: ["a"] };
    await eventTypes.create({ name: "a", versions: [{ version: "2026-01", schema }] });
    const document = JSON.parse(await catalogue.exportOpenapi());
    await eventTypes.importOpenapi({ specRaw: stringify(document, { sortMapEntries: true }) });
    expect((await eventTypes.get("a")).versions[0].schema).toEqual(schema);

    document.components.schemas["a.2026-01"].required = ["b"];
    await eventTypes.importOpenapi({ spec: document });
    const { id } = await apps.create({ name: "Edited" });
    await expect(site.hooks.publish(id, { type: "a", data: { a: 1 } })).rejects.toThrow("required property 'b'");
  });

  test("is imported all or not at all, if a type's versions cannot be taken", async () => {
    const { eventTypes, catalogue } = site.hooks;
    for (const type of [{ name: "a" }, INVOICE]) await eventTypes.create(type);
    const specRaw = await catalogue.exportOpenapi();
    await empty();
    await eventTypes.create({ name: INVOICE.name, versions: [{ version: "2020-01", schema: {} }] });
    for (const dryRun of [true, false])
      await expect(eventTypes.importOpenapi({ specRaw, dryRun })).rejects.toThrow(/invoice\.paid.*must begin with/);
    expect((await listed(site.hooks)).map(({ name }) => name)).toEqual([INVOICE.name]);
  });

  test("keeps every digit of a big integer, however the schema came in", async () => {
    const [id, most] = ["9007199254740993", "9223372036854775807"];
    const schema = `{"properties":{"id":{"maximum":${most}}},"examples":[{"id":${id},"text":"${id}"}]}`;
    const spec = (name: string) =>
      `{"webhooks":{"${name}":{"post":{"requestBody":{"content":{"application/json":{"schema":${schema}}}}}}}}`;
    await site.call("POST", "/event-type", `{"name":"a","schemas":{"1":${schema}}}`);
    await site.call("PUT", "/event-type/b", `{"versions":[{"version":"2026-01","schema":${schema}}]}`);
    await site.call("POST", "/event-type/import/openapi", `{"spec":${spec("c")}}`);
    await site.call("POST", "/event-type/import/openapi", { specRaw: `# YAML\n${spec("d")}` });
    await site.call("PATCH", "/event-type/a", { schemas: (await site.call("GET", "/event-type/a")).json.schemas });

    const { text } = await site.call("GET", "/catalogue/export?body=payload");
    const shown = (await site.call("GET", "/catalogue/export?body=payload&public=true")).text.replace(/\s/g, "");
    expect(shown.split(`{"id":${id},"text":"${id}"}`)).toHaveLength(9);
    expect(shown.split(`"maximum":${most}`)).toHaveLength(5);
    await empty();
    await site.hooks.eventTypes.importOpenapi({ specRaw: text });
    expect(await site.hooks.catalogue.exportOpenapi({ body: "payload" })).toBe(text);
  });

  test("is printed by the CLI, from a server or from the database", async () => {
    await site.hooks.eventTypes.create({ ...INVOICE, description: "\u202e\u009b" });
    const env = { HOOKWRIGHT_ADMIN_TOKEN: "a-token-for-tests-only" };
    const printed = async (...args: string[]) => (await command(["export", "openapi", ...args], { env })).stdout;
    const expected = JSON.parse(await site.hooks.catalogue.exportOpenapi({ public: true, body: "data" }));
    for (const place of [
      ["--url", site.url],
      ["--database", site.database],
    ])
      expect(JSON.parse(await printed(...place, "--public", "--body", "data"))).toEqual(expected);
    expect(await printed("--database", site.database, "--signature-scheme", "stripe")).toContain("Stripe-Signature");
  });
});

describe("the public catalogue", () => {
  const PATHS = ["public", "openapi.json"];
  const statuses = (url?: string) => Promise.all(PATHS.map(async (path) => (await anonymous(path, {}, url)).status));

  test("is off until it is switched on, and off again at once on another node", async () => {
    const other = await startApi({ database: site.database });
    expect(await statuses(other.url)).toEqual([404, 404]);
    await site.call("PATCH", "/catalogue", { public: true });
    expect(await statuses(other.url)).toEqual([200, 200]);
    const etag = (await anonymous("public", {}, other.url)).headers.get("etag");
    expect((await anonymous("public", { "if-none-match": etag }, other.url)).status).toBe(304);
    await site.call("PATCH", "/catalogue", { public: false });
    expect((await anonymous("public", { "if-none-match": etag }, other.url)).status).toBe(404);
    expect(await statuses(other.url)).toEqual([404, 404]);
    const [entry] = (await site.hooks.audit.list({ limit: 1 })).data;
    expect(entry).toMatchObject({ action: "catalogue.update", changes: { public: { old: true, new: false } } });
  });

  test("shows nothing that is only the operator's, and drops a type as soon as it is hidden", async () => {
    const { eventTypes, catalogue } = site.hooks;
    await eventTypes.create({ ...INVOICE, schemas: { 1: { title: "superseded" } } });
    await eventTypes.create({ name: "flagged", groupName: "skunkworks", featureFlags: ["beta"] });
    for (const name of ["archived", "later"]) await eventTypes.create({ name, archived: name === "archived" });
    await catalogue.update({ public: true });
    const texts = () => Promise.all(PATHS.map(async (path) => (await anonymous(path)).text()));
    const [page, document] = await texts();
    expect(JSON.parse(page).eventTypes.map(({ name }: any) => name)).toEqual(["invoice.paid", "later"]);
    expect(Object.keys(JSON.parse(document).webhooks)).toEqual(["invoice.paid", "later"]);
    expect(await validator.validate(document)).toEqual({ valid: true });
    expect(page + document).not.toMatch(/flagged|skunkworks|beta|archived|ancient|a-private-note|superseded/);

    await eventTypes.update("later", { featureFlags: ["beta"] });
    expect(String(await texts())).not.toContain("later");
    await eventTypes.delete("invoice.paid");
    expect(String(await texts())).not.toContain("invoice.paid");
  });

  test.runIf(ON_SQLITE)("costs a crowd one check, and is made only once", async () => {
    await site.hooks.catalogue.update({ public: true });
    const { preferences, eventTypes } = site.hooks.importTarget.store;
    const getCatalogue = vi.fn(() => preferences.getCatalogue());
    const store = {
      eventTypes,
      preferences: { getCatalogue, catalogueRevision: () => preferences.catalogueRevision() },
    };
    const render = vi.fn(async () => "page");
    const current = watchPublicCatalogue(store as never, "standard", render);
    for (const _ of [1, 2])
      expect(new Set(await Promise.all(Array.from({ length: 1000 }, current)))).toEqual(new Set(["page"]));
    expect([getCatalogue.mock.calls.length, render.mock.calls.length]).toEqual([2, 1]);
  });
});
