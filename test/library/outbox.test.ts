import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { DAY } from "../../src/domain/quantities.js";
import { count, isPostgres, sql } from "../support/database.js";
import { startApi } from "../support/http.js";
import { openInstance, withEndpoint } from "../support/instance.js";
import { hang, startReceiver } from "../support/receiver.js";

const AWKWARD = '{"z":1, "10":2,"a":1.10,"id":9007199254740993,"s":"é\\u0000"}';

function insert(database: string, row: Record<string, unknown>) {
  const whole = { app: "acme", type: "invoice.paid", data: "{}", ...row };
  const columns = Object.keys(whole);
  return sql(
    database,
    `INSERT INTO hookwright.outbox (${columns}) VALUES (${columns.map(() => "?")})`,
    Object.values(whole),
  );
}

test("one INSERT publishes, with the data's bytes kept, and a repeated event_id is dropped", async () => {
  const { database, receiver, hooks } = await withEndpoint();
  for (const row of [{ data: AWKWARD, event_id: "evt" }, { data: AWKWARD, event_id: "evt" }, { data: "[2]" }])
    await insert(database, row);
  await expect.poll(() => count(database, "hookwright.outbox")).toBe(0);
  const texts = (await receiver.received(2)).map(({ text }) => text.slice(text.indexOf('"sequence"'))).sort();
  expect(texts).toEqual([`"sequence":1,"data":${AWKWARD}}`, '"sequence":2,"data":[2]}']);
  expect((await hooks.messages.list("acme")).data.map(({ eventId }) => eventId)).toEqual([null, "evt"]);
});

test("a trigger publishes", async () => {
  const { database, receiver } = await withEndpoint();
  const publish = "INSERT INTO hookwright.outbox (app, type, data) VALUES ('acme', 'order.made', ";
  await sql(database, "CREATE TABLE orders (id integer)");
  if (isPostgres(database)) {
    await sql(
      database,
      `CREATE FUNCTION made() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${publish} to_json(new)); RETURN new; END $$`,
    );
    await sql(database, "CREATE TRIGGER made AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION made()");
  } else
    await sql(database, `CREATE TRIGGER made AFTER INSERT ON orders BEGIN ${publish} json_object('id', new.id)); END`);
  await sql(database, "INSERT INTO orders VALUES (7)");
  expect(JSON.parse((await receiver.received(1))[0].text)).toMatchObject({ type: "order.made", data: { id: 7 } });
});

test("a row that cannot become a message is kept with its reason, and holds up nothing", async () => {
  const [{ database, call, hooks, clock }, receiver] = await Promise.all([
    startApi({ maxPayload: "1KiB" }),
    startReceiver(),
  ]);
  await hooks.apps.create({ uid: "acme", name: "Acme" });
  await hooks.endpoints.create("acme", { url: receiver.url });
  const cases: [object, RegExp][] = [
    [{ app: "later" }, /no application "later"/],
    [{ app: null }, /^app: is required/],
    [{ app: "x".repeat(5000) }, /^app: must be/],
    [{ type: "no spaces" }, /^type: must be/],
    [{ data: null }, /^data: is required/],
    [{ data: "{'a': 1}" }, /^data: is not valid JSON/],
    [{ data: `"${"x".repeat(2000)}"` }, /2002 bytes, and the limit is 1KiB/],
    [{ data: "[".repeat(300) + "]".repeat(300) }, /256 deep/],
    [{ ordering_key: "" }, /^orderingKey/],
    [{ api_version: "2026-01" }, /^apiVersion: .* has no versions/],
    [{ options: "nonsense" }, /^options/],
  ];
  if (!isPostgres(database)) cases.push([{ data: Buffer.from('"caf\xe9"', "latin1") }, /^data: .*not valid/]);
  for (const [row] of cases) await insert(database, row as any);
  await insert(database, { data: '"good"' });
  await receiver.received(1);

  const refused = async (query = "") => (await call("GET", `/outbox/refused${query}`)).json;
  await expect.poll(async () => (await refused()).data).toHaveLength(cases.length);
  const rows = (await refused()).data.reverse();
  expect(rows.map(({ reason }: any) => reason)).toEqual(cases.map(([, reason]) => expect.stringMatching(reason)));
  expect(rows[5]).toMatchObject({ app: "acme", type: "invoice.paid", data: "{'a': 1}", dataBytes: 8 });
  expect((await refused(`?limit=2&iterator=${rows[10].id}`)).data.map(({ id }: any) => id)).toEqual([
    rows[9].id,
    rows[8].id,
  ]);

  await hooks.apps.create({ uid: "later", name: "Later" });
  expect((await call("POST", `/outbox/refused/${rows[0].id}/retry`)).status).toBe(202);
  await expect.poll(async () => (await hooks.messages.list("later")).data).toHaveLength(1);
  expect([
    (await call("DELETE", `/outbox/refused/${rows[1].id}`)).status,
    (await call("DELETE", `/outbox/refused/${rows[1].id}`)).status,
  ]).toEqual([204, 404]);
  expect([(await refused()).data.length, receiver.arrivals.length]).toEqual([cases.length - 2, 1]);
  clock.jump(31 * DAY);
  await expect.poll(() => count(database, "hookwright.outbox")).toBe(0);
});

test("with three processes relaying, each row becomes one message, in order", async () => {
  const { database, hooks, stats, receiver } = await withEndpoint();
  for (let i = 0; i < 2; i++) await (await openInstance({ database })).hooks.start();
  const rows = Array.from({ length: 1200 }, (_, i) => `('acme', 'a', '${i + 1}')`);
  await sql(database, `INSERT INTO hookwright.outbox (app, type, data) VALUES ${rows}`);
  await expect.poll(stats).toMatchObject({ delivered: 1200 });
  expect(await count(database, "hookwright.messages")).toBe(1200);
  expect(
    receiver.arrivals.map(({ text }) => JSON.parse(text)).filter(({ sequence, data }) => sequence !== data),
  ).toEqual([]);
  expect((await hooks.outbox.listRefused()).data).toEqual([]);
});

test("rows keep their order whether they name the application by id or by uid", async () => {
  const { database, hooks } = await withEndpoint({ start: false });
  const { id } = await hooks.apps.get("acme");
  await hooks.publish(id, { type: "a", data: 0 });
  for (const row of [
    { data: "1", event_id: "e" },
    { app: id, data: "2", event_id: "e" },
    { app: id, data: "3" },
  ])
    await insert(database, row);
  await hooks.runDue({ for: "1m" });
  const bodies = (await hooks.messages.list("acme")).data.map(({ body }) => JSON.parse(String(body)));
  expect(bodies.map(({ sequence, data }) => `${sequence}:${data}`)).toEqual(["3:3", "2:1", "1:0"]);
});

describe("runDue", () => {
  test("relays and delivers what is due, returns when nothing is, and can be called again", async () => {
    const { database, hooks, publishMany, stats, clock } = await withEndpoint({
      start: false,
      answer: (_, i) => (i ? 200 : 500),
      options: { retrySchedule: ["1h"] },
    });
    await publishMany(50);
    await insert(database, {});
    expect(await Promise.all([hooks.runDue({ for: "1m" }), hooks.runDue({ for: "1m" })])).toEqual([
      { done: true },
      { done: true },
    ]);
    expect(await stats()).toMatchObject({ delivered: 50, sending: 1 });
    expect(await count(database, "hookwright.nodes")).toBe(0);
    clock.jump(DAY);
    expect(await hooks.runDue({ for: "1m" })).toEqual({ done: true });
    expect(await stats()).toMatchObject({ delivered: 51 });
    await hooks.start();
    await expect(hooks.runDue({ for: "1s" })).rejects.toThrow(/in place of start/);
  });

  test("waits out the leader lease of a relay that has died", async () => {
    const { database, hooks, receiver } = await withEndpoint({ start: false });
    await insert(database, {});
    await sql(database, "INSERT INTO hookwright.turns VALUES ('relay', 'dead', ?)", [Date.now() + 1000]);
    expect([await hooks.runDue({ for: "1m" }), receiver.arrivals.length]).toEqual([{ done: true }, 1]);
  });

  test("ends on time, and leaves nothing held", async () => {
    const { database, hooks, publishMany, receiver } = await withEndpoint({
      start: false,
      answer: hang,
      endpoint: { requestTimeout: "5m" },
    });
    await publishMany(20);
    expect(await hooks.runDue({ for: "2s" })).toEqual({ done: false });
    expect(await count(database, "hookwright.pending WHERE node_id IS NULL AND retries = 0")).toBe(20);
    receiver.answer = () => sleep(5, 200);
    expect(await hooks.runDue({ for: "1m" })).toEqual({ done: true });
    expect(await count(database, "hookwright.pending")).toBe(0);
  });

  test("ends when the instance is closed", async () => {
    const { hooks, publish, receiver } = await withEndpoint({
      start: false,
      answer: hang,
      endpoint: { requestTimeout: "5m" },
    });
    await publish();
    const run = hooks.runDue({ for: "1h" });
    await receiver.received(1);
    await hooks.close({ grace: "0s" });
    expect(await run).toEqual({ done: false });
  });
});
