import pg from "pg";
import * as v1 from "svix";
import * as v2 from "svix-v2";
import { describe, expect, onTestFinished, test } from "vitest";
import { createIds } from "../../src/domain/ids.js";
import { LIBRARY } from "../../src/domain/principal.js";
import { ContractCache } from "../../src/engine/accepting/contract-cache.js";
import { Scripts } from "../../src/scripts/scripts.js";
import { createEventTypes } from "../../src/sending/event-types.js";
import { parseDatabase } from "../../src/settings.js";
import { connectStore } from "../../src/store/open.js";
import { isPostgres, sql } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE, share, shareServer } from "../support/shared.js";
import { connect } from "../support/sqlite.js";

const server = shareServer();
/** Another node, whose changes the server hears nothing of. */
const other = share(async (atEnd) => {
  const store = await connectStore(parseDatabase(server.database), false);
  atEnd(() => store.close());
  const scripts = new Scripts();
  atEnd(() => scripts.close());
  return {
    store,
    types: createEventTypes({
      principal: LIBRARY,
      newId: createIds(),
      store,
      clock: server.clock,
      contractCache: new ContractCache(store),
      scripts,
    }),
  };
});

const needing = (name: string) => ({ type: "object", required: [name], properties: { [name]: { type: "integer" } } });
const script = (note: string) => `function downgrade(data) { return data; } // ${note}`;
const V1 = { version: "2025-01", schema: needing("a") };
const V2 = { version: "2025-06", schema: needing("b"), downgrade: script("2 to 1") };
const V3 = { version: "2026-01-15", schema: needing("c"), downgrade: script("3 to 2") };

/** An application and a type of the same name. Its endpoints subscribe to that type only. */
async function setUp(name: string, versions?: any[]) {
  const { hooks, call } = server;
  const [receiver, app] = await Promise.all([startReceiver(), hooks.apps.create({ uid: name, name })]);
  if (versions) await other.types.create({ name, versions });
  return {
    receiver,
    app,
    endpoint: (uid: string, fields = {}) =>
      hooks.endpoints.create(name, { uid, url: `${receiver.url}/${uid}`, eventTypes: [name], ...fields }),
    post: (fields: object, headers = {}) => call("POST", `/app/${name}/msg`, { eventType: name, ...fields }, headers),
    counts: async () => (await call("GET", `/event-type/${name}/version`)).json.data.map((each: any) => each.endpoints),
  };
}

const outcome = ({ status, json }: any) =>
  `${status} ${json?.detail?.[0].loc?.join(".") ?? json?.code ?? json?.apiVersion}`;

test("a publish is held to its version's schema, and a refusal has the path of the fault", async () => {
  const lines = { properties: { lines: { items: { properties: { rawPayload: { type: "integer" } } } } } };
  const { post, endpoint, receiver } = await setUp("held", [{ ...V1, schema: { ...V1.schema, ...lines } }, V2]);
  await endpoint("main");
  const raw = (rawPayload: string) => ({ transformationsParams: { rawPayload } });
  const cases: [object, string][] = [
    [{ payload: { b: 1 } }, "422 body.payload.a"],
    [{ data: { a: 1, lines: [{}, { rawPayload: "x" }] } }, "422 body.data.lines.1.rawPayload"],
    [{ data: { a: 1 }, apiVersion: "2025-06" }, "422 body.data.b"],
    [{ data: { a: 1 }, apiVersion: "2025-02" }, "422 body.apiVersion"],
    [{ data: { a: 1 }, apiVersion: "2025-02-30" }, "422 body.apiVersion"],
    [{ data: {}, eventType: "plain", apiVersion: "2025-01" }, "422 body.apiVersion"],
    [raw("a,b"), "422 body.transformationsParams.rawPayload"],
    [raw("{}"), "422 body.transformationsParams.rawPayload.a"],
    [{ data: {}, eventType: "plain" }, "202 null"],
    [{ data: { b: 1 }, apiVersion: "2025-06-01" }, "202 2025-06"],
    [raw('{"a": 1}'), "202 2025-01"],
  ];
  for (const [fields, expected] of cases) expect(outcome(await post(fields)), JSON.stringify(fields)).toBe(expected);
  const messages = [{ a: 1 }, {}].map((data) => ({ eventType: "held", data }));
  expect(outcome(await server.call("POST", "/app/held/msg/batch", { messages }))).toBe("422 body.messages.1.data.a");
  const stored = (await server.hooks.messages.list("held")).data;
  expect(stored.map(({ apiVersion }) => apiVersion)).toEqual(["2025-01", "2025-06", null]);
  expect((await receiver.received(2)).map(({ text }) => text).join()).toContain('"api_version":"2025-06"');
});

test("another node's change applies to the very next publish, but not to a repeat", async () => {
  const { post } = await setUp("changing");
  expect(outcome(await post({ data: {} }))).toBe("202 null");
  await other.types.create({ name: "changing", versions: [V1] });
  expect(outcome(await post({ data: {} }))).toBe("422 body.data.a");
  await other.types.update("changing", { versions: [V1, V2] });
  const postWithKey = () => post({ data: { b: 1 }, apiVersion: V2.version }, { "idempotency-key": "k" });
  const first = await postWithKey();
  expect(outcome(first)).toBe("202 2025-06");
  await other.types.update("changing", { versions: [V1, { ...V2, schema: needing("z") }] });
  expect((await postWithKey()).text).toBe(first.text);
  expect(outcome(await post({ data: { b: 1 }, apiVersion: V2.version }, { "idempotency-key": "new" }))).toBe(
    "422 body.data.z",
  );
  await other.types.delete("changing", { expunge: true });
  expect(outcome(await post({ data: { a: 1 } }))).toBe("202 null");
});

test("versions are only appended and corrected, and outlive a PUT that omits them", async () => {
  const put = (versions?: unknown) => server.call("PUT", "/event-type/edited", { versions });
  const made = await put([V1, V2]);
  const cases: [unknown, string][] = [
    [[V1], "versions"],
    [null, "versions"],
    [[V1, V3], "versions"],
    [[V1, V2, { ...V3, version: "2025-06-01" }], "versions.2.version"],
    [[V1, { ...V2, downgrade: null }], "versions.1.downgrade"],
    [[{ ...V1, downgrade: script("") }, V2], "versions.0.downgrade"],
    [[V1, { ...V2, schema: { type: "money" } }], "versions.1.schema"],
    [[V1, { ...V2, schema: { $ref: "#" } }], "versions.1.schema"],
    [[V1, V2].map((each) => ({ ...each, retired: true })), "versions"],
  ];
  for (const [versions, loc] of cases) expect(outcome(await put(versions))).toBe(`422 body.${loc}`);
  await expect(other.types.update("edited", { versions: [V1, { ...V2, downgrade: "1" }] })).rejects.toThrow(
    "versions.1.downgrade: The script has no function named downgrade.",
  );
  const stamp = await other.store.catalogue.stamp();
  expect((await put(made.json.versions)).status).toBe(200);
  expect((await put()).json.versions).toEqual([
    { ...V1, downgrade: null, retired: false },
    { ...V2, retired: false },
  ]);
  expect(await other.store.catalogue.stamp()).toBe(stamp);
});

test("endpoints stay on their versions, are counted and listed, and keep those from being retired", async () => {
  const { call, hooks } = server;
  const { endpoint, counts, post, app } = await setUp("pinned");
  await endpoint("before", { disabled: true });
  await other.types.create({ name: "pinned", versions: [V1, V2] });
  const ids = [(await endpoint("after")).id, (await endpoint("far", { apiVersion: "2030-01" })).id];
  await endpoint("named", { apiVersion: V3.version, eventTypes: ["pin*"] });
  await endpoint("elsewhere", { apiVersion: V1.version, eventTypes: ["other"] });
  expect(await counts()).toEqual([1, 3]);
  await other.types.update("pinned", { versions: [V1, V2, V3] });
  await hooks.endpoints.update("pinned", "far", { apiVersion: "2030-01", description: "the same date" });
  await call("PUT", "/app/pinned/endpoint/far", {
    url: "https://hooks.example",
    eventTypes: ["pinned"],
    disabled: true,
  });
  expect(await counts()).toEqual([1, 2, 1]);

  const list = async (query: string) =>
    (await call("GET", `/event-type/pinned/version/2025-06/endpoint?limit=1&${query}`)).json;
  const first = await list("");
  const second = await list(`iterator=${first.iterator}`);
  expect([first.done, second.done, first.data[0].id]).toEqual([false, true, ids[0]]);
  expect(second.data).toEqual([
    { id: ids[1], uid: "far", appId: app.id, appUid: "pinned", apiVersion: "2030-01", disabled: true },
  ]);
  expect((await list(`iterator=${second.prevIterator}`)).data).toEqual(first.data);

  const retire = async (version: string) => (await call("POST", `/event-type/pinned/version/${version}/retire`)).status;
  const patch = async (retired: boolean) =>
    (await call("PATCH", "/event-type/pinned", { versions: [{ ...V1, retired }, V2, V3] })).status;
  const expunge = async () => (await call("DELETE", "/event-type/pinned?expunge=true")).status;
  expect([await retire("2025-01"), await patch(true), await retire("1999-01"), await expunge()]).toEqual([
    409, 409, 404, 409,
  ]);
  await hooks.endpoints.update("pinned", "before", { apiVersion: "2030-01" });
  expect([await retire("2025-01"), await patch(false), await expunge()]).toEqual([204, 422, 409]);
  for (const apiVersion of [undefined, "2025-01"])
    expect(outcome(await post({ data: { a: 1 }, apiVersion }))).toBe("422 body.apiVersion");
  await hooks.endpoints.update("pinned", "elsewhere", { eventTypes: ["pinned"] });
  expect(await counts()).toEqual([0, 3, 2]);
  for (const uid of ["after", "far", "elsewhere"]) await hooks.endpoints.delete("pinned", uid);
  expect(await expunge()).toBe(204);
});

test("an endpoint that moves to a version while the others are being checked stops its retirement", async () => {
  const { endpoint } = await setUp("raced", [V1, V2]);
  const clearance = { stamp: await other.store.catalogue.raiseStamp(), versions: [V1.version] };
  await endpoint("late", { apiVersion: V1.version });
  const retiring = other.store.eventTypes.retire({
    name: "raced",
    version: V1.version,
    clearance,
    now: 0,
    idempotency: null,
  });
  await expect(retiring).rejects.toMatchObject({ code: "conflict" });
});

test("the count and the list go on past one step of the walk", async () => {
  const { endpoint, counts } = await setUp("many", [V1, V2]);
  const { id } = await endpoint("model", { disabled: true });
  const columns =
    "owner_id, owner_kind, kind, disabled_reason, paused, carries_on, guarantee, created_at, updated_at, url, settings, sealed";
  await sql(
    server.database,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1100)
     INSERT INTO hookwright.endpoints (public_id, ${columns}) SELECT public_id || i, ${columns} FROM hookwright.endpoints, n WHERE public_id = ?`,
    [id],
  );
  await endpoint("last", { apiVersion: V1.version });
  expect(await counts()).toEqual([1, 1101]);
  expect(await other.types.listEndpoints("many", V1.version)).toMatchObject({ data: [{ uid: "last" }], done: true });
  await server.hooks.apps.delete("many");
});

test("downgrades are never stale for a new version or endpoint, and for a corrected script only for a second", async () => {
  const { endpoint } = await setUp("stepped", [V1]);
  let nowMs = 0;
  const catalogue = new ContractCache(other.store, () => nowMs);
  const made = async (uid: string) => {
    const { id } = await endpoint(uid);
    return other.store.endpoints.get((await other.store.owners.get("app", "stepped")).key, id);
  };
  const steps = (to: any, apiVersion: string | null) => catalogue.downgradesFor(to, { type: "stepped", apiVersion });
  const old = await made("old");
  expect(await steps(old, V1.version)).toEqual({ version: V1.version, scripts: [] });
  await other.types.update("stepped", { versions: [V1, V2, V3] });
  expect(await steps(old, V3.version)).toEqual({ version: V1.version, scripts: [V3.downgrade, V2.downgrade] });
  const recent = await made("recent");
  expect([await steps(recent, V2.version), await steps(recent, null)]).toEqual([
    { version: V2.version, scripts: [] },
    { version: null, scripts: [] },
  ]);
  expect(catalogue.cached.versionFor(old, { type: "stepped", apiVersion: V3.version })).toBe(V1.version);
  await other.types.update("stepped", { versions: [V1, { ...V2, downgrade: script("mended") }, V3] });
  expect((await steps(old, V2.version)).scripts).toEqual([V2.downgrade]);
  nowMs = 1000;
  expect((await steps(old, V2.version)).scripts).toEqual([script("mended")]);
});

test("a transaction is refused only by fresh versions, and every outbox row is judged when it is relayed", async () => {
  const { hooks, database } = server;
  const { post } = await setUp("boxed", [V1]);
  await post({ data: { a: 0 } });
  const client = isPostgres(database) ? new pg.Client(database) : undefined;
  await client?.connect();
  onTestFinished(() => client?.end());
  async function enlist(fields: object) {
    const event: any = { type: "boxed", ...fields };
    if (!client) {
      const db = connect(database);
      return db.transaction(() => hooks.publishSync("boxed", event, { tx: db })).immediate();
    }
    await client.query("BEGIN");
    return hooks.publish("boxed", event, { tx: client }).finally(() => client.query("COMMIT"));
  }
  await expect(enlist({ data: {} })).rejects.toMatchObject({ issues: [{ loc: ["data", "a"] }] });
  await other.types.update("boxed", { versions: [V1, V2] });
  await enlist({ data: { b: 1 }, apiVersion: V2.version });
  const insert = "INSERT INTO hookwright.outbox (app, type, data, api_version) VALUES ('boxed', 'boxed', ?, ?)";
  for (const row of [
    ['{"b": 2}', V2.version],
    ['{"a": 3}', null],
    ['{"a": 4}', V2.version],
  ])
    await sql(database, insert, row);
  await expect
    .poll(async () => (await hooks.outbox.listRefused()).data)
    .toMatchObject([{ reason: expect.stringMatching(/^data\.b: /) }]);
  const stored = (await hooks.messages.list("boxed")).data.map(({ apiVersion }) => apiVersion);
  expect(stored.sort()).toEqual([V1.version, V1.version, V2.version, V2.version]);
});

test("an example is in the endpoint's version, and no other endpoint is ever sent it", async () => {
  const { hooks } = server;
  const { endpoint, receiver, post } = await setUp("shown", [{ ...V1, schema: { examples: [{ a: 7 }] } }, V2]);
  await endpoint("old", { apiVersion: V1.version, eventTypes: ["other"], channels: ["c"] });
  await endpoint("new");
  await endpoint("off", { disabled: true });
  await hooks.endpoints.sendExample("shown", "old", { type: "shown", envelope: true });
  const [{ path, text }] = await receiver.received(1);
  expect([path, JSON.parse(text)]).toMatchObject(["/old", { api_version: V1.version, data: { a: 7 } }]);
  const { id } = await hooks.deliveries.replayMissing("shown", "new", { since: new Date(0) });
  await expect.poll(async () => (await hooks.tasks.get(id)).status).toBe("finished");
  expect((await hooks.deliveries.listByEndpoint("shown", "new")).data).toEqual([]);
  const made = await hooks.endpoints.sendExample("shown", "new", { type: "shown" });
  expect([made.apiVersion, String(made.body)]).toEqual([V2.version, '{"b":1}']);
  await expect(hooks.endpoints.sendExample("shown", "off", { type: "shown" })).rejects.toMatchObject({
    code: "endpoint_disabled",
  });
  expect(outcome(await post({ data: {}, tags: made.tags }))).toBe("422 body.tags");
});

test.runIf(ON_SQLITE)("a document that cannot be imported is refused with the cause", async () => {
  const hook = (schema: object) => ({ post: { requestBody: { content: { "application/json": { schema } } } } });
  const bomb = Array.from({ length: 9 }, (_, n) => `a${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : "x")}]`).join(
    "\n",
  );
  const cases: [object, RegExp][] = [
    [{ specRaw: "a: [" }, /^specRaw: is neither JSON nor YAML/],
    [{ specRaw: bomb }, /^specRaw: .*alias/],
    [{ specRaw: "webhooks: &a { b: *a }" }, /^specRaw: .*circular/],
    [{ spec: { paths: {} }, replaceAll: true }, /^spec: has nothing under webhooks/],
    [{ spec: { webhooks: { "a b": hook({}) } } }, /^spec.webhooks.a b: name: must be/],
    [{ spec: { webhooks: { a: { $ref: "#/webhooks/a" } } } }, /leads only to itself/],
    [{ spec: { webhooks: { a: hook({ $ref: "other.yaml#/A" }) } } }, /is outside the document/],
    [{ spec: { webhooks: { a: hook({ $ref: "#/constructor" }) } } }, /names nothing/],
  ];
  for (const [input, message] of cases)
    await expect(server.hooks.eventTypes.importOpenapi(input)).rejects.toThrow(message);
});

describe.each([
  ["v1", v1],
  ["v2", v2],
])("the Svix SDK %s", (name, sdk: any) => {
  const client = () => new sdk.Svix(TOKEN, { serverUrl: server.url });
  const codeOf = (call: Promise<unknown>) => call.catch((error) => error.code);

  test("imports an OpenAPI document", async () => {
    const { eventType } = client();
    const [pet, unlisted] = [`${name}.pet`, `${name}.unlisted`];
    await other.types.create({ name: pet, versions: [V1], archived: true, groupName: "kept" });
    await other.types.create({ name: unlisted });
    const specRaw = `
webhooks:
  ${pet}:
    post:
      summary: A pet
      x-svix-feature-flag: beta
      requestBody: { $ref: "#/components/requestBodies/Pet" }
components:
  requestBodies:
    Pet:
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Pet" }
          examples: { one: { value: { $ref: data } } }
  schemas:
    Pet: { properties: { owner: { $ref: "#/components/schemas/Owner" } } }
    Owner: { properties: { pets: { items: { $ref: "#/components/schemas/Pet" } } } }
    Unused: {}`;
    const Pet = { properties: { owner: { $ref: "#/definitions/Owner" } } };
    const Owner = { properties: { pets: { items: { $ref: "#/definitions/Pet" } } } };
    const schemas = { 1: { ...Pet, definitions: { Pet, Owner }, examples: [{ $ref: "data" }] } };
    const imported = { name: pet, description: "A pet", featureFlags: ["beta"], schemas };
    const dry = await eventType.importOpenapi({ specRaw, dryRun: true, replaceAll: true });
    expect(dry.data).toMatchObject({ modified: [pet], toModify: [imported] });
    const archived = async () => [(await eventType.get(pet)).archived, (await eventType.get(unlisted)).archived];
    expect(await archived()).toEqual([true, false]);
    await eventType.importOpenapi({ specRaw });
    expect(await other.types.get(pet)).toMatchObject({ ...imported, groupName: "kept", versions: [V1] });
    expect(await archived()).toEqual([false, false]);

    const spec = { "x-webhooks": { "A new pet": { post: { operationId: `${name}.new`, deprecated: true } } } };
    for (const input of [{ spec }, { specRaw: JSON.stringify(spec), replaceAll: true }])
      expect((await eventType.importOpenapi(input)).data.modified).toEqual([`${name}.new`]);
    expect((await eventType.list()).data).toMatchObject([{ name: `${name}.new`, deprecated: true }]);
    expect([
      await codeOf(eventType.importOpenapi({})),
      await codeOf(eventType.importOpenapi({ spec, specRaw })),
    ]).toEqual([400, 400]);
  });

  test("sends examples, and asks whether anyone listens", async () => {
    const svix = client();
    const { endpoint, receiver } = await setUp(name);
    const active = async (fields = {}) => (await svix.message.precheck(name, { eventType: name, ...fields })).active;
    expect(await active()).toBe(false);
    await endpoint("main", { channels: ["c"] });
    expect([await active({ channels: ["c"] }), await active()]).toEqual([true, false]);

    const send = (eventType: string, exampleIndex?: number) =>
      svix.endpoint.sendExample(name, "main", { eventType, exampleIndex });
    await svix.eventType.create({
      name,
      description: "",
      schemas: { 9: { examples: [0] }, 10: { examples: [{ n: 1 }, { n: 2 }] } },
    });
    await svix.eventType.create({ name: `${name}.bare`, description: "" });
    const sent = [await send("svix.ping"), await send(name), await send(name, 1)];
    expect(sent.map(({ payload }) => payload)).toEqual([{ success: true }, { n: 1 }, { n: 2 }]);
    expect((await receiver.received(3)).map(({ text }) => text).sort()).toEqual([
      '{"n":1}',
      '{"n":2}',
      '{"success":true}',
    ]);
    expect((await send(`${name}.bare`)).payload).toEqual({ test: true });
    expect([await codeOf(send(name, 2)), await codeOf(send("none"))]).toEqual([422, 404]);
  });
});
