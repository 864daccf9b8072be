import { describe, expect, test } from "vitest";
import { allowance, spend } from "../../src/domain/attempts/throttle.js";
import { LEASE_MS } from "../../src/domain/attempts/waiting.js";
import { count, sql } from "../support/database.js";
import { T0, withStore } from "../support/store.js";

describe("leases", () => {
  test("a delivery is leased to one node, for as long as that node renews", async () => {
    const { store, time, accept, join, claim } = await withStore();
    await accept();
    const [first, second] = [await join(), await join()];
    expect((await Promise.all([claim(first), claim(second)])).flat()).toHaveLength(1);
    for (let i = 0; i < 5; i++) {
      time.now += LEASE_MS - 1;
      expect(await store.nodes.reclaim({ self: second, now: time.now, limit: 10 })).toBe(0);
      expect(await store.nodes.renew(first, time.now + LEASE_MS)).toBe(true);
    }
  });

  test("a node whose lease has been taken can neither settle, renew nor claim", async () => {
    const { store, time, accept, join, claim, settle, takeOver, log, state } = await withStore();
    await accept();
    const stalledNode = await join();
    const [stalled] = await claim(stalledNode);
    const heir = await takeOver();
    expect(await claim(stalledNode)).toEqual([]);
    const [taken] = await claim(heir);
    expect(taken.retriesMade).toBe(0);
    expect(await settle(stalled, { kind: "failed", reason: "rejected" }, 422)).toBe("lost_lease");
    expect(await store.nodes.renew(stalledNode, time.now + LEASE_MS)).toBe(false);
    expect(await settle(taken, { kind: "delivered" })).toBe("recorded");
    expect((await log(taken.messageKey)).sort()).toEqual([200, "interrupted"]);
    expect((await state(taken.messageKey)).status).toBe("delivered");
  });

  test.each([
    ["at-least-once", 5],
    ["at-most-once", 1],
  ])("an %s delivery fails after %i lost leases", async (guarantee, count) => {
    const { accept, join, claim, takeOver, log, state } = await withStore({ guarantee });
    const [messageKey] = (await accept()).keys;
    for (let node = await join(), rounds = 0; rounds < 10 && (await claim(node)).length > 0; rounds++) {
      node = await takeOver();
    }
    expect(await log(messageKey)).toEqual(Array(count).fill("interrupted"));
    expect(await state(messageKey)).toMatchObject({ status: "failed", reason: "interrupted" });
  });

  test("a process holds one at a time of those that have been through three crashes together", async () => {
    const { time, accept, join, claim, settle, takeOver } = await withStore();
    await Promise.all(Array.from({ length: 40 }, () => accept()));
    let node = await join();
    for (let crashes = 0; crashes < 3; crashes++) {
      expect(await claim(node, 40)).toHaveLength(40);
      node = await takeOver();
    }
    const [fresh] = (await accept()).keys;
    const [suspect, ...others] = await claim(node, 41);
    expect(others).toMatchObject([{ messageKey: fresh }]);
    time.now += 2000;
    expect(await claim(node, 40)).toEqual([]);

    // An attempt that ends resets the run's count of crashes, whatever the answer was.
    await settle(suspect, { kind: "retry", dueAt: time.now }, 500);
    time.now += 2000;
    expect((await claim(node, 40)).map(({ crashes }) => crashes)).toEqual([0, 3]);
  });

  test("a delivery that had company in four crashes survives four more alone, and fails at the fifth", async () => {
    const { accept, join, claim, takeOver, state, database } = await withStore();
    const [messageKey] = (await accept()).keys;
    await sql(database, "UPDATE hookwright.pending SET crashes = 4");
    const statuses = [];
    for (let node = await join(); statuses.length < 5; statuses.push((await state(messageKey)).status)) {
      await claim(node);
      node = await takeOver();
    }
    expect(statuses).toEqual(["pending", "pending", "pending", "pending", "failed"]);
  });

  test("no number of crashes fails a delivery that had company in them", async () => {
    const { accept, join, claim, settle, takeOver, state } = await withStore();
    const [innocent] = (await accept()).keys;
    let node = await join();
    for (let crashes = 0; crashes < 8; crashes++) {
      const [other] = (await accept()).keys;
      expect((await claim(node, 2)).map(({ messageKey }) => messageKey)).toEqual([innocent, other]);
      node = await takeOver();
      for (const run of await claim(node, 2))
        await settle(run, { kind: run.messageKey === other ? "delivered" : "released" });
    }
    expect((await state(innocent)).status).toBe("pending");
  });

  test("what is taken back from a dead node is sent again before it can expire", async () => {
    const { time, accept, join, claim, takeOver, state } = await withStore();
    const [[held], [waiting]] = [(await accept()).keys, (await accept()).keys];
    await claim(await join());
    time.now += 31 * 86_400_000;
    expect(await claim(await takeOver(), 2)).toMatchObject([{ messageKey: held }]);
    expect(await state(waiting)).toMatchObject({ status: "failed", reason: "expired" });
  });

  test("a claim stops at its limit in bytes", async () => {
    const { accept, join, claim } = await withStore();
    for (let i = 0; i < 5; i++) await accept({ body: Buffer.alloc(1000) });
    expect(await claim(await join(), 5, 1500, 999)).toEqual([]);
    expect(await claim(await join(), 5, 1500)).toHaveLength(2);
  });
});

describe("a resend beside a scheduled attempt", () => {
  async function bothInFlight() {
    const context = await withStore();
    const [messageKey] = (await context.accept()).keys;
    await context.store.replays.resend({ messageKey, endpointKey: context.endpoint.key, now: T0, idempotency: null });
    const node = await context.join();
    const [scheduled, manual] = await context.claim(node, 2);
    return { ...context, scheduled, manual, messageKey };
  }

  test.each(["first", "last"])("ends the schedule if it succeeds %s", async (when) => {
    const { settle, state, scheduled, manual, messageKey } = await bothInFlight();
    const steps = [
      () => settle(manual, { kind: "delivered" }),
      () => settle(scheduled, { kind: "retry", dueAt: T0 + 5 }, 500),
    ];
    for (const step of when === "first" ? steps : steps.reverse()) await step();
    expect(await state(messageKey)).toMatchObject({ status: "delivered", nextAttemptAt: null });
  });

  test("leaves the schedule alone if it fails", async () => {
    const { settle, state, scheduled, manual, messageKey } = await bothInFlight();
    await settle(scheduled, { kind: "retry", dueAt: T0 + 5 }, 500);
    await settle(manual, { kind: "failed", reason: "resend_failed" }, 500);
    expect(await state(messageKey)).toMatchObject({ status: "sending", nextAttemptAt: T0 + 5 });
  });
});

describe("group commit", () => {
  test("a refused call and a broken one each fail alone", async () => {
    const { accept, database } = await withStore();
    const calls = [
      accept({ dedupeKey: "e" }),
      accept({ dedupeKey: "e" }),
      accept({ type: null }),
      accept({}, { ownerVersion: 0 }),
      accept(),
    ];
    expect(await Promise.allSettled(calls)).toMatchObject([
      { value: { kind: "stored", firstSequence: 1 } },
      { reason: { code: "conflict" } },
      { status: "rejected" },
      { value: { kind: "stale" } },
      { value: { kind: "stored", firstSequence: 2 } },
    ]);
    expect(await count(database, "hookwright.pending")).toBe(2);
  });

  test("calls that arrive together are numbered in order", async () => {
    const { accept } = await withStore();
    const results = await Promise.all(Array.from({ length: 200 }, () => accept()));
    expect(results.map(({ firstSequence }) => firstSequence)).toEqual(Array.from({ length: 200 }, (_, i) => i + 1));
  });

  test("an outbox row becomes a message once", async () => {
    const { accept, database } = await withStore();
    await sql(database, "INSERT INTO hookwright.outbox (app) VALUES ('acme')");
    const results = await Promise.all([accept({}, { outboxKeys: [1] }), accept({}, { outboxKeys: [1] })]);
    expect(results.map(({ kind }) => kind)).toEqual(["stored", "relayed"]);
    expect([await count(database, "hookwright.messages"), await count(database, "hookwright.outbox")]).toEqual([1, 0]);
  });

  test("is reported as relayed, and not as a conflict, if another process has relayed only a part of it", async () => {
    const { accept, database } = await withStore();
    await sql(database, "INSERT INTO hookwright.outbox (app) VALUES ('acme'), ('acme')");
    await accept({ dedupeKey: "taken" }, { outboxKeys: [2] });
    expect(await accept([{ dedupeKey: "taken" }, {}], { outboxKeys: [1, 2] })).toEqual({ kind: "relayed" });
  });
});

test.each([1, 7, 40])("a throttle of %i grants exactly what the pure rule allows", async (perSecond) => {
  const { accept, join, claim, time } = await withStore({ throttleRate: perSecond });
  await Promise.all(Array.from({ length: 100 }, () => accept()));
  const node = await join();
  const throttle = { perSecond, freeAt: 0 };
  for (const gapMs of [0, 0, 10, 25, 99, 143, 1, 600, 1000, 3000, 26]) {
    time.now += gapMs;
    const allowed = allowance(throttle, time.now);
    if (allowed > 0) throttle.freeAt = spend(throttle, time.now, allowed);
    expect(await claim(node, 50)).toHaveLength(allowed);
  }
});

test("listing backlogs finds each endpoint's earliest waiting delivery, and none that is leased", async () => {
  const { store, accept, join, claim, endpoint } = await withStore();
  const backlogs = () => store.queue.listBacklogs({ afterKey: 0, limit: 10, retentionMs: 1000 });
  expect(await backlogs()).toEqual([]);
  await Promise.all([accept({ deliverAt: T0 + 500 }), accept(), accept({ deliverAt: T0 + 900 })]);
  expect(await backlogs()).toEqual([
    { endpointKey: endpoint.key, ownerKey: endpoint.ownerKey, revision: 1, nextAt: T0, handlersAt: null },
  ]);
  await claim(await join(), 5);
  expect(await backlogs()).toMatchObject([{ nextAt: T0 + 500 }]);
});

test("two runs of one delivery that fail at once leave it failed", async () => {
  const { store, accept, join, claim, settle, state, endpoint } = await withStore();
  const [messageKey] = (await accept()).keys;
  await store.replays.resend({ messageKey, endpointKey: endpoint.key, now: T0, idempotency: null });
  await Promise.all(
    (await claim(await join(), 2)).map((run) => settle(run, { kind: "failed", reason: "rejected" }, 422)),
  );
  expect((await state(messageKey)).status).toBe("failed");
});

test("a leader lease has one holder until it lapses or is released", async () => {
  const { leaderLeases } = (await withStore()).store;
  const take = (holder: string, now: number) => leaderLeases.take({ name: "pruner", holder, now, forMs: 100 });
  const [a, b] = await Promise.all([take("a", 0), take("b", 0)]);
  const [first, second] = a ? ["a", "b"] : ["b", "a"];
  expect([a !== b, await take(first, 50), await take(second, 149), await take(second, 150)]).toEqual([
    true,
    true,
    false,
    true,
  ]);
  await leaderLeases.release("pruner", second);
  expect(await take(first, 151)).toBe(true);
});
