import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { HOUR } from "../../src/domain/quantities.js";
import { drain } from "../../src/testing/index.js";
import { count, sql } from "../support/database.js";
import { EVENT, withEndpoint } from "../support/instance.js";
import { begin } from "../support/pool.js";
import { hang, startReceiver } from "../support/receiver.js";

test("a locked application holds up no other's publishes, outbox rows or deliveries", async () => {
  const { hooks, database, receiver, publish, ended } = await withEndpoint({ endpoint: { throttleRate: 1000 } });
  await hooks.apps.create({ uid: "locked", name: "Locked", throttleRate: 1000 });
  await hooks.endpoints.create("locked", { uid: "main", url: receiver.url, paused: true });
  await hooks.publish("locked", EVENT);
  const client = new pg.Client(database);
  await client.connect();
  onTestFinished(() => client.end());
  await hooks.endpoints.update("locked", "main", { paused: false, retrySchedule: [] });
  await client.query("BEGIN; SELECT FROM hookwright.owners WHERE uid = 'locked' FOR UPDATE");

  let refusal: unknown;
  hooks.publish("locked", EVENT).catch((error) => (refusal = error));
  const rows = "SELECT 'locked', 'a', '1' FROM generate_series(1, 600) UNION ALL SELECT 'acme', 'a', '\"relayed\"'";
  await sql(database, `INSERT INTO hookwright.outbox (app, type, data) ${rows}`);
  expect((await ended(await publish())).status).toBe("delivered");
  await expect.poll(() => receiver.arrivals.some(({ text }) => text.includes("relayed"))).toBe(true);

  await expect.poll(() => refusal).toMatchObject({ code: "store_unavailable", message: /keeps this application/ });
  await client.query("ROLLBACK");
  await expect.poll(() => hooks.deliveries.stats("locked", "main")).toMatchObject({ delivered: 601 });
});

test("a locked application's results, which cannot be recorded, do not take the slots of others", async () => {
  const { hooks, database, publish, ended } = await withEndpoint();
  const busy = await startReceiver((_, index) => (index % 4 === 0 ? 204 : 422));
  await hooks.apps.create({ uid: "locked", name: "Locked" });
  await hooks.endpoints.create("locked", { uid: "main", url: busy.url, paused: true });
  await hooks.publishBatch("locked", Array(1000).fill(EVENT));
  const client = new pg.Client(database);
  await client.connect();
  onTestFinished(() => client.end());
  await hooks.endpoints.update("locked", "main", { paused: false });
  await client.query("BEGIN; SELECT FROM hookwright.owners WHERE uid = 'locked' FOR UPDATE");

  // Each of these takes a few turns of the scheduler, in which the other lane could go on.
  for (let i = 0; i < 30; i++) await ended(await publish());
  expect(busy.arrivals.length).toBeLessThan(1000);
  await client.query("ROLLBACK");
  await expect.poll(() => hooks.deliveries.stats("locked", "main")).toMatchObject({ delivered: 250, failed: 750 });
});

test("a success is recorded, though another transaction rewrites its row at that moment", async () => {
  const { database, publish, ended, receiver } = await withEndpoint();
  const other = await begin(database);
  // This is what a rewind after a step of the clock does to a delivery in flight.
  receiver.answer = () => other.query("UPDATE hookwright.pending SET due_at = due_at - 1").then(() => 204);
  const id = await publish();
  const waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'";
  await expect.poll(() => count(database, `${waiting} AND query LIKE '%settle%'`)).toBe(1);
  await other.query("COMMIT");

  expect((await ended(id)).status).toBe("delivered");
  expect(receiver.arrivals).toHaveLength(1);
});

test("a delivery that waits to run alone is not sent while a slow claim learns that its endpoint is paused", async () => {
  const { hooks, database, logs, publish, ended, receiver } = await withEndpoint({ answer: hang });
  const first = await publish();
  const [inFlight] = await receiver.received(1);
  const suspect = await publish({ deliverAt: new Date(Date.now() + HOUR) });
  await sql(database, "UPDATE hookwright.pending SET crashes = 4, due_at = ? WHERE node_id IS NULL", [Date.now()]);
  await expect.poll(() => logs).toContainEqual(expect.objectContaining({ messageId: suspect }));
  // A claim reads this table, and a result does not.
  const other = await begin(database);
  await other.query("LOCK TABLE hookwright.nodes");
  await hooks.endpoints.update("acme", "main", { paused: true });
  const waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'";
  await expect
    .poll(() => count(database, `${waiting} AND query LIKE '%claim%' AND query NOT LIKE '%reclaim%'`))
    .toBe(1);
  inFlight.response.end();
  await ended(first);
  await other.query("SELECT pg_sleep(0.1); ROLLBACK");

  await drain(hooks);
  expect(receiver.arrivals).toHaveLength(1);
});
