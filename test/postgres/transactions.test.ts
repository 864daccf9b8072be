import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Hookwright } from "../../src/index.js";
import { count, KEY, sql, tempDatabase } from "../support/database.js";
import { EVENT, openInstance, withEndpoint } from "../support/instance.js";
import { begin, poolOn } from "../support/pool.js";

test("of 1,000 transactions on 20 connections, with random pauses and half rolled back, exactly the committed ones arrive", async () => {
  const { hooks, database, receiver, stats } = await withEndpoint();
  await (await openInstance({ database })).hooks.start();
  const pool = poolOn(database, { max: 20 });
  const pauses = fc.sample(fc.tuple(fc.nat(10), fc.nat(40)), { numRuns: 1000, unbiased: true });
  const committed: string[] = [];
  await Promise.all(
    pauses.map(async ([before, after], n) => {
      const tx = await pool.connect();
      await tx.query("BEGIN");
      await sleep(before);
      const { id } = await hooks.publish("acme", { type: "a", data: { n } }, { tx });
      await sleep(after);
      await tx.query(n % 2 ? "COMMIT" : "ROLLBACK");
      if (n % 2) committed.push(id);
      tx.release();
    }),
  );
  await expect.poll(stats).toMatchObject({ delivered: 500, pending: 0, sending: 0 });
  expect(await count(database, "hookwright.outbox")).toBe(0);
  expect(receiver.arrivals.map(({ id }) => id).sort()).toEqual(committed.sort());
});

test("a transaction that stays open holds up nobody, and is not skipped when it commits at last", async () => {
  const { hooks, database, receiver, publish, ended } = await withEndpoint();
  const [slow, quick] = [await begin(database), await begin(database)];
  const event = { ...EVENT, eventId: "shared" };
  const late = await hooks.publish("acme", EVENT, { tx: slow });
  await hooks.publish("acme", event, { tx: slow });

  // The open transaction does not even hold up a publish to the same application, or with the same eventId.
  const early = await hooks.publish("acme", event, { tx: quick });
  await quick.query("COMMIT");
  await receiver.received(1);
  await hooks.endpoints.update("acme", "main", { description: "changed meanwhile" });
  await hooks.apps.update("acme", { name: "Changed meanwhile" });
  const direct = await publish();
  await ended(direct);

  await slow.query("COMMIT");
  await expect.poll(() => count(database, "hookwright.outbox")).toBe(0);
  expect((await receiver.received(3)).map(({ id }) => id)).toEqual([early.id, direct, late.id]);
  expect(await count(database, "hookwright.messages")).toBe(3);
});

test("every field of an event passes through the outbox", async () => {
  const { hooks, database } = await withEndpoint();
  const fields = {
    type: "a",
    channels: ["eu"],
    tags: ["t"],
    occurredAt: new Date(1000),
    deliverAt: new Date(Date.now() + 3_600_000),
  };
  const events = [
    { ...fields, data: { n: 1 }, extra: { livemode: true }, eventId: "evt", application: { uid: "new", name: "New" } },
    { type: "b", rawPayload: "\ufeffa\0b", contentType: "text/plain" },
  ];
  const tx = await begin(database);
  const ids = (await hooks.publishBatch("new", events, { tx })).map(({ id }) => id);
  await tx.query("COMMIT");
  await expect.poll(() => count(database, "hookwright.messages")).toBe(2);
  const [first, second] = await Promise.all(ids.map((id) => hooks.messages.get("new", id)));
  expect(first).toMatchObject({ ...fields, eventId: "evt" });
  expect(String(first.body)).toMatch(/"data":\{"n":1\},"livemode":true\}$/);
  expect(second).toMatchObject({ body: Buffer.from("\ufeffa\0b"), contentType: "text/plain" });
});

test("a bad event is refused before it can abort the caller's transaction", async () => {
  const { hooks, database } = await withEndpoint({ start: false });
  const tx = await begin(database);
  await expect(hooks.publish("acme", { ...EVENT, type: "a b" }, { tx })).rejects.toThrow(/^type/);
  await expect(hooks.publish("a\0", EVENT, { tx })).rejects.toThrow(/^app/);
  await expect(hooks.publish("acme", EVENT, { tx, idempotencyKey: "k" } as any)).rejects.toThrow(
    /give the event an eventId/,
  );
  await hooks.publish("unknown-for-now", EVENT, { tx });
  expect((await tx.query("COMMIT")).command).toBe("COMMIT");

  await expect(hooks.publish("acme", EVENT, { tx })).rejects.toMatchObject({ code: "not_in_transaction" });
  const other = await begin((await openInstance()).database);
  await expect(hooks.publish("acme", EVENT, { tx: other })).rejects.toMatchObject({ code: "wrong_database" });
  expect(await count(database, "hookwright.outbox")).toBe(1);
});

test("a serverless host needs only its own pool, even of one connection with parsers of its own", async () => {
  const { database, receiver } = await withEndpoint({ start: false });
  const pool = poolOn(database, {
    max: 1,
    types: { getTypeParser: (oid: number) => (oid === 25 ? String : () => "mangled") } as any,
  });
  const hooks = await Hookwright.open({ pool, migrate: false, encryptionKey: KEY, allowNetwork: ["127.0.0.1"] });
  onTestFinished(() => hooks.close());
  const tx = await pool.connect();
  await tx.query("BEGIN");
  const { id } = await hooks.publish("acme", EVENT, { tx });
  await tx.query("COMMIT");
  tx.release();

  expect(await hooks.runDue({ for: "1m" })).toEqual({ done: true });
  expect(receiver.arrivals).toMatchObject([{ id }]);
  await hooks.close();
  expect((await pool.query("SELECT 1")).rowCount).toBe(1);
});

test("opening needs a key, and says so before it makes anything", async () => {
  const database = await tempDatabase();
  await expect(Hookwright.open({ database })).rejects.toThrow(/PostgreSQL needs an encryption key/);
  expect(await sql(database, "SELECT FROM pg_namespace WHERE nspname = 'hookwright'")).toEqual([]);
});

test("a rollback that overtakes a publish leaves no event", async () => {
  const { hooks, database } = await withEndpoint({ start: false });
  const tx = await begin(database);
  const publishing = hooks.publish("acme", EVENT, { tx });
  const results = await Promise.allSettled([publishing, tx.query("ROLLBACK")]);
  expect(results[0]).toMatchObject({ reason: { code: "not_in_transaction" } });
  expect(await count(database, "hookwright.outbox")).toBe(0);
});

test("an outbox row that someone has locked holds up neither other rows nor publishers", async () => {
  const { hooks, database, receiver, publish } = await withEndpoint({ start: false });
  await sql(database, "INSERT INTO hookwright.outbox (app, type, data) VALUES ('acme', 'a', '1'), ('acme', 'a', '2')");
  const operator = await begin(database);
  await operator.query("SELECT FROM hookwright.outbox WHERE data = '1' FOR UPDATE");
  await hooks.start();
  await receiver.received(1);
  await publish();
  await receiver.received(2);
  await operator.query("COMMIT");
  expect((await receiver.received(3)).map(({ text }) => JSON.parse(text).data)).toEqual([2, undefined, 1]);
});

test("runDue gives up on a pool that has no connection to give", async () => {
  const { database } = await openInstance();
  const pool = poolOn(database, { max: 1 });
  const hooks = await Hookwright.open({ pool, encryptionKey: KEY });
  const hog = await pool.connect();
  await expect(hooks.runDue({ for: "1s" })).rejects.toMatchObject({ code: "store_unavailable" });
  hog.release();
  await hooks.close();
});
