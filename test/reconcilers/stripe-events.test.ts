import Stripe from "stripe";
import { expect, onTestFinished, test } from "vitest";
import { type StripeEventsOptions, stripeEvents } from "../../src/receiving/reconciling/providers/stripe-events.js";
import { startStripeApi } from "../support/stripe-api.js";
import { DAY, MINUTE, NOW, recordedWaits, runOnce, takeRequests } from "./run.js";

const created = (NOW - 30 * MINUTE) / 1000;

async function setUp(options: Partial<StripeEventsOptions> = {}) {
  const api = await startStripeApi({ now: () => NOW });
  onTestFinished(api.close);
  const { waits, wait } = recordedWaits();
  const job = stripeEvents({ apiKey: api.apiKey, baseUrl: api.url, ...options }, wait);
  const sdk = new Stripe(options.apiKey ?? api.apiKey, {
    host: "127.0.0.1",
    port: api.port,
    protocol: "http",
    maxNetworkRetries: 0,
    telemetry: false,
  });
  /** Adds events, seven to each second, and gives their ids, oldest first. */
  const addEvents = (count: number, account?: string): string[] =>
    Array.from(
      { length: count },
      (_, n) => JSON.parse(api.addEvent({ created: created + Math.floor(n / 7) }, account)).id,
    );
  return { api, job, sdk, waits, addEvents };
}

test("the job sends the requests that Stripe's SDK does, back through the list and forward again", async () => {
  const types = ["invoice.paid", "invoice.voided"];
  const { api, job, sdk, addEvents } = await setUp({ types, accounts: "all" });
  const ids = addEvents(250, "acct_1");
  expect((await runOnce(job)).ids).toEqual(ids);
  const ours = takeRequests(api, "authorization", "stripe-account");

  const query = { created: { gte: NOW / 1000 - 65 * 60, lte: NOW / 1000 - 5 * 60 }, types, limit: 100 };
  const list = async (cursor = {}) => {
    const pages = sdk.events.list({ ...query, ...cursor }, { stripeAccount: "acct_1" });
    return (await pages.autoPagingToArray({ limit: 1000 })).map(({ id }) => id);
  };
  expect((await sdk.accounts.list({ limit: 100 })).data).toMatchObject([{ id: "acct_1" }]);
  expect(await list()).toEqual(ids.toReversed());
  expect(await list({ ending_before: ids[49] })).toEqual(ids.slice(50));
  expect(takeRequests(api, "authorization", "stripe-account")).toEqual(ours);
});

test("Stripe's SDK reads the fake's objects and errors", async () => {
  const { api, sdk } = await setUp();
  api.setObject({ id: "sub_1", object: "subscription", status: "active" });
  api.setObject({ id: "in_1", object: "invoice", total: 5 });
  api.addEvent({ type: "invoice.paid" });
  api.addEvent({ type: "charge.failed" });
  expect(await sdk.subscriptions.retrieve("sub_1")).toMatchObject({ status: "active" });
  expect(await sdk.invoices.retrieve("in_1")).toMatchObject({ total: 5 });
  expect((await sdk.events.list({ type: "invoice.*" })).data).toMatchObject([{ type: "invoice.paid" }]);
  await expect(sdk.invoices.retrieve("in_2")).rejects.toMatchObject({ code: "resource_missing" });
  await expect(sdk.events.list({}, { stripeAccount: "acct_x" })).rejects.toThrow(Stripe.errors.StripePermissionError);
  await expect(sdk.events.list({}, { apiKey: "sk_test_x" })).rejects.toThrow(Stripe.errors.StripeAuthenticationError);
  api.rateLimit();
  await expect(sdk.events.list()).rejects.toThrow(Stripe.errors.StripeRateLimitError);
});

test.each([
  { missed: [], requests: 4 },
  { missed: [160, 170], requests: 4 },
  { missed: [49, 50], requests: 5 },
  { missed: [0, 149, 150, 349], requests: 7 },
])("only the missed events $missed are yielded, oldest first, in $requests requests", async ({ missed, requests }) => {
  const { api, job, addEvents } = await setUp();
  const ids = addEvents(350);
  const gaps = missed.map((n) => ids[n]);
  expect((await runOnce(job, { has: ids.filter((id) => !gaps.includes(id)) })).ids).toEqual(gaps);
  expect(api.requests).toHaveLength(requests);
});

test("an event keeps its exact text", async () => {
  const { api, job } = await setUp();
  const text = `{ "id":"evt_x",\n"type": "a.b", "created": ${created}, "n": 9007199254740993, "s": "\\u00e9é],}" }`;
  api.addEvent(text);
  expect((await runOnce(job)).texts).toEqual([text]);
});

test("the second in which two periods meet belongs to both, and no other does", async () => {
  const { api, job } = await setUp();
  for (const offset of [-1, 0, 1]) api.addEvent({ created: created + offset });
  const border = created * 1000 + 400;
  expect((await runOnce(job, { until: border })).ids).toEqual(["evt_1", "evt_2"]);
  expect((await runOnce(job, { since: border })).ids).toEqual(["evt_2", "evt_3"]);
});

test("nothing older than 30 days is asked for", async () => {
  const { api, job } = await setUp();
  await runOnce(job, { since: NOW - 50 * DAY, until: NOW - 40 * DAY });
  await runOnce(job, { since: NOW - 50 * DAY });
  expect(api.requests.map(({ query }) => Number(query["created[gte]"]) * 1000)).toEqual([NOW - 30 * DAY]);
});

test.each([
  ["a wildcard", ["invoice.*", "charge.failed"]],
  ["more than 20", [...Array.from({ length: 20 }, (_, n) => `other.${n}`), "invoice.paid", "charge.failed"]],
])("types may be %s", async (_, types) => {
  const { api, job } = await setUp({ types });
  for (const type of ["invoice.paid", "invoiceitem.created", "charge.failed"])
    api.addEvent({ id: type, type, created });
  expect((await runOnce(job)).ids).toEqual(["invoice.paid", "charge.failed"]);
});

test("connected accounts' events name their account, and the platform's are left out", async () => {
  const { api, job } = await setUp({ accounts: ["acct_1", "acct_2"] });
  api.addEvent({ created });
  api.addEvent(`{"id":"evt_a","created":${created},"type":"a.b","n":9007199254740993}`, "acct_1");
  const named = api.addEvent({ created, account: "acct_2" }, "acct_2");
  expect((await runOnce(job)).texts).toEqual([
    `{"id":"evt_a","created":${created},"type":"a.b","n":9007199254740993,"account":"acct_1"}`,
    named,
  ]);
});

test("all accounts means those on later pages too", async () => {
  const { api, job, addEvents } = await setUp({ accounts: "all" });
  const ids = addEvents(1, "acct_first");
  for (let n = 0; n < 100; n++) api.addAccount(`acct_${n}`);
  expect((await runOnce(job)).ids).toEqual(ids);
});

test("a disconnected account is passed over, unless every account is", async () => {
  const { api, job, addEvents } = await setUp({ accounts: ["acct_1", "acct_2"] });
  const ids = addEvents(1, "acct_2");
  api.disconnect("acct_1");
  expect((await runOnce(job)).ids).toEqual(ids);
  api.disconnect("acct_2");
  await expect(runOnce(job)).rejects.toThrow(/acct_2: the account is not connected/);
});

test("a missing permission is not taken for a disconnected account", async () => {
  const { api, job, addEvents } = await setUp({ accounts: ["acct_1", "acct_2"] });
  addEvents(1, "acct_2");
  api.inject({ status: 403 });
  await expect(runOnce(job)).rejects.toThrow(/permission/);
});

test("a 429, a 5xx and a lost connection are tried again, after Retry-After or a growing wait", async () => {
  const { api, job, waits, addEvents } = await setUp();
  const ids = addEvents(1);
  api.rateLimit(1, 7);
  api.inject({ status: 503, body: "<html>" });
  api.inject("hang up");
  expect((await runOnce(job)).ids).toEqual(ids);
  expect(waits).toEqual([7000, expect.closeTo(1250, -3), expect.toSatisfy((ms) => ms >= 2000 && ms <= 3000)]);
});

test.each([
  ["lasts", undefined, 5],
  ["asks for an hour", 3600, 1],
])("a rate limit that %s fails the run", async (_, retryAfter, requests) => {
  const { api, job } = await setUp();
  api.rateLimit(Infinity, retryAfter);
  await expect(runOnce(job)).rejects.toMatchObject({ code: "rate_limited" });
  expect(api.requests).toHaveLength(requests);
});

test("a run that is aborted stops waiting", async () => {
  const { api } = await setUp();
  const controller = new AbortController();
  const job = stripeEvents({ apiKey: api.apiKey, baseUrl: api.url });
  // With no network in the way, the wait has begun by the next turn of the event loop.
  const fetch = async () => {
    setImmediate(() => controller.abort());
    return new Response(null, { status: 429, headers: { "retry-after": "200" } });
  };
  const running = runOnce((run) => job({ ...run, fetch }), { signal: controller.signal });
  await expect(running).rejects.toMatchObject({ name: "AbortError" });
});

test("a wrong key is named as the cause, and not shown", async () => {
  const { api, job } = await setUp({ apiKey: "sk_test_mistaken" });
  const error = await runOnce(job).catch((error) => error);
  expect(error.message).toMatch(/401.*API key/);
  expect(error.stack).not.toContain("mistaken");
  expect(api.requests).toHaveLength(1);
});

test.each(["<html>", "{}", '{"data":[],"has_more":true}'])("the reply %s fails the run", async (body) => {
  const { api, job } = await setUp();
  api.inject({ status: 200, body });
  await expect(runOnce(job)).rejects.toMatchObject({ code: "unreadable" });
});

test.each<[object, string]>([
  [{ apiKey: undefined }, "apiKey"],
  [{ apiKey: "whsec_hidden" }, "apiKey: must be a secret or restricted API key"],
  [{ apiKey: "sk_test_hidden\n" }, "apiKey: must be"],
  [{ types: [] }, "types"],
  [{ types: ["*.paid"] }, "types.0: must be an event type"],
  [{ accounts: "acct_1" }, 'accounts: must be "all" or a list'],
  [{ accounts: ["cus_1"] }, "accounts.0: must be an account id"],
  [{ baseUrl: "http://stripe.example" }, "baseUrl: must be an https URL"],
  [{ baseUrl: "http://127.0.0.1.example" }, "baseUrl: must be an https URL"],
  [{ baseUrl: "https://me:hidden@stripe.example" }, "baseUrl: must have no user"],
  [{ type: "a.b" }, "type: is not a known field"],
])("the options %j are refused at once", (options, message) => {
  const make = () => stripeEvents({ apiKey: "sk_test_hidden", ...options });
  expect(make).toThrow(message);
  expect(make).not.toThrow("hidden");
});
