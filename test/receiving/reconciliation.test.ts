import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { LEASE_MS } from "../../src/domain/attempts/waiting.js";
import { DAY, HOUR, MINUTE } from "../../src/domain/quantities.js";
import {
  githubDeliveries,
  type Hookwright,
  type ReceivedEvent,
  type ReconcileJob,
  type ReconcileRun,
  type SourceInput,
  stripeEvents,
} from "../../src/index.js";
import { drain, type SampleOptions, sampleRequest, sampleSecret } from "../../src/testing/index.js";
import { count, tablesHolding } from "../support/database.js";
import { startGithubApi } from "../support/github-api.js";
import { openInstance } from "../support/instance.js";
import { startStripeApi } from "../support/stripe-api.js";

// Opening an instance is what costs, so each test tells one longer story.

async function addSource(
  hooks: Hookwright,
  uid: string,
  { type = "stripe", config, ...rest }: Partial<SourceInput> = {},
) {
  const source = await hooks.sources.create({ uid, type, config: { secret: sampleSecret(type), ...config }, ...rest });
  const handled: ReceivedEvent[] = [];
  hooks.handle(uid, "*", (event) => void handled.push(event));
  return { ...source, handled, ids: () => handled.map(({ id }) => id).sort() };
}

async function post(hooks: Hookwright, source: string, sample: SampleOptions) {
  const { url, ...init } = await sampleRequest(sample);
  const response = await hooks.receiver(source).fetch(new Request(url, init));
  return { status: response.status, ...(await response.json()) };
}

/** Gives the results of a source's runs, oldest first. */
const runsOf = async (hooks: Hookwright, source: string) =>
  (await hooks.sources.reconciliations.list(source)).data.reverse();
const resultsOf = async (hooks: Hookwright, source: string) =>
  (await runsOf(hooks, source)).map(({ found, error }) => error ?? found);

const event = (id: string) => ({ payload: { id, object: "event", type: "invoice.paid" } });

/** A job whose next run does `act`, which a test can replace. */
function scripted(act: (run: ReconcileRun) => unknown = () => {}) {
  const script = { act, runs: [] as ReconcileRun[] };
  const job: ReconcileJob = async function* (run) {
    yield event(`evt_${script.runs.push(run)}`);
    await script.act(run);
  };
  return Object.assign(script, { job });
}
const forEver = () => new Promise(() => {});

test("only missed events run, on schedule, from a cursor that failures hold and restarts keep", async () => {
  const { hooks, clock, database } = await openInstance();
  const { createdAt, handled, ids } = await addSource(hooks, "stripe");
  const [listed, periods] = [["evt_1", "evt_2", "evt_3"], [] as object[]];
  const job: ReconcileJob = async function* ({ since, until }) {
    periods.push({ since, until });
    for (const id of listed) {
      if (id === "boom") throw new Error("boom\0");
      yield event(id);
    }
  };
  const pass = async (ms: number) => {
    clock.jump(ms);
    await drain(hooks);
  };
  const send = (id: string) => post(hooks, "stripe", { type: "stripe", ...event(id), now: clock.now() });
  hooks.reconcile("stripe", { every: "1h" }, job);
  await send("evt_2");
  await pass(4 * MINUTE);
  expect(periods).toEqual([]);

  await pass(HOUR);
  expect(handled.map(({ id, provenance }) => `${id} ${provenance}`).sort()).toEqual([
    "evt_1 reconciled",
    "evt_2 verified",
    "evt_3 reconciled",
  ]);
  expect(await send("evt_3")).toMatchObject({ status: 200, duplicate: true });
  await pass(50 * MINUTE);
  expect(periods).toHaveLength(1);

  listed.push("evt_4", "boom", "evt_5");
  await pass(10 * MINUTE);
  listed.splice(listed.indexOf("boom"), 1);
  await pass(MINUTE);
  expect(ids()).toEqual(listed);
  await hooks.close();

  const restarted = await openInstance({ database, clock });
  restarted.hooks.reconcile("stripe", { every: "1h", since: new Date(0) }, job);
  await drain(restarted.hooks);
  expect(periods).toHaveLength(3);
  clock.jump(HOUR);
  await drain(restarted.hooks);

  const runs = await runsOf(restarted.hooks, "stripe");
  const overlapping = ({ until }: { until: Date }) => new Date(+until - 15 * MINUTE);
  expect(runs).toMatchObject([
    { name: "default", found: 2, error: null, since: createdAt },
    { found: 1, error: expect.stringMatching(/^boom/), since: overlapping(runs[0]) },
    { found: 1, error: null, since: overlapping(runs[0]) },
    { found: 0, error: null, since: overlapping(runs[2]) },
  ]);
  expect(runs).toMatchObject(periods);
  for (const { startedAt, until } of runs) expect(+startedAt - +until).toBe(5 * MINUTE);
});

test("a job runs on one node at a time, and moves to another when that one stalls or closes", async () => {
  const a = await openInstance();
  const b = await openInstance({ database: a.database });
  await addSource(a.hooks, "stripe");
  const [onA, onB] = [scripted(forEver), scripted(forEver)];
  const options = { every: "1h", since: new Date(Date.now() - DAY) };
  a.hooks.reconcile("stripe", options, onA.job);
  b.hooks.reconcile("stripe", options, onB.job);
  await a.hooks.start();
  await expect.poll(() => onA.runs.length).toBe(1);
  await drain(b.hooks);
  expect(onB.runs).toEqual([]);

  // To b, it now looks as if a had been silent for a whole lease.
  b.clock.jump(2 * LEASE_MS);
  await b.hooks.start();
  await expect.poll(() => onB.runs.length).toBe(1);
  expect(onB.runs[0].since).toEqual(options.since);
  a.clock.jump(2 * LEASE_MS);
  await expect.poll(() => resultsOf(a.hooks, "stripe")).toEqual([expect.stringContaining("lost its lease")]);
  expect(onA.runs.map(({ signal }) => signal.aborted)).toEqual([true]);

  onA.act = () => {};
  await b.hooks.close();
  expect(onB.runs[0].signal.aborted).toBe(true);
  await drain(a.hooks);
  expect(onA.runs[1].since).toEqual(options.since);
  const runs = await runsOf(a.hooks, "stripe");
  expect(runs[1].error).toContain("stopped");
  const { error, startedAt, until } = runs.at(-1)!;
  expect([error, +startedAt - +until]).toEqual([null, 5 * MINUTE]);
});

test("runDue cuts a run off, and the next call does the rest, and every other job that is due", async () => {
  const { hooks, clock } = await openInstance();
  const { createdAt, ids } = await addSource(hooks, "stripe");
  // Returning early must not pass for having finished.
  const slow = scripted(({ signal }) => once(signal, "abort"));
  hooks.reconcile("stripe", { every: "1h" }, slow.job);
  clock.jump(DAY);
  expect(await hooks.runDue({ for: "1s" })).toEqual({ done: false });
  expect(await resultsOf(hooks, "stripe")).toEqual([expect.stringContaining("stopped")]);

  slow.act = () => {};
  const others = Array.from({ length: 20 }, () => scripted());
  for (const [n, { job }] of others.entries()) hooks.reconcile("stripe", { every: "1h", name: `job-${n}` }, job);
  expect(await hooks.runDue({ for: "30s" })).toEqual({ done: true });
  expect(others.map(({ runs }) => runs.length)).toEqual(Array(20).fill(1));
  const [whole, half, rest] = slow.runs;
  expect([whole.since, half.since]).toEqual([createdAt, createdAt]);
  expect(+half.until).toBe(Math.floor((+whole.since + +whole.until) / 2));
  expect(+rest.since).toBe(+half.until - 15 * MINUTE);
  expect(+slow.runs.at(-1)!.until).toBeGreaterThan(+whole.until);
  expect(ids()).toEqual(slow.runs.map((_, n) => `evt_${n + 1}`));
});

test("a job that compares state has each version of a resource handled once, in order with webhooks", async () => {
  const { hooks, clock } = await openInstance();
  const { handled } = await addSource(hooks, "stripe");
  const updated: Record<string, Date> = { sub_1: new Date(1000_000), sub_2: new Date(1000_000) };
  hooks.reconcile("stripe", { every: "1h" }, async function* () {
    for (const [id, version] of Object.entries(updated))
      yield { id: `${id}@${+version}`, type: "subscription.synced", resourceKey: id, version, payload: { id } };
  });
  const pass = async () => {
    clock.jump(HOUR);
    await drain(hooks);
    return handled.splice(0).map(({ id, stale }) => (stale ? `${id} stale` : id));
  };
  expect((await pass()).sort()).toEqual(["sub_1@1000000", "sub_2@1000000"]);
  const payload = { ...event("evt_1").payload, created: 3000, data: { object: { id: "sub_1" } } };
  await post(hooks, "stripe", { type: "stripe", payload, now: clock.now() });
  expect(await pass()).toEqual(["evt_1"]);
  updated.sub_1 = updated.sub_2 = new Date(2000_000);
  expect((await pass()).sort()).toEqual(["sub_1@2000000 stale", "sub_2@2000000"]);
  expect(await resultsOf(hooks, "stripe")).toEqual([2, 0, 2]);
});

test("the shipped jobs mend Stripe's and GitHub's gaps, from code and from a source's API key", async () => {
  const { hooks, clock, database, logs } = await openInstance();
  const stripe = await startStripeApi({ now: clock.now });
  onTestFinished(stripe.close);
  const github = async (source: string) => {
    const send = async ({ guid }: { guid: string }) => (await post(hooks, source, { type: "github", id: guid })).status;
    const api = await startGithubApi({ now: clock.now, onRedeliver: send });
    onTestFinished(api.close);
    return { ...api, send, hook: { repository: api.repository, hookId: api.hookId, baseUrl: api.url } };
  };
  const [coded, keyed] = [await github("github"), await github("github-key")];

  stripe.addEvent({ id: "evt_old_system", created: Math.floor(clock.now() / 1000) - 60 });
  const reconcile = { baseUrl: stripe.url, types: ["invoice.*"] };
  const stripeSources = [
    await addSource(hooks, "stripe"),
    await addSource(hooks, "stripe-key", { config: { apiKey: stripe.apiKey }, reconcile }),
    await addSource(hooks, "pointed", { config: { apiKey: stripe.apiKey }, reconcile, idPointer: "/request/id" }),
  ];
  const githubSources = [
    await addSource(hooks, "github", { type: "github" }),
    await addSource(hooks, "github-key", { type: "github", config: { apiKey: keyed.token }, reconcile: keyed.hook }),
  ];
  hooks.reconcile("stripe", { every: "15m" }, stripeEvents({ apiKey: stripe.apiKey, ...reconcile }));
  hooks.reconcile("github", { every: "15m" }, githubDeliveries({ token: coded.token, ...coded.hook }));

  const payload = stripe.addEvent({ id: "evt_sent", request: { id: "req_sent" } });
  for (const { id } of stripeSources) await post(hooks, id, { type: "stripe", payload });
  const missed = stripe.addEvent({ id: "evt_missed", request: { id: "req_missed" } });
  stripe.addEvent({ type: "charge.succeeded" });
  for (const api of [coded, keyed]) {
    // GitHub gave up waiting for this one's reply, but it was stored.
    await api.send(api.addDelivery({ guid: "stored" }));
    api.addDelivery({ guid: "missed" });
  }
  clock.jump(10 * MINUTE);
  stripe.addEvent({ id: "evt_in_flight", request: { id: "req_in_flight" } });
  await drain(hooks);

  expect(stripeSources.map(({ ids }) => ids())).toEqual([
    ["evt_missed", "evt_sent"],
    ["evt_missed", "evt_sent"],
    ["req_missed", "req_sent"],
  ]);
  expect(stripeSources[0].handled.find(({ id }) => id === "evt_missed")?.body.toString()).toBe(missed);
  for (const { ids } of githubSources) expect(ids()).toEqual(["missed", "stored"]);
  expect([coded.redelivered, keyed.redelivered]).toEqual([["missed"], ["missed"]]);
  for (const { id } of [...stripeSources, ...githubSources]) expect(await resultsOf(hooks, id)).toEqual([1]);

  // Another node changes the source while its job is not due for a while.
  const other = await openInstance({ database, clock });
  await other.hooks.sources.update("stripe-key", {
    config: { apiKey: "sk_test_revoked" },
    reconcile: { ...reconcile, every: "1m" },
  });
  await other.hooks.sources.update("github-key", { config: { apiKey: null } });
  clock.jump(MINUTE);
  await drain(hooks);
  expect(await resultsOf(hooks, "stripe-key")).toEqual([1, expect.stringContaining("the API key is wrong")]);
  clock.jump(15 * MINUTE);
  await drain(hooks);
  expect([await resultsOf(hooks, "github"), await resultsOf(hooks, "github-key")]).toEqual([[1, 0], [1]]);
  expect(stripeSources[0].ids()).toContain("evt_in_flight");
  expect(JSON.stringify([logs, await hooks.sources.list()])).not.toContain("sk_test");
  expect(await tablesHolding(database, "sk_test")).toEqual([]);
});

test("mistakes are named, and stop no other job", async () => {
  const { hooks, database, logs, clock } = await openInstance();
  const { id } = await hooks.sources.create({ uid: "stripe", type: "stripe", config: { secret: "whsec_1" } });
  const options = { every: "1h", since: new Date(Date.now() - DAY) };
  const good = scripted();
  hooks.reconcile("stripe", options, good.job);
  expect(() => hooks.reconcile("stripe", options, good.job)).toThrow("already has a job");
  expect(() => hooks.reconcile("stripe", { ...options, name: "api-key" }, good.job)).toThrow(/^name: /);
  expect(() => hooks.reconcile("stripe", options, [] as never)).toThrow(/^job: /);
  for (const [type, apiKey, reconcile, place] of [
    ["stripe", "whsec_1", {}, "config.apiKey"],
    ["paddle", "key", {}, "config.apiKey"],
    ["stripe", "sk_test_1", { every: "0s" }, "reconcile.every"],
    ["stripe", "sk_test_1", { hookId: 1 }, "reconcile.hookId"],
    ["github", "ghp_1", {}, "reconcile.repository"],
  ] as const) {
    const config = { secret: sampleSecret(type), apiKey };
    const input = { type, config, reconcile: { ...reconcile, baseUrl: "http://127.0.0.1:1" } };
    await expect(hooks.sources.create(input)).rejects.toThrow(`${place}: `);
  }

  const problems = async () => (await hooks.health()).problems.map(({ error }) => error);
  hooks.reconcile("late", options, async function* () {
    await hooks.sources.delete("late");
    await expect.poll(() => count(database, "hookwright.owners")).toBe(1);
    yield event("evt_1");
  });
  hooks.reconcile("stripe", { ...options, name: "no-generator" }, (async () => []) as never);
  await hooks.start();
  await drain(hooks);
  expect(await problems()).toEqual([expect.stringContaining('no source "late"')]);
  expect(await resultsOf(hooks, "stripe")).toEqual(expect.arrayContaining([1, expect.stringContaining("function*")]));

  // A source that is deleted and pruned in mid-run must leave no rows that nothing would ever remove.
  await hooks.sources.create({ uid: "late", type: "stripe", config: { secret: "whsec_1" } });
  await drain(hooks);
  expect(await count(database, "hookwright.reconcilers")).toBe(2);

  clock.jump(60 * DAY);
  await drain(hooks);
  expect(logs).toContainEqual(expect.objectContaining({ name: "default", skippedFrom: good.runs[0].until }));

  // Two jobs of one name would share a cursor, and each skip what the other had covered.
  hooks.reconcile(id, options, good.job);
  await expect.poll(problems).toEqual([expect.stringContaining("already has a job")]);
});
