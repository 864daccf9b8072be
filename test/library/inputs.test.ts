import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { memoryBroker } from "../support/broker.js";
import { runCli } from "../support/cli.js";
import { KEY, sql, sqliteFile, tablesHolding, tempDatabase } from "../support/database.js";
import { openInstance, withEndpoint } from "../support/instance.js";
import { ON_SQLITE } from "../support/shared.js";

const TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const publish = (n: number, more = {}) => ({ app: "acme", type: "order.paid", payload: { n }, ...more });

async function withInput(fields = {}, options = {}) {
  const broker = memoryBroker(options);
  const context = await withEndpoint();
  const { hooks, database } = context;
  await hooks.inputs.create({ ...broker.fields, ...fields });
  /** Waits until every record has been acknowledged and relayed, and gives the messages, oldest first. */
  async function messages() {
    await expect.poll(() => broker.acknowledged).toBe(broker.log.length);
    await expect.poll(() => sql(database, "SELECT id FROM hookwright.outbox WHERE refused_at IS NULL")).toEqual([]);
    const { data } = await hooks.messages.list("acme", { withContent: true, limit: 250 });
    return data.sort((a, b) => a.sequence - b.sequence);
  }
  const bodies = async () => (await messages()).map(({ body }) => String(body));
  const refused = async () => (await hooks.outbox.listRefused({ input: "orders" })).data.reverse();
  return { ...context, broker, messages, bodies, refused };
}

test("the JSON of a publish, in the library's form or the API's, is delivered byte for byte with its key and trace", async () => {
  const { broker, messages, receiver } = await withInput();
  broker.produce(
    {
      body: '\ufeff{"app":"acme","type":"a","payload":{"id": 9007199254740993}}',
      key: "k1",
      headers: { traceparent: TRACE },
    },
    { body: publish(2, { type: undefined, eventType: "b", eventId: "e2", orderingKey: "own" }), key: "k2" },
    { body: publish(3), key: "\0\0\0\u0007" },
    { body: publish(4), key: "\0\0\0\u0007" },
  );
  const [first, second, third, fourth] = await messages();
  expect([first, second]).toMatchObject([
    { type: "a", orderingKey: "k1" },
    { type: "b", eventId: "e2", orderingKey: "own" },
  ]);
  expect([third.orderingKey, third.orderingKey?.length]).toEqual([fourth.orderingKey, 43]);
  await expect.poll(() => receiver.arrivals.length).toBe(4);
  const arrival = receiver.arrivals.find(({ headers }) => headers["webhook-id"] === first.id);
  expect([String(arrival?.body), arrival?.headers.traceparent]).toEqual(['{"id": 9007199254740993}', TRACE]);
});

test("a bare payload takes its application, type and event id from the settings, a header or a pointer", async () => {
  const mapping = { app: "acme", type: { header: "X-Type" }, eventId: { pointer: "/order/id" } };
  const { broker, messages, bodies, hooks } = await withInput(mapping);
  const body = ' {"order": {"id": 9007199254740993}}';
  broker.produce({ body, headers: { "x-type": "order.paid" } });
  expect(await messages()).toMatchObject([{ type: "order.paid", eventId: "9007199254740993" }]);
  expect(await bodies()).toEqual([body]);
  expect(await hooks.inputs.update("orders", { app: null, type: null })).toMatchObject({ app: null, eventId: null });
});

test("a record that is delivered again makes no second message and no second refusal, and the order holds", async () => {
  const { broker, bodies, refused } = await withInput();
  const numbers = Array.from({ length: 120 }, (_, n) => n);
  broker.produce(...numbers.map((n) => ({ body: publish(n) })), { body: "broken" }, { id: "7", body: publish(7) });
  await bodies();
  broker.acknowledged = 0;
  broker.produce({ body: publish(120) }, ...Array(2).fill({ id: null, body: publish(121, { eventId: "once" }) }));
  expect((await bodies()).map((body) => JSON.parse(body).n)).toEqual([...numbers, 120, 121]);
  expect(await refused()).toHaveLength(1);
});

test("a bad record is kept whole with its reason, and holds nothing up", async () => {
  const { broker, bodies, refused, hooks, database } = await withInput();
  const bytes = Buffer.from([0, 0xff, 0x7b]);
  const bad = ["{", "[]", { type: "a", payload: {} }, publish(0, { app: "nobody" }), publish(0, { tpye: "a" }), bytes];
  broker.produce(...bad.map((body) => ({ body })), { body: publish(1) });
  expect(await bodies()).toEqual(['{"n":1}']);
  const reasons = [/JSON/, /must be a JSON object/, /app: is required/, /"nobody"/, /tpye/, /utf-8/];
  expect(await refused()).toMatchObject(
    reasons.map((reason, at) => ({ input: "orders", position: `log@${at}`, reason: expect.stringMatching(reason) })),
  );
  expect(await tablesHolding(database, bytes.toString("base64"))).toHaveLength(1);
  const { id, refused: count } = await hooks.inputs.get("orders");
  expect(count).toBe(6);
  await hooks.inputs.retryRefused("orders");
  expect(await bodies()).toHaveLength(1);
  expect((await refused()).at(-1)).toMatchObject({
    data: bytes.toString("base64"),
    reason: expect.stringMatching(/utf-8/),
  });

  await hooks.inputs.delete("orders");
  const { data } = await hooks.outbox.listRefused({ input: id });
  expect(data).toHaveLength(6);
  await expect(hooks.outbox.retryRefused(data[0].id)).rejects.toThrow("its input has been deleted");
});

test("large records are committed a few at a time", async () => {
  const { broker, refused } = await withInput();
  const body = Buffer.alloc(2 * 1024 * 1024, "x");
  // The last record has no position, which fails the commit that it is in, and so shows where that commit began.
  broker.produce({ body }, { body }, { body: "x" }, { body: "x", position: undefined });
  await expect.poll(async () => (await refused()).map(({ position }) => position)).toEqual(["log@0", "log@1"]);
});

test("a refused record is erased with its application, though its type or its JSON could not be read", async () => {
  const mapping = { app: { header: "app" }, type: { pointer: "/type" }, eventId: { pointer: "/id" } };
  const { broker, bodies, refused, hooks } = await withInput(mapping);
  const headers = { app: "acme" };
  broker.produce({ body: { id: "e1" }, headers }, { body: "{", headers }, { body: { id: "e2" } });
  await bodies();
  const names = async () => (await refused()).map(({ app, eventId }) => `${app} ${eventId}`);
  expect(await names()).toEqual(["acme e1", "acme null", "null e2"]);
  await hooks.apps.delete("acme");
  expect(await names()).toEqual(["null e2"]);
});

test("records that wrong settings refused are published in their order once the settings are mended", async () => {
  const { broker, bodies, refused, hooks } = await withInput({ app: "acne", type: { pointer: "/kind" } });
  broker.produce(...[{ kind: "a" }, { type: "b" }, { type: "c" }, { type: "d" }].map((body) => ({ body })));
  expect(await bodies()).toEqual([]);
  await hooks.inputs.update("orders", { app: "acme" });
  await hooks.outbox.retryRefused((await refused())[0].id);
  await hooks.inputs.retryRefused("orders");
  expect(await bodies()).toEqual(['{"kind":"a"}']);
  expect((await refused())[0].reason).toBe("type: is taken from /kind, where the record has no value");

  await hooks.inputs.update("orders", { type: { pointer: "/type" } });
  await hooks.inputs.retryRefused("orders");
  expect((await bodies()).slice(1)).toEqual(["b", "c", "d"].map((type) => JSON.stringify({ type })));
  expect(await refused()).toEqual([]);
});

test("nothing is acknowledged while it cannot be committed, and the error shows until reading resumes", async () => {
  const { broker, bodies, hooks, database } = await withInput();
  await expect.poll(async () => (await hooks.inputs.get("orders")).state).toBe("reading");
  await sql(database, `ALTER TABLE hookwright.input_keys RENAME COLUMN hash TO away`);
  broker.produce({ body: publish(1) });
  await expect.poll(async () => (await hooks.inputs.get("orders")).lastError).not.toBeNull();
  expect(broker.acknowledged).toBe(0);
  await sql(database, `ALTER TABLE hookwright.input_keys RENAME COLUMN away TO hash`);
  expect(await bodies()).toEqual(['{"n":1}']);

  broker.fail(new Error("hunter2-hunter2 is the wrong password"));
  await expect.poll(async () => (await hooks.inputs.get("orders")).state).toBe("failing");
  expect((await hooks.inputs.get("orders")).lastError?.message).toMatch(/^[^2]+ is the wrong password$/);
  expect(await hooks.metrics()).toContain('hookwright_input_failing{input="orders"} 1');
  expect((await hooks.overview.get()).attention).toMatchObject([
    { kind: "input_failing", detail: expect.stringContaining('"orders" cannot be read') },
  ]);
  broker.fail();
  await expect.poll(() => hooks.inputs.get("orders")).toMatchObject({ state: "reading", lag: 0 });
  expect(await hooks.metrics()).toContain('hookwright_input_lag_records{input="orders"} 0');
});

test("a backlog stays at the broker while the outbox is full", async () => {
  const { broker, hooks, database, clock } = await withInput({ paused: true });
  // Another process has the relay's lease, and relays nothing.
  await sql(database, "DELETE FROM hookwright.turns");
  await sql(database, "INSERT INTO hookwright.turns VALUES ('relay', 'other', ?)", [clock.now() + 3_600_000]);
  broker.produce(...Array.from({ length: 3000 }, (_, n) => ({ body: publish(n) })));
  await hooks.inputs.update("orders", { paused: false });
  const waiting = async () => Number((await sql(database, "SELECT count(*) AS n FROM hookwright.outbox"))[0].n);
  await expect.poll(waiting).toBe(2000);
  await hooks.close();
  expect([await waiting(), broker.acknowledged]).toEqual([2000, 0]);
});

test("a change reconnects, a pause and a deletion disconnect, and secrets stay hidden", async () => {
  const { broker, hooks, database } = await withInput();
  const { password } = broker.fields.config;
  await hooks.inputs.update("orders", { config: { host: "there" } });
  await expect.poll(() => broker.readers).toEqual([{ host: "there", password }]);
  expect(await tablesHolding(database, password)).toEqual([]);

  await hooks.inputs.update("orders", { paused: true });
  await expect.poll(() => broker.readers).toEqual([]);
  const replaced = await hooks.inputs.upsert({ ...broker.fields, config: { host: null } });
  expect(replaced).toMatchObject({ created: false, state: "paused", address: "memory://here" });
  expect([replaced.config, replaced.configSecrets]).toEqual([{}, ["password"]]);

  await hooks.inputs.update(replaced.id, { paused: false });
  await expect.poll(() => broker.readers).toEqual([{ password }]);
  await hooks.inputs.delete("orders");
  await expect.poll(() => broker.readers).toEqual([]);
  expect((await hooks.inputs.list()).data).toEqual([]);
});

test("wrong settings are refused with their field, and processes that start together make one input", async () => {
  const { fields } = memoryBroker();
  const { hooks } = await openInstance();
  const create = (more: object) => hooks.inputs.create({ ...fields, ...more });
  await expect(create({ kind: "kinesis" })).rejects.toThrow(/kind: must be one of .*memory/);
  await expect(create({ config: { hots: "a" } })).rejects.toThrow("config.hots: is not a known field");
  await expect(create({ app: "acme" })).rejects.toThrow("type: is required with app");
  await expect(create({ app: { pointer: "tenant" }, type: "a" })).rejects.toThrow(/^app/);
  await expect(create({ eventId: { header: "id" } })).rejects.toThrow("eventId: needs app and type");

  const upserts = await Promise.all([1, 2, 3].map(() => hooks.inputs.upsert(fields)));
  expect(upserts.filter(({ created }) => created)).toHaveLength(1);
  await expect(create({})).rejects.toMatchObject({ code: "conflict" });
  await expect(hooks.inputs.update("orders", { name: "other" })).rejects.toThrow("name: cannot change");
  expect((await hooks.inputs.get("orders")).state).toBe("waiting");
});

test("an exclusive input is read only under its lease, which a process gives up when it closes", async () => {
  const broker = memoryBroker({ exclusive: true });
  const first = await openInstance();
  await first.hooks.inputs.create(broker.fields);
  await first.hooks.start();
  await expect.poll(() => broker.readers.length).toBe(1);
  const [reader] = broker.readers;
  await first.hooks.close();
  await sql(
    first.database,
    "INSERT INTO hookwright.turns SELECT 'input ' || public_id, 'other', ? FROM hookwright.inputs",
    [first.clock.now() + 60_000],
  );

  const second = await openInstance({ database: first.database });
  await second.hooks.start();
  await drain(second.hooks);
  expect(broker.readers).toEqual([]);
  second.clock.jump(60_000);
  await drain(second.hooks);
  expect(broker.readers).toEqual([reader]);
});

test.runIf(!ON_SQLITE)(
  "an input keeps its secrets, its refused records and what it has read through copy and rekey",
  async () => {
    const broker = memoryBroker();
    const [from, database] = [sqliteFile(), await tempDatabase()];
    const first = await openInstance({ database: from, encryptionKey: KEY });
    await first.hooks.inputs.create(broker.fields);
    await first.hooks.start();
    broker.produce({ body: "broken" });
    await expect.poll(() => broker.acknowledged).toBe(1);
    await first.hooks.close();

    const encryptionKey = randomBytes(32).toString("base64");
    const env = { HOOKWRIGHT_ENCRYPTION_KEY: KEY, HOOKWRIGHT_NEW_ENCRYPTION_KEY: encryptionKey };
    expect(await runCli(["copy", "--from", from, "--to", database], { env })).toMatchObject({ code: 0 });
    expect(await runCli(["rekey", "--database", database], { env })).toMatchObject({ code: 0 });
    broker.acknowledged = 0;
    broker.produce({ body: "broken too" });
    const { hooks } = await openInstance({ database, encryptionKey });
    await hooks.start();
    await expect.poll(() => broker.acknowledged).toBe(2);
    expect(broker.readers).toEqual([broker.fields.config]);
    expect((await hooks.outbox.listRefused()).data.map(({ data }) => data)).toEqual(["broken too", "broken"]);
  },
);
