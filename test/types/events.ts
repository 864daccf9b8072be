// This program is never run. `types.test.ts` compiles it, to check the types that the option `events` gives.

import { type } from "arktype";
import type Database from "better-sqlite3";
import { defineVersion, type Event, Hookwright, type HookwrightFor, type Message, rawJson } from "hookwright";
import { createApi } from "hookwright/server";
import { drain, testInstance } from "hookwright/testing";
import type pg from "pg";
import * as v from "valibot";
import { z } from "zod";

declare const [client, sqlite, anyTypes]: [pg.Client, Database.Database, string[]];

const hooks = await Hookwright.open({
  database: "hooks.db",
  events: {
    "invoice.paid": z.object({ amount: z.number(), currency: z.string().default("eur") }),
    "invoice.line.added": v.object({ sku: v.string() }),
    "user.made": type({ id: "string.numeric.parse" }),
    described: { schema: v.object({ at: v.date() }), description: "Described", examples: [{ at: new Date() }] },
    "order.made": {
      versions: [
        { version: "2025-01", schema: z.object({ amount: z.number() }) },
        defineVersion({
          version: "2026-01",
          schema: z.object({ total: z.number(), at: z.date() }),
          downgrade: ({ total, at }) => ({ amount: total satisfies number, at: at satisfies string }),
        }),
      ],
    },
  },
});

(await hooks.publish("acme", { type: "invoice.paid", data: { amount: 1 }, eventId: "e1" })) satisfies Message;
await hooks.publish("acme", { type: "invoice.line.added", payload: { sku: "a" } }, { tx: client });
await hooks.publish("acme", { type: "invoice.paid", data: rawJson("{}") });
await hooks.publishBatch("acme", [
  { type: "user.made", data: { id: "1" } },
  { type: "described", data: { at: new Date() } },
]);
hooks.publishSync("acme", { type: "user.made", data: { id: "1" } }, { tx: sqlite });
await hooks.as({ id: "u" }).publish("acme", { type: "user.made", data: { id: "1" } });

// @ts-expect-error: no such type
await hooks.publish("acme", { type: "invoice.piad", data: { amount: 1 } });
// @ts-expect-error: Zod's field is a number
await hooks.publish("acme", { type: "invoice.paid", data: { amount: "1" } });
// @ts-expect-error: Valibot's field is required
await hooks.publish("acme", { type: "invoice.line.added", payload: {} }, { tx: client });
// @ts-expect-error: the data is ArkType's input, and not its output
await hooks.publishBatch("acme", [{ type: "user.made", data: { id: 1 } }]);
// @ts-expect-error: the data of another type
await hooks.publishBatch("acme", [{ type: "described", data: { sku: "a" } }], { tx: client });
// @ts-expect-error: the data of another type
hooks.publishSync("acme", { type: "user.made", data: { amount: 1 } }, { tx: sqlite });
// @ts-expect-error: the calls in a user's name have the same types
await hooks.as({ id: "u" }).publish("acme", { type: "user.made", data: { id: 1 } });

const at = new Date();
await hooks.publish("acme", { type: "order.made", data: { amount: 1 } });
await hooks.publish("acme", { type: "order.made", apiVersion: "2025-01", data: { amount: 1 } });
await hooks.publish("acme", { type: "order.made", apiVersion: "2026-01", data: { total: 1, at } });
// @ts-expect-error: an event that names no version is of the first
await hooks.publish("acme", { type: "order.made", data: { total: 1, at } });
// @ts-expect-error: the data of another version
await hooks.publish("acme", { type: "order.made", apiVersion: "2026-01", data: { amount: 1 } });
// @ts-expect-error: no such version
await hooks.publish("acme", { type: "order.made", apiVersion: "2027-01", data: { amount: 1 } });
// @ts-expect-error: the type has no versions
await hooks.publish("acme", { type: "invoice.paid", apiVersion: "2025-01", data: { amount: 1 } });
// @ts-expect-error: the example is not the schema's
defineVersion({ version: "2025-01", schema: z.object({ n: z.number() }), examples: [{ n: "1" }] });

await hooks.endpoints.create("acme", { url: "", eventTypes: ["invoice.*", "invoice.line.*", "described", "*"] });
await hooks.endpoints.update("acme", "main", { eventTypes: null });
// @ts-expect-error: no type has this prefix
await hooks.endpoints.create("acme", { url: "", eventTypes: ["invoices.*"] });
// @ts-expect-error: no such type
await hooks.endpoints.update("acme", "main", { eventTypes: ["invoice.piad"] });
// @ts-expect-error: no such type
await hooks.as({ id: "u" }).endpoints.upsert("acme", "main", { eventTypes: ["invoice"] });
await hooks.sources.endpoints.create("stripe", { url: "", eventTypes: anyTypes });

// @ts-expect-error: a JSON Schema is no Standard Schema
await Hookwright.open({ events: { "a.b": { type: "object" } } });

const events = { "a.b": z.object({ n: z.number() }) };
const named: HookwrightFor<typeof events> = await Hookwright.open({ events });
// @ts-expect-error: the named type is as strict
await named.publish("acme", { type: "a.b", data: { n: "1" } });
const tested = await testInstance({ events });
tested.hooks satisfies HookwrightFor<typeof events>;
// @ts-expect-error: a test's instance is as strict
await tested.hooks.publish("acme", { type: "a.c", data: { n: 1 } });
await drain(hooks);
await createApi(hooks);
hooks satisfies Hookwright;

// These are the forms of release 0.1.0, in which endpoints take any types.
interface Mapped {
  "a.b": { n: number };
}
const mapped: Hookwright<Mapped> = await Hookwright.open<Mapped>({ database: "hooks.db" });
await mapped.endpoints.create("acme", { url: "", eventTypes: anyTypes });
await mapped.publish("acme", { type: "a.b", apiVersion: "2026-01", data: { n: 1 } });
// @ts-expect-error: the wrong data
await mapped.publish("acme", { type: "a.b", data: { n: "1" } });
(await testInstance<Mapped>()).hooks satisfies Hookwright<Mapped>;
const emit = <Events>(to: Hookwright<Events>, event: Event<Events>) => to.publish("acme", event);
await emit(mapped, { type: "a.b", data: { n: 1 } });
await (await Hookwright.open()).publish("acme", { type: "any", data: 1 });
