import { channel, subscribe, unsubscribe } from "node:diagnostics_channel";
import { expect, onTestFinished, test } from "vitest";
import type { Hookwright } from "../../src/index.js";
import { addEndpoint, EVENT, openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { emptied, shareServer } from "../support/shared.js";
import { stripeSource } from "../support/stripe-source.js";

const server = emptied(shareServer());

/** Collects one instance's events through Node's own module, as a host would. */
function listen(hooks: Hookwright) {
  const heard = { accept: [] as any[], duplicate: [] as any[], reject: [] as any[], attempt: [] as any[] };
  for (const [name, events] of Object.entries(heard)) {
    const listener = ({ from, event }: any) => void (from === hooks.diagnostics && events.push(event));
    subscribe(`hookwright:${name}`, listener);
    onTestFinished(() => void unsubscribe(`hookwright:${name}`, listener));
  }
  return heard;
}

const accepted = async (hooks: Hookwright) =>
  Number(/^hookwright_messages_accepted_total\{direction="out"\} (\d+)$/m.exec(await hooks.metrics())?.[1]);

test("a publish, its duplicate, a refused publish and an HTTP attempt are each announced once", async () => {
  const { hooks } = server;
  await addEndpoint(server, await startReceiver());
  const heard = listen(hooks);
  const { id } = await hooks.publish("acme", EVENT, { idempotencyKey: "first" });
  await hooks.publish("acme", EVENT, { idempotencyKey: "first" });
  // This refusal passes through both the library and the API.
  expect((await server.call("POST", "/app/nobody/msg", { eventType: "a", payload: {} })).status).toBe(404);
  await expect.poll(() => heard.attempt.length).toBe(1);

  expect(heard).toMatchObject({
    accept: [{ owner: { kind: "app" }, messages: [{ id, type: EVENT.type }], deliveries: [{}] }],
    duplicate: [{ owner: { kind: "app" }, count: 1 }],
    reject: [{ owner: { kind: "app" }, reason: "not_found" }],
    attempt: [{ endpoint: { ownerKind: "app" }, attempts: [{ error: null }], willRetry: false }],
  });
});

test("an ingest, a rejected ingest and a handler's run are each announced once", async () => {
  const { hooks, clock } = server;
  const { source, send, subscribed } = await stripeSource(hooks, clock);
  hooks.handle(source, "*", () => {});
  await subscribed("*");
  const heard = listen(hooks);
  await send("evt_1");
  await hooks.receiver(source).fetch(new Request("http://localhost/", { method: "POST", body: "{}" }));
  await expect.poll(() => heard.attempt.length).toBe(1);

  expect(heard).toMatchObject({
    accept: [{ owner: { kind: "src" }, messages: [{ type: "invoice.paid", invalid: null }] }],
    duplicate: [],
    reject: [{ owner: { kind: "src" }, reason: "missing_header" }],
    attempt: [{ endpoint: { ownerKind: "src" }, attempts: [{ error: null }], willRetry: false }],
  });
});

test("an instance counts only its own events, and none once it is closed", async () => {
  const { hooks: other } = await openInstance({ database: server.database });
  await server.hooks.apps.create({ uid: "acme", name: "Acme" });
  const before = await accepted(server.hooks);
  await server.hooks.publish("acme", EVENT);
  await other.publishBatch("acme", [EVENT, EVENT]);
  expect([await accepted(server.hooks), await accepted(other)]).toEqual([before + 1, 2]);

  await other.close();
  const event = { owner: { kind: "app", key: 1 }, at: 0, messages: [{ invalid: null }], deliveries: [] };
  channel("hookwright:accept").publish({ from: other.diagnostics, event });
  expect(await accepted(other)).toBe(2);
});
