import { once } from "node:events";
import { expect, test } from "vitest";
import { DAY, HOUR } from "../../src/domain/quantities.js";
import { PermanentError } from "../../src/index.js";
import { drain } from "../../src/testing/index.js";
import { count } from "../support/database.js";
import { openInstance } from "../support/instance.js";
import { sharedInstance } from "../support/shared.js";
import { gate, stripeSource } from "../support/stripe-source.js";

const shared = sharedInstance();
const sharedSource = () => stripeSource(shared.hooks, shared.clock);

test("the most specific pattern gets the event, with the provider's facts", async () => {
  const { source, send, reaches, subscribed } = await sharedSource();
  const seen: Record<string, any> = {};
  for (const pattern of ["*", "invoice.*", "invoice.paid", "invoice.payment*"])
    shared.hooks.handle(source, pattern, (event) => (seen[event.type] = { pattern, ...event }));
  await subscribed("*", "invoice.payment*");
  const types = ["invoice.paid", "invoice.created", "invoice.payment_failed", "charge.failed"];
  for (const type of types) await send(`evt_${type}`, type, "in_1", 1_700_000_000);
  for (const type of types) await reaches(`evt_${type}`, "delivered");

  expect(types.map((type) => seen[type].pattern)).toEqual(["invoice.paid", "invoice.*", "invoice.payment*", "*"]);
  const message = await shared.hooks.sources.messages.get(source, "evt_invoice.paid");
  expect(seen["invoice.paid"]).toMatchObject({
    id: "evt_invoice.paid",
    messageId: message.id,
    body: message.body,
    payload: { data: { object: { id: "in_1" } } },
    occurredAt: new Date(1_700_000_000_000),
    resourceKey: "in_1",
    version: 1_700_000_000,
    provenance: "verified",
    attempt: 1,
    stale: false,
    tied: false,
  });
});

test("a pattern cannot be registered twice, and a bad one is named", async () => {
  const { source } = await sharedSource();
  const handle = (pattern: string, options = {}) => shared.hooks.handle(source, pattern, () => {}, options);
  handle("a.*");
  expect(() => handle("a.*")).toThrow(/already has a handler for "a\.\*"/);
  expect(() => handle("*.paid")).toThrow(/^pattern:/);
  expect(() => handle("b", { timeout: "30" })).toThrow(/^timeout:/);
  expect(() => handle("b", { concurency: 1 })).toThrow(/^concurency:/);
});

test("exceptions are retried on the whole schedule, hold up no other event, and can be replayed", async () => {
  const { source, send, reaches, log, subscribed } = await sharedSource();
  const attempts: number[] = [];
  let mended = false;
  const handler = ({ id, attempt }: any) => {
    if (id === "bad0") attempts.push(attempt);
    if (id === "hopeless") throw new PermanentError("no such \0 customer");
    if (id.startsWith("bad") && !mended) throw new Error("boom");
  };
  shared.hooks.handle(source, "*", handler, { retrySchedule: ["1ms", "1ms"] });
  await subscribed("*");
  const bad = Array.from({ length: 8 }, (_, i) => `bad${i}`);
  await Promise.all([...bad, "hopeless"].map((id) => send(id)));
  for (const id of [...bad, "hopeless"]) await reaches(id, "failed");
  await send("good");
  await reaches("good", "delivered");

  expect(attempts).toEqual([1, 2, 3]);
  const { sources } = shared.hooks;
  expect((await sources.attempts.listByMessage(source, "hopeless")).data).toMatchObject([
    { url: "handler:*", error: { code: "permanent_error", message: "PermanentError: no such \ufffd customer" } },
  ]);
  expect((await sources.deliveries.listByMessage(source, "hopeless")).data).toMatchObject([
    { reason: "permanent_error" },
  ]);

  mended = true;
  await sources.deliveries.recover(source, "handlers", { since: new Date(0) });
  for (const id of bad) await reaches(id, "delivered");
  expect(await log("bad0")).toEqual(["handler_error", "handler_error", "handler_error", 200]);
});

test("a timeout aborts the signal, and even a handler that ignores it is retried", async () => {
  const { source, send, reaches, log, subscribed } = await sharedSource();
  const reasons: string[] = [];
  const handler = async ({ attempt, signal }: any) => {
    if (attempt === 3) return;
    await once(signal, "abort");
    reasons.push(signal.reason.name);
    if (attempt === 2) await new Promise(() => {});
  };
  shared.hooks.handle(source, "*", handler, { timeout: "50ms", retrySchedule: ["1ms", "1ms"] });
  await subscribed("*");
  await send("e");
  await reaches("e", "delivered");
  expect([await log("e"), reasons]).toEqual([
    ["timeout", "timeout", 200],
    ["TimeoutError", "TimeoutError"],
  ]);
});

test("a handler that outlasts its timeout is waited for by its retry, and by no other event", async () => {
  const { source, send, reaches, subscribed } = await sharedSource();
  const [held, steps] = [gate(), [] as string[]];
  const handler = async ({ id, attempt }: any) => {
    steps.push(`${id} ${attempt}`);
    if (id === "slow" && attempt === 1) await held.opened;
  };
  shared.hooks.handle(source, "*", handler, { timeout: "200ms", concurrency: 1, retrySchedule: ["1ms"] });
  await subscribed("*");
  await send("slow");
  await send("other");
  await reaches("other", "delivered");
  const attempts = (await shared.hooks.sources.attempts.listByMessage(source, "slow")).data;
  expect([steps, attempts]).toEqual([["slow 1", "other 1"], []]);
  held.open();
  await reaches("slow", "delivered");
  expect(steps).toEqual(["slow 1", "other 1", "slow 2"]);
});

test("each handler has its own concurrency, and a full one holds up no other", async () => {
  const { source, send, reaches, subscribed } = await sharedSource();
  const [held, started] = [gate(), [] as string[]];
  shared.hooks.handle(source, "slow", ({ id }) => started.push(id!) && held.opened, { concurrency: 3 });
  shared.hooks.handle(source, "quick", () => {});
  await subscribed("slow", "quick");
  for (let i = 0; i < 6; i++) await send(`s${i}`, "slow");
  await send("q", "quick");
  await reaches("q", "delivered");
  expect(started).toEqual(["s0", "s1", "s2"]);
  held.open();
  await reaches("s5", "delivered");
});

test("a paused endpoint's events wait, and a resend makes no second run beside the first", async () => {
  const { source, send, reaches, state, log, subscribed, pause } = await sharedSource();
  const { hooks } = shared;
  hooks.handle(source, "*", () => {});
  await subscribed("*");
  await pause(true);
  await send("e");
  await hooks.sources.deliveries.resend(source, "e", "handlers");
  await drain(hooks);
  expect(await state("e")).toBe("pending");
  await pause(false);
  await reaches("e", "delivered");
  await drain(hooks);
  expect(await log("e")).toEqual([200]);
  await expect(hooks.sources.endpoints.delete(source, "handlers")).rejects.toMatchObject({ code: "conflict" });
  await expect(hooks.sources.endpoints.update(source, "handlers", { url: "http://127.0.0.1" })).rejects.toThrow(
    /^url:/,
  );
});

test("events wait for a process that has their handler; a new pattern gets a day of the unhandled, and the rest by replay", async () => {
  const web = await openInstance();
  const { source, send, state } = await stripeSource(web.hooks, web.clock);
  const ran: string[] = [];
  async function worker(pattern: string) {
    const { hooks } = await openInstance({ database: web.database, clock: web.clock });
    hooks.handle(source, pattern, ({ id }) => ran.push(`${pattern} ${id}`));
    return hooks;
  }
  await send("old", "invoice.paid");
  web.clock.jump(DAY);
  await send("recent", "invoice.paid");
  web.clock.jump(HOUR);
  expect([await state("old"), await state("recent"), await count(web.database, "hookwright.pending")]).toEqual([
    "unhandled",
    "unhandled",
    0,
  ]);

  const [invoices, charges] = [await worker("invoice.*"), await worker("charge.*")];
  await drain(invoices);
  expect(ran.splice(0)).toEqual(["invoice.* recent"]);

  await Promise.all([
    send("later", "invoice.paid", "shared", 1),
    send("charge", "charge.failed", "shared", 2),
    send("other", "payout.paid"),
  ]);
  // The invoice is the older of one resource, and its absent handler must not hold the charge back.
  expect(await charges.runDue({ for: "30s" })).toEqual({ done: true });
  expect([ran.splice(0), await state("later"), await state("other")]).toEqual([
    ["charge.* charge"],
    "pending",
    "unhandled",
  ]);

  await web.hooks.sources.deliveries.replayMissing(source, "handlers", { since: new Date(0) });
  await drain(invoices);
  expect(ran.splice(0).sort()).toEqual(["invoice.* later", "invoice.* old"]);
  expect((await web.hooks.sources.messages.list(source, { state: "unhandled" })).data).toMatchObject([
    { eventId: "other" },
  ]);

  await send("abandoned", "invoice.paid");
  web.clock.jump(30 * DAY - HOUR);
  await drain(charges);
  expect(await state("abandoned")).toBe("pending");
  web.clock.jump(2 * HOUR);
  await drain(charges);
  expect((await web.hooks.sources.deliveries.listByMessage(source, "abandoned")).data).toMatchObject([
    { status: "failed", reason: "expired" },
  ]);
});

test("a closer pattern of another process wins over a catch-all, until it is taken out of the subscription", async () => {
  const { source, send, reaches, state, subscribed } = await sharedSource();
  const billing = await openInstance({ database: shared.database, clock: shared.clock });
  billing.hooks.handle(source, "invoice.paid", () => {});
  await drain(billing.hooks);
  const caught: unknown[] = [];
  shared.hooks.handle(source, "*", ({ id }) => caught.push(id));
  await subscribed("*");
  await send("paid", "invoice.paid");
  await send("other", "invoice.created");
  await reaches("other", "delivered");
  expect([caught, await state("paid")]).toEqual([["other"], "pending"]);
  await shared.hooks.sources.endpoints.update(source, "handlers", { eventTypes: ["*"] });
  await reaches("paid", "delivered");
});

test("a missing source shows in health until it is made, and closing puts a running event back at no cost", async () => {
  const { hooks, clock, database } = await openInstance();
  const { source, send } = await stripeSource(hooks, clock);
  let signal: AbortSignal | undefined;
  hooks.handle("later", "*", () => {});
  hooks.handle(source, "*", (event) => new Promise(() => (signal = event.signal)));
  await hooks.start();
  expect((await hooks.health()).problems).toMatchObject([{ error: 'There is no source "later".' }]);
  await hooks.sources.create({ uid: "later", type: "generic-webhook" });
  await expect.poll(async () => (await hooks.health()).ok).toBe(true);

  await send("e");
  await expect.poll(() => signal).toBeDefined();
  await hooks.close({ grace: "0s" });
  expect(signal?.aborted).toBe(true);
  expect(await count(database, "hookwright.pending WHERE node_id IS NULL AND retries = 0")).toBe(1);
});
