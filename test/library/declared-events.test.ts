import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { scope, type } from "arktype";
import Database from "better-sqlite3";
import * as v from "valibot";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { compileSchema } from "../../src/domain/json/json-schema.js";
import { defineVersion, type EventDeclarations, rawJson } from "../../src/index.js";
import { refuseEntries } from "../support/audit.js";
import { openInstance } from "../support/instance.js";
import { ON_SQLITE, share, shareServer } from "../support/shared.js";

const AT = new Date("2026-01-31T12:00:00.000Z");
const SHOWN = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };

describe("a declared event", () => {
  const server = shareServer({
    events: {
      zod: z
        .object({ line: z.object({ amount: z.number() }) })
        .meta({ description: "Paid", examples: [{ line: { amount: 1 } }] }),
      valibot: toStandardJsonSchema(
        v.pipe(
          v.object({ line: v.object({ amount: v.number() }) }),
          v.description("Paid"),
          v.examples([{ line: { amount: 1 } }]),
        ),
      ),
      arktype: type({ line: { amount: "number" } }).configure(
        { description: "Paid", examples: [{ line: { amount: 1 } }] },
        "self",
      ),
      "zod.dated": z.object({ at: z.date(), n: z.number().refine((n) => n > 0) }),
      "valibot.dated": toStandardJsonSchema(
        v.object({
          at: v.date(),
          n: v.pipe(
            v.number(),
            v.check((n) => n > 0),
          ),
        }),
      ),
      "arktype.dated": type({ at: "Date", n: "number" }).narrow(
        ({ n }, ctx) => n > 0 || ctx.reject({ path: ["n"], expected: "positive" }),
      ),
      plain: v.pipe(v.object({ amount: v.number() }), v.description("Plain")),
      given: {
        schema: v.object({ amount: v.number() }),
        description: "Given",
        groupName: "billing",
        jsonSchema: SHOWN,
        examples: [{ amount: 1, secret: "x" }],
      },
      parsed: z.object({ card: z.string().transform((card) => card.slice(-4)), currency: z.string().default("eur") }),
      both: toStandardJsonSchema(v.intersect([v.object({ a: v.number() }), v.object({ b: v.number() })])),
      tree: scope({ node: { id: "number", "children?": "node[]" } }).export().node,
      loose: z.looseObject({}),
      big: z.object({ kept: z.bigint().optional(), written: z.bigint().transform(String).optional() }),
      slow: z.object({ n: z.number().refine(async (n) => n > 0) }),
    },
  });
  share(() => server.hooks.apps.create({ uid: "acme", name: "Acme" }));

  const sent = async (event: object) =>
    String((await server.hooks.publish("acme", event as never, { withContent: true })).body);
  const stored = async () => (await server.hooks.messages.list("acme", { limit: 250 })).data.length;
  const faultAt = (...loc: string[]) => ({ code: "invalid_input", issues: [expect.objectContaining({ loc })] });

  describe.each(["zod", "valibot", "arktype"])("of %s", (type) => {
    test("is refused by the name of its faulty field, and nothing of its batch is stored", async () => {
      const [good, bad, before] = [{ line: { amount: 1 } }, { line: { amount: "1" } }, await stored()];
      await expect(sent({ type, data: bad })).rejects.toMatchObject(faultAt("data", "line", "amount"));
      await expect(server.hooks.as({ id: "u" }).publish("acme", { type, payload: bad })).rejects.toThrow(
        /^payload\.line\.amount: /,
      );
      const batch = [good, bad].map((data) => ({ type, data }));
      await expect(server.hooks.publishBatch("acme", batch)).rejects.toMatchObject(
        faultAt("messages", "1", "data", "line", "amount"),
      );
      expect(await server.call("POST", "/app/acme/msg", { eventType: type, payload: bad })).toMatchObject({
        status: 422,
        json: { detail: [{ loc: ["body", "payload", "line", "amount"] }] },
      });
      expect(await stored()).toBe(before);
    });

    test("never sends a field that its schema does not declare", async () => {
      const payload = { line: { amount: 1, cost: 2 }, password: "x" };
      expect(await sent({ type, payload })).toBe('{"line":{"amount":1}}');
      await expect(sent({ type, payload: rawJson(JSON.stringify(payload)) })).rejects.toMatchObject(
        faultAt("payload", "line", "cost"),
      );
    });

    test("is in the catalogue, with its description and examples", async () => {
      expect(await server.hooks.eventTypes.get(type)).toMatchObject({
        description: "Paid",
        schemas: {
          1: { properties: { line: SHOWN }, additionalProperties: false, examples: [{ line: { amount: 1 } }] },
        },
      });
    });

    test("is described and checked though it has a date and a refinement", async () => {
      const dated = `${type}.dated`;
      expect((await server.hooks.eventTypes.get(dated)).schemas).toMatchObject({
        1: { properties: { at: { type: "string", format: "date-time" }, n: { type: "number" } } },
      });
      expect(JSON.parse(await sent({ type: dated, payload: { at: AT, n: 1 } }))).toEqual({ at: AT.toJSON(), n: 1 });
      const text = '{"at": "2026-01-31T13:00:00+01:00", "n": 1.0}';
      expect(await sent({ type: dated, rawPayload: text })).toBe(text);
      const refused = await server.call("POST", "/app/acme/msg", { eventType: dated, payload: { at: AT, n: 0 } });
      expect(refused.json.detail).toMatchObject([{ loc: ["body", "payload", "n"] }]);
    });
  });

  test("whose library gives no JSON Schema is still checked, and may be given one", async () => {
    await expect(sent({ type: "plain", data: {} })).rejects.toMatchObject(faultAt("data", "amount"));
    expect(await server.hooks.eventTypes.get("plain")).toMatchObject({ description: "Plain", schemas: null });
    const { createdAt: _made, updatedAt: _changed, ...given } = await server.hooks.eventTypes.get("given");
    expect(given).toEqual({
      name: "given",
      description: "Given",
      groupName: "billing",
      schemas: { 1: { ...SHOWN, examples: [{ amount: 1 }] } },
      archived: false,
      deprecated: false,
      featureFlags: null,
      versions: [],
    });
  });

  test("is sent as its schema parses it, and JSON text only if that changes nothing", async () => {
    expect(await sent({ type: "parsed", payload: { card: "42424242" } })).toBe('{"card":"4242","currency":"eur"}');
    expect(await sent({ type: "loose", payload: { any: 1 } })).toBe('{"any":1}');
    const asText = (rawPayload: string) => sent({ type: "parsed", rawPayload });
    expect(await asText('{ "currency":"usd", "card":"4242" }')).toBe('{ "currency":"usd", "card":"4242" }');
    await expect(asText('{"card":"42424242","currency":"eur"}')).rejects.toMatchObject(faultAt("rawPayload", "card"));
    await expect(asText('{"card":"4242"}')).rejects.toMatchObject(faultAt("rawPayload", "currency"));
    await expect(asText("a,b")).rejects.toThrow("must be JSON");
  });

  test.each([
    ["both", { a: 1, b: 2, c: 3 }, { a: 1, b: 2 }],
    ["tree", { id: 1, children: [{ id: 2, c: 3 }] }, { id: 1, children: [{ id: 2 }] }],
    ["parsed", { card: "42424242" }, { card: "4242", currency: "eur" }],
  ])("is sent as the catalogue describes it: %s", async (type, payload, expected) => {
    expect(JSON.parse(await sent({ type, payload }))).toEqual(expected);
    const check = compileSchema((await server.hooks.eventTypes.get(type)).schemas?.[1] as never);
    expect([check(expected), check({})]).toEqual([undefined, expect.anything()]);
  });

  test("with a bigint is refused by name, unless its schema makes that text", async () => {
    await expect(sent({ type: "big", payload: { kept: 1n } })).rejects.toThrow('"kept" is a BigInt');
    expect(await sent({ type: "big", payload: { written: 2n ** 64n } })).toBe('{"written":"18446744073709551616"}');
  });

  test("waits for an asynchronous schema", async () => {
    expect(await sent({ type: "slow", payload: { n: 1 } })).toBe('{"n":1}');
    const batch = [1, 0].map((n) => ({ type: "slow", data: { n } }));
    await expect(server.hooks.publishBatch("acme", batch)).rejects.toMatchObject(faultAt("messages", "1", "data", "n"));
    await expect(server.hooks.publishBatch("acme", [...batch, { type: "plain", data: {} }])).rejects.toMatchObject(
      faultAt("messages", "2", "data", "amount"),
    );
  });

  test.runIf(ON_SQLITE)("is checked by publishSync, which refuses an asynchronous schema", () => {
    const tx = new Database(server.database);
    onTestFinished(() => void tx.close());
    const publish = tx.transaction((event) => server.hooks.publishSync("acme", event, { tx }));
    expect(() => publish({ type: "plain", data: { amount: "1" } })).toThrow(/^data\.amount: /);
    expect(() => publish({ type: "slow", data: { n: 1 } })).toThrow("has an asynchronous schema");
  });

  test("is the only kind that the program may publish, though REST takes others", async () => {
    await expect(sent({ type: "constructor", data: {} })).rejects.toMatchObject(faultAt("type"));
    await expect(sent({ type: "loose", apiVersion: "2026-01", data: {} })).rejects.toMatchObject(faultAt("apiVersion"));
    await expect(sent({ type: "loose" })).rejects.toMatchObject(faultAt("payload"));
    expect((await server.call("POST", "/app/acme/msg", { eventType: "other", payload: {} })).status).toBe(202);
  });
});

describe("opening", () => {
  const shared = share((atEnd) => openInstance({}, atEnd));
  const open = async (events: EventDeclarations) => {
    const { hooks } = await openInstance({ database: shared.database, events });
    await hooks.close();
  };
  const entries = async () => (await shared.hooks.audit.list({ limit: 250 })).data;
  const Amount = z.object({ amount: z.number() });
  const Total = z.object({ total: z.number() });
  const first = { version: "2025-01", schema: Amount };
  const second = defineVersion({ version: "2026-01", schema: Total, downgrade: ({ total }) => ({ amount: total }) });

  test("in many processes at once makes each type once, and opening again writes nothing", async () => {
    const events = { "once.a": Amount, "once.b": { versions: [first, second] } };
    await Promise.all([open(events), open(events), open(events)]);
    const before = [await entries(), await shared.hooks.eventTypes.list()] as const;
    expect(before[0].map(({ action, target }) => `${action} ${target?.id}`).sort()).toEqual([
      "event_type.create once.a",
      "event_type.create once.b",
    ]);
    await open(events);
    expect([await entries(), await shared.hooks.eventTypes.list()]).toEqual(before);
  });

  test("removes, archives and revives nothing, and keeps an operator's edits", async () => {
    const { eventTypes } = shared.hooks;
    await eventTypes.create({ name: "older", description: "By hand", schemas: { 1: SHOWN } });
    await open({
      edited: Amount.describe("One"),
      unedited: Amount.describe("One"),
      dropped: Amount,
      mended: { versions: [first, second] },
    });
    await eventTypes.update("edited", { description: "Edited", archived: true, featureFlags: ["beta"] });
    const [one, two] = (await eventTypes.get("mended")).versions;
    const downgrade = "function downgrade() { return { amount: 0 }; }";
    await eventTypes.update("mended", { versions: [one, { ...two, downgrade }] });

    const Changed = Total.describe("Two");
    await open({
      edited: Changed,
      unedited: Changed,
      older: Changed,
      mended: { description: "Two", versions: [first, second] },
    });
    const total = expect.objectContaining({ required: ["total"] });
    expect(await eventTypes.get("edited")).toMatchObject({
      description: "Edited",
      archived: true,
      featureFlags: ["beta"],
    });
    expect(await eventTypes.get("unedited")).toEqual(
      expect.objectContaining({ description: "Two", schemas: { 1: total } }),
    );
    expect(await eventTypes.get("older")).toMatchObject({ description: "By hand", schemas: { 1: SHOWN, 2: total } });
    expect(await eventTypes.get("dropped")).toMatchObject({ archived: false });
    expect(await eventTypes.get("mended")).toMatchObject({ description: "Two", versions: [{}, { downgrade }] });
  });

  test("declares nothing if an audit entry cannot be written", async () => {
    await refuseEntries(shared.database, "NEW.target LIKE '%unlucky%'");
    await expect(open({ lucky: Amount, unlucky: Amount })).rejects.toThrow("no entry");
    await expect(shared.hooks.eventTypes.get("lucky")).rejects.toMatchObject({ code: "not_found" });
  });

  test("takes 500 types", async () => {
    await open(Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`many.${n}`, Amount.describe(`Type ${n}`)])));
    expect((await shared.hooks.eventTypes.get("many.499")).description).toBe("Type 499");
  });

  const rate = Number("100");
  test.each<[string, unknown]>([
    ["events.bad: must be a Standard Schema", SHOWN],
    ["events.bad.descripton: ", { schema: Amount, descripton: "x" }],
    ["events.bad.jsonSchema: must be a JSON Schema", { schema: Amount, jsonSchema: Amount }],
    ["events.bad.examples.0.amount: ", { schema: Amount, examples: [{}] }],
    ["events.bad.versions.1.downgrade: is required", { versions: [first, { ...second, downgrade: undefined }] }],
    [
      "events.bad.versions.1.downgrade: runs in a sandbox",
      { versions: [first, defineVersion({ ...second, downgrade: ({ total }) => ({ amount: total * rate }) })] },
    ],
  ])("is refused, and declares nothing: %s", async (message, bad) => {
    await expect(open({ good: Amount, bad: bad as never })).rejects.toMatchObject({
      code: "invalid_setting",
      message: expect.stringContaining(message),
    });
    await expect(shared.hooks.eventTypes.get("good")).rejects.toMatchObject({ code: "not_found" });
  });

  test("is refused if the versions do not begin with those that the type has", async () => {
    await shared.hooks.eventTypes.create({ name: "begun", versions: [{ version: "2024-01", schema: SHOWN }] });
    await expect(open({ begun: { versions: [first] } })).rejects.toThrow("must begin with those that the type has");
  });
});
