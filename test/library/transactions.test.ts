import { describe, expect, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { type EndpointSetup, EVENT, withEndpoint } from "../support/instance.js";
import { userTransaction } from "../support/stripe-source.js";

/** Adds `commit`, which publishes in a transaction of the host's and commits it. */
async function withHost(setup: EndpointSetup & { start?: boolean }) {
  const context = await withEndpoint(setup);
  const { hooks, database } = context;
  async function commit(event: object) {
    const tx = await userTransaction(database);
    const { id } = await tx.publish(hooks, "acme", { ...EVENT, ...event });
    await tx.end("COMMIT");
    return id;
  }
  return { ...context, commit };
}

describe("a direct publish comes after what a transaction has committed", () => {
  test.each([
    ["under one key", { orderingKey: "a" }, {}, true],
    ["under one key, in a process that does not deliver", { orderingKey: "a" }, {}, false],
    ["to an ordered endpoint", {}, { ordered: true }, true],
  ])("%s", async (_, event, endpoint, start) => {
    const { hooks, commit, publish, receiver } = await withHost({ endpoint, start });
    const ids: string[] = [];
    for (let round = 0; round < 5; round++) ids.push(await commit(event), await commit(event), await publish(event));
    await drain(hooks);
    expect(receiver.arrivals.map(({ id }) => id)).toEqual(ids);
  });

  test("even when the instance is closed at once", async () => {
    const { hooks, commit, publish } = await withHost({ start: false });
    await commit({ orderingKey: "a" });
    const published = hooks.publish("acme", { ...EVENT, orderingKey: "a" });
    await hooks.close();
    expect((await published).sequence).toBe(2);
    await expect(publish()).rejects.toMatchObject({ code: "closed" });
  });
});

test("under a used eventId, a true repeat is dropped and any other event is refused, with an alert", async () => {
  const { hooks, commit } = await withHost({ start: false });
  const alerts: any[] = [];
  hooks.operations.handle("alert.*", (event) => void alerts.push(event.type));
  await drain(hooks);
  const first = await commit({ eventId: "in_1" });
  await commit({ eventId: "in_1", tags: ["retry"] });
  for (const change of [{ type: "invoice.voided" }, { payload: { amount: 1 } }, { channels: ["eu"] }])
    await commit({ eventId: "in_1", ...change });
  await drain(hooks);

  expect((await hooks.messages.list("acme")).data).toMatchObject([{ id: first }]);
  expect((await hooks.outbox.listRefused()).data.map(({ reason }) => reason).sort()).toEqual(
    ["another payload", "another type", "other channels"].map(
      (how) => `The eventId "in_1" was already published as ${first}, with ${how}.`,
    ),
  );
  expect(alerts).toContain("alert.outbox.refused");
});

test("an event that differs only in its envelope's extra fields is no repeat", async () => {
  const { hooks, commit } = await withHost({ start: false });
  for (const account of ["A", "A", "B"])
    await commit({ eventId: "in_1", payload: undefined, data: 1, extra: { account }, transformationsParams: { a: 1 } });
  await drain(hooks);
  expect((await hooks.outbox.listRefused()).data).toHaveLength(1);
});

test("a refused row outlasts the payload of the message whose eventId it has", async () => {
  const { hooks, commit, clock } = await withHost({ start: false });
  await commit({ eventId: "in_1", payloadRetentionHours: 1 });
  await commit({ eventId: "in_1", type: "invoice.voided" });
  await drain(hooks);
  clock.jump(2 * 3_600_000);
  await drain(hooks);
  expect((await hooks.messages.get("acme", "in_1")).expired).toBe(true);
  expect((await hooks.outbox.listRefused()).data).toMatchObject([{ type: "invoice.voided" }]);
});
