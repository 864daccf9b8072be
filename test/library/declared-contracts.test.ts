import { randomUUID } from "node:crypto";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineVersion, type EventDeclarations } from "../../src/index.js";
import { drain } from "../../src/testing/instance.js";
import { sql } from "../support/database.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { share } from "../support/shared.js";
import { userTransaction } from "../support/stripe-source.js";

/** This process declares nothing, as `hookwright serve` does not. */
const server = share(async (atEnd) => {
  const instance = await openInstance({}, atEnd);
  await instance.hooks.apps.create({ uid: "acme", name: "Acme" });
  return instance;
});

const release = async (events: EventDeclarations) => (await openInstance({ database: server.database, events })).hooks;
const inVersion = <Schema>(schema: Schema) => ({ versions: [{ version: "2025-01", schema }] });
const requiring = (field: string) => inVersion({ type: "object", required: [field] });
const takes = (type: string, data: object) =>
  server.hooks.publish("acme", { type, data }).then(
    () => true,
    (error) => (error.code === "invalid_input" ? false : Promise.reject(error)),
  );
const relayed = async (type: string) => {
  await drain(server.hooks);
  return (await server.hooks.messages.list("acme", { limit: 250 })).data.filter((each) => each.type === type).length;
};

test("a JSON Schema still holds other publishers once its version is declared, however many releases follow", async () => {
  await server.hooks.eventTypes.create({ name: "adopted", ...requiring("amount") });
  for (const field of ["a", "b", "c", "d", "total"])
    await (await release({ adopted: inVersion(z.object({ [field]: z.number() })) })).close();
  const results = [];
  for (const data of [{ amount: 1 }, { total: 1 }, { wrong: 1 }]) results.push(await takes("adopted", data));
  expect(results).toEqual([true, true, false]);
  expect(await server.hooks.eventTypes.get("adopted")).not.toHaveProperty("handwritten");
});

test("the relay holds a row from SQL to that JSON Schema, and never an event that a declared schema has passed", async () => {
  await server.hooks.eventTypes.create({ name: "relayed", ...requiring("amount") });
  const hooks = await release({ relayed: inVersion(v.object({ total: v.number() })) });
  const tx = await userTransaction(server.database);
  await tx.publish(hooks, "acme", { type: "relayed", data: { total: 1 } });
  await tx.end("COMMIT");
  await hooks.publish("acme", { type: "relayed", data: { total: 2 } });
  expect(await relayed("relayed")).toBe(2);
  await sql(server.database, "INSERT INTO hookwright.outbox (app, type, data) VALUES ('acme', 'relayed', '{}')");
  expect(await relayed("relayed")).toBe(2);
});

test("a version that was only ever declared holds no other publisher, until it is given a JSON Schema", async () => {
  const hooks = await release({ dropped: inVersion(z.object({ total: z.number() })) });
  expect(await takes("dropped", { any: 1 })).toBe(true);
  await server.hooks.eventTypes.update("dropped", requiring("amount"));
  expect([await takes("dropped", { amount: 1 }), await takes("dropped", { total: 1 })]).toEqual([true, false]);
  await expect(hooks.publish("acme", { type: "dropped", data: { total: 1 } })).resolves.toBeDefined();
});

test("a default that differs each time does not make each process a new release", async () => {
  const events = {
    "random.zod": z.object({ id: z.string().default(randomUUID), default: z.string().catch(() => randomUUID()) }),
    "random.valibot": toStandardJsonSchema(v.object({ id: v.optional(v.string(), () => randomUUID()) })),
  };
  await release(events);
  const before = await server.hooks.eventTypes.list();
  await release(events);
  expect(await server.hooks.eventTypes.list()).toEqual(before);
  expect((await server.hooks.eventTypes.get("random.zod")).schemas).toHaveProperty("1.properties.default");
});

test("an event keeps its handwritten downgrade, though the type was first declared without versions", async () => {
  const receiver = await startReceiver();
  const versions = [
    { version: "2025-01", schema: {} },
    {
      version: "2026-01",
      schema: { type: "object", required: ["total"] },
      downgrade: "function downgrade({ total }) { return { amount: total }; }",
    },
  ];
  await server.hooks.eventTypes.create({ name: "late", versions });
  await server.hooks.endpoints.create("acme", { url: receiver.url, eventTypes: ["late"], apiVersion: "2025-01" });
  await server.hooks.publish("acme", { type: "late", apiVersion: "2026-01", payload: { total: 7 } });
  const Amount = z.object({ amount: z.number() });
  await release({ late: Amount });
  const sum = defineVersion({
    version: "2026-01",
    schema: z.object({ sum: z.number() }),
    downgrade: ({ sum }) => ({ amount: sum }),
  });
  await drain(await release({ late: { versions: [{ version: "2025-01", schema: Amount }, sum] } }));
  expect(receiver.arrivals.map(({ text }) => text)).toEqual(['{"amount":7}']);
});
