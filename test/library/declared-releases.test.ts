import pino from "pino";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createServer } from "../../src/api/server.js";
import { defineVersion, type EventDeclarations } from "../../src/index.js";
import { drain } from "../../src/testing/instance.js";
import { tempDatabase } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { share } from "../support/shared.js";
import { userTransaction } from "../support/stripe-source.js";

type Declared = EventDeclarations[string];
/** What a release declares of a type, an event that it publishes, and what an endpoint on the first version gets. */
type Side = [declared: Declared | undefined, event: object, delivered: object];

const [text, number] = [z.string(), z.number()];
const Amount = z.object({ amount: number });
const first = { version: "2025-01", schema: Amount };
const total = defineVersion({
  version: "2026-01",
  schema: z.object({ total: number }),
  downgrade: ({ total }) => ({ amount: total }),
});
const nested = defineVersion({
  version: "2026-01",
  schema: z.object({ sum: z.object({ cents: number }) }),
  downgrade({ sum }) {
    return { amount: sum.cents };
  },
});
const plain = (schema: z.ZodType, payload: object): Side => [schema, { payload }, payload];
const inVersion = (schema: z.ZodType, payload: object): Side => [
  { versions: [{ version: "2025-01", schema }] },
  { payload },
  payload,
];
const amount = plain(Amount, { amount: 1 });
const newest: Side = [{ versions: [first, total] }, { apiVersion: "2026-01", payload: { total: 2 } }, { amount: 2 }];

const CHANGES: Record<string, [old: Side, next: Side]> = {
  "version.first": [amount, newest],
  "version.added": [inVersion(Amount, { amount: 1 }), newest],
  "version.reshaped": [
    newest,
    [{ versions: [first, nested] }, { apiVersion: "2026-01", payload: { sum: { cents: 3 } } }, { amount: 3 }],
  ],
  "type.added": [[undefined, {}, {}], amount],
};
for (const [name, side] of Object.entries({ plain, inVersion })) {
  const [old, noted] = [side(Amount, { amount: 1 }), side(Amount.extend({ note: text }), { amount: 1, note: "n" })];
  CHANGES[`${name}.added`] = [old, noted];
  CHANGES[`${name}.removed`] = [noted, old];
  CHANGES[`${name}.required`] = [side(Amount.extend({ note: text.optional() }), { amount: 1 }), noted];
  CHANGES[`${name}.retyped`] = [old, side(z.object({ amount: text }), { amount: "1" })];
}
const sidesOf = (release: number) =>
  Object.entries(CHANGES).flatMap(([type, sides]) => {
    const [declared, event, delivered] = sides[release];
    return declared ? [{ type, declared, event, delivered }] : [];
  });

describe.each([
  ["a deploy", [0, 1]],
  ["a rollback", [1, 0]],
])("during %s", (_, order) => {
  const world = share(async (atEnd) => {
    const receiver = await startReceiver(undefined, undefined, atEnd);
    const database = await tempDatabase(atEnd);
    const releases = [];
    for (const release of order) {
      const events = Object.fromEntries(sidesOf(release).map(({ type, declared }) => [type, declared]));
      const instance = await openInstance({ database, events }, atEnd);
      const api = await createServer(instance.hooks, { adminToken: TOKEN, log: pino({ level: "silent" }) });
      atEnd(() => api.close());
      const post = async (eventType: string, event: object) => {
        const [url, headers] = ["/api/v1/app/acme/msg", { authorization: `Bearer ${TOKEN}` }];
        return api.inject({ method: "POST", url, headers, payload: { eventType, ...event } });
      };
      releases[release] = { ...instance, post };
    }
    await releases[0].hooks.apps.create({ uid: "acme", name: "Acme" });
    await releases[0].hooks.endpoints.create("acme", { url: receiver.url, apiVersion: "2025-01" });
    return { receiver, database, releases };
  });

  test.each([
    ["old", 0],
    ["new", 1],
  ])("the other release takes, relays and delivers every event of the %s one", async (_, release) => {
    const [own, other] = [world.releases[release], world.releases[1 - release]];
    const expected: Record<string, object> = {};
    for (const { type, event, delivered } of sidesOf(release)) {
      const tx = await userTransaction(world.database);
      const enlisted = await tx.publish(own.hooks, "acme", { type, ...event });
      await tx.end("COMMIT");
      const published = await own.hooks.publish("acme", { type, ...event } as never);
      const posted = await other.post(type, event);
      expect([type, posted.statusCode]).toEqual([type, 202]);
      for (const { id } of [enlisted, published, posted.json()]) expected[id] = delivered;
    }
    await drain(other.hooks);
    const arrivals = world.receiver.arrivals.splice(0);
    expect(Object.fromEntries(arrivals.map(({ id, text }) => [id, JSON.parse(text)]))).toEqual(expected);
  });

  test("an event that neither release would publish is still refused", async () => {
    for (const { post, hooks } of world.releases) {
      expect((await post("plain.retyped", { payload: { amount: true } })).statusCode).toBe(422);
      expect((await post("inVersion.added", { payload: { amount: 1, password: "x" } })).statusCode).toBe(422);
      const tx = await userTransaction(world.database);
      await expect(tx.publish(hooks, "acme", { type: "plain.added", data: {} })).rejects.toThrow(/^data\.amount: /);
      await tx.end("COMMIT");
      await drain(hooks);
    }
    expect(world.receiver.arrivals).toEqual([]);
  });

  test("REST stops taking the replaced release's events after a week", async () => {
    const [replaced, last] = order;
    world.releases[last].clock.jump(8 * 24 * 3600_000);
    const [, event] = CHANGES["plain.retyped"][replaced];
    expect((await world.releases[last].post("plain.retyped", event)).statusCode).toBe(422);
  });
});
