import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { DAY } from "../../src/domain/quantities.js";
import { drain } from "../../src/testing/index.js";
import { sql } from "../support/database.js";
import { startReceiver } from "../support/receiver.js";
import { shareServer } from "../support/shared.js";
import { gate } from "../support/stripe-source.js";

const server = shareServer();

/** A message is named by its key and number, as A1 is. `statuses` has the next answers for a name; 204 otherwise. */
async function withKeys(statuses: Record<string, any[]>, settings = {}) {
  const { hooks } = server;
  const app = randomUUID();
  const delivered: string[] = [];
  const receiver = await startReceiver(async ({ text }) => {
    const status = (await statuses[text]?.shift()) ?? 204;
    if (status === 204) delivered.push(text);
    return status;
  });
  await hooks.apps.create({ uid: app, name: app });
  await hooks.endpoints.create(app, { uid: "main", url: receiver.url, retrySchedule: ["1ms", "1ms"], ...settings });
  const eventOf = (name: string) => ({
    type: "a",
    rawPayload: name,
    eventId: name,
    orderingKey: name[0] === "-" ? null : name[0],
  });
  return {
    hooks,
    app,
    receiver,
    publish: (...names: string[]) => hooks.publishBatch(app, names.map(eventOf)),
    blocked: async () => (await server.call("GET", `/app/${app}/endpoint/main/blocked`)).json.data,
    status: async (name: string) => (await hooks.deliveries.listByMessage(app, name)).data[0].status,
    async settled(key?: string) {
      await drain(hooks);
      return delivered.filter((name) => name.startsWith(key ?? ""));
    },
  };
}

test("a retry does not break a key's order", async () => {
  const { publish, receiver } = await withKeys({ A1: [500] }, { retrySchedule: ["50ms"] });
  await publish("A1", "A2", "A3");
  expect((await receiver.received(4)).map(({ text }) => text)).toEqual(["A1", "A1", "A2", "A3"]);
});

test("a failing message holds back only its own key, on its own endpoint", async () => {
  const { hooks, app, publish, settled, blocked } = await withKeys({ A1: [500] }, { retrySchedule: ["1h"] });
  const other = await startReceiver();
  await hooks.endpoints.create(app, { url: other.url });
  await publish("A1", "A2", "B1", "B2", "-1");
  expect([await settled("A"), await settled("B"), await settled("-"), await blocked()]).toEqual([
    [],
    ["B1", "B2"],
    ["-1"],
    [],
  ]);
  expect(other.arrivals).toHaveLength(5);

  await hooks.deliveries.cancel(app, "A1", "main");
  expect(await settled("A")).toEqual(["A2"]);
});

test("a failure for good blocks its key, visibly, until a resend succeeds or it is skipped", async () => {
  const { hooks, app, publish, settled, blocked, status } = await withKeys({ A1: [422, 500], B1: [422] });
  const [first] = await publish("A1", "B1", "A2", "B2");
  await settled();
  await publish("A3");
  expect(await settled()).toEqual([]);
  expect(await blocked()).toMatchObject([
    { orderingKey: "A", msgId: first.id, reason: "rejected", failed: 1, waiting: 2 },
    { orderingKey: "B", waiting: 1 },
  ]);
  const { iterator } = await hooks.deliveries.listBlocked(app, "main", { limit: 1 });
  expect(await hooks.deliveries.listBlocked(app, "main", { iterator })).toMatchObject({
    data: [{ orderingKey: "B" }],
    done: true,
  });

  await hooks.deliveries.resend(app, "A1", "main");
  expect(await settled()).toEqual([]);
  await hooks.deliveries.resend(app, "A1", "main");
  expect(await settled()).toEqual(["A1", "A2", "A3"]);

  expect((await server.call("POST", `/app/${app}/msg/B1/endpoint/main/skip`)).status).toBe(204);
  expect([await settled("B"), await status("B1"), await blocked()]).toEqual([["B2"], "cancelled", []]);
  await expect(hooks.deliveries.skip(app, "B2", "main")).rejects.toMatchObject({ code: "conflict" });
});

test("an endpoint can carry on instead, which also lifts the blocks that it has", async () => {
  const { hooks, app, publish, settled } = await withKeys({ A1: [422], A3: [422] });
  await publish("A1", "A2", "A3", "A4");
  expect(await settled()).toEqual([]);
  await hooks.endpoints.update(app, "main", { onOrderFailure: "continue" });
  expect(await settled()).toEqual(["A2", "A4"]);
});

test("an ordered endpoint gets everything one at a time, whatever the keys", async () => {
  const held = gate();
  const { hooks, app, publish, settled, blocked, receiver } = await withKeys(
    { B1: [held.opened.then(() => 422)] },
    { ordered: true },
  );
  await publish("A1", "B1", "-1", "A2");
  await receiver.received(2);
  await expect(hooks.deliveries.cancel(app, "B1", "main")).rejects.toThrow(/being attempted/);
  held.open();
  expect([await settled(), await blocked()]).toMatchObject([["A1"], [{ orderingKey: null, waiting: 2 }]]);
  await hooks.deliveries.resend(app, "B1", "main");
  expect([await settled(), receiver.mostOpen]).toEqual([["A1", "B1", "-1", "A2"], 1]);
});

test("what failed while an endpoint was disabled is recovered in order, or skipped together", async () => {
  const { hooks, app, publish, settled, blocked } = await withKeys({}, { paused: true });
  await publish("A1", "A2", "A3", "B1", "B2");
  await hooks.endpoints.update(app, "main", { disabled: true });
  await settled();
  await hooks.endpoints.update(app, "main", { disabled: false, paused: false });
  await publish("A4", "B3");
  expect([await settled(), await blocked()]).toMatchObject([[], [{ failed: 3 }, { failed: 2 }]]);
  await hooks.deliveries.skip(app, "B1", "main", { all: true });
  await hooks.deliveries.recover(app, "main", { since: new Date(0) });
  await expect.poll(() => settled("A")).toEqual(["A1", "A2", "A3", "A4"]);
  expect(await settled("B")).toEqual(["B3"]);
});

test("an outbox row's ordering_key counts, and what expires behind a block stays in it", async () => {
  const { app, publish, settled, status, blocked, receiver } = await withKeys({ A1: [422] });
  await publish("A1");
  await sql(
    server.database,
    "INSERT INTO hookwright.outbox (app, type, data, event_id, ordering_key) VALUES (?, 'a', '1', 'A2', 'A')",
    [app],
  );
  await settled();
  expect([await status("A2"), receiver.arrivals.length]).toEqual(["pending", 1]);
  for (let i = 0; i < 2; i++) {
    server.clock.jump(31 * DAY);
    await settled();
  }
  expect([await status("A1"), await blocked()]).toMatchObject(["failed", [{ failed: 2, waiting: 0 }]]);
});
