import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { LEASE_MS } from "../../src/delivery/lease.js";
import { createIds } from "../../src/domain/ids.js";
import { pageRequest } from "../../src/domain/paging.js";
import { DAY } from "../../src/domain/quantities.js";
import { revise } from "../../src/messages/endpoints/draft.js";
import { toMessage } from "../../src/sending/event.js";
import { openStore } from "../../src/store/open.js";
import { openForWriting } from "../../src/store/sqlite/connection.js";
import { claimOn } from "../../src/store/sqlite/hot/claim.js";
import { surveyOn } from "../../src/store/sqlite/hot/survey.js";
import { pack, unpack } from "../../src/store/sqlite/packing.js";
import { tempDatabase } from "../support/folder.js";
import { connect } from "../support/sqlite.js";

const newId = createIds();
const PAGE = pageRequest({}, "ascending", null);
const T0 = Date.parse("2026-01-01T00:00:00Z");

/** A store with one endpoint, and a time that only the test moves. Nothing is sent. */
async function setUp(changes = {}) {
  const database = tempDatabase();
  const { store } = await openStore(database, null);
  onTestFinished(() => store.close());
  const time = { now: T0 };
  const fields = { uid: "acme", name: "Acme", metadata: {}, throttleRate: null };
  const ownerKey = (
    await store.owners.create({ id: newId("app", T0), fields, now: T0, ifExists: "conflict", once: null })
  ).owner.key;
  const draft = revise(
    undefined,
    { url: "https://hooks.example", ...changes },
    { policy: { allowNetwork: [], allowHttp: false }, signatureScheme: "standard" },
  );
  const endpoint = await store.endpoints.create({
    ownerKey,
    id: newId("ep", T0),
    fields: { ...draft.fields, sealed: "" },
    now: T0,
    once: null,
  });
  const ownerVersion = (await store.owners.get("acme")).version;

  const accept = (overrides = {}, acceptance = {}): Promise<any> => {
    const message = { ...toMessage({ type: "a", payload: {} }, newId("msg", time.now), time.now, 1000), ...overrides };
    const messages = [{ message, waiting: [endpoint.key], leased: [] }];
    return store.messages.accept({ ownerKey, ownerVersion, node: null, once: null, messages, ...acceptance });
  };
  const join = () => store.nodes.join(time.now + LEASE_MS);
  async function claim(node: number, start = 1, maxBytes = 1e9, maxDeliveryBytes = Infinity) {
    const want = {
      endpointKey: endpoint.key,
      revision: 0,
      start,
      prefetch: 0,
      maxBytes,
      maxDeliveryBytes,
      newestFirst: false,
      heldBackBefore: null,
    };
    const grants = await store.queue.claim({
      node,
      now: time.now,
      retentionMs: 30 * DAY,
      disableAfterMs: DAY,
      maxBytes: 1e9,
      wants: [want],
    });
    return grants[0]?.runs ?? [];
  }
  function settle({ message: _, ...run }: any, next: any, statusCode = 200) {
    const attempt = {
      id: newId("atmpt", time.now),
      url: "",
      startedAt: time.now,
      durationMs: 1,
      payloadBytes: 2,
      statusCode,
      response: null,
      error: null,
    };
    return store.queue.settle({ ...run, now: time.now, revision: 1, disableAfterMs: DAY, attempts: [attempt], next });
  }
  /** Lets every lease run out, and has a new node take over. */
  async function takeOver() {
    time.now += LEASE_MS + 1;
    const self = await join();
    await store.nodes.reclaim({ self, now: time.now, limit: 100 });
    return self;
  }
  return {
    ...{ store, database, time, endpoint, accept, join, claim, settle, takeOver },
    state: async (messageKey: number) => (await store.deliveries.byMessage(messageKey, PAGE)).data[0],
    log: async (messageKey: number) =>
      (await store.attempts.list({ messageKey }, PAGE, false)).data.map((each) => each.error?.code ?? each.statusCode),
  };
}

describe("leases", () => {
  test("a delivery is leased to one node, for as long as that node renews", async () => {
    const { store, time, accept, join, claim } = await setUp();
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
    const { store, time, accept, join, claim, settle, takeOver, log, state } = await setUp();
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
    const { accept, join, claim, takeOver, log, state } = await setUp({ guarantee });
    const { firstKey } = await accept();
    for (let node = await join(), rounds = 0; rounds < 10 && (await claim(node)).length > 0; rounds++)
      node = await takeOver();
    expect(await log(firstKey)).toEqual(Array(count).fill("interrupted"));
    expect(await state(firstKey)).toMatchObject({ status: "failed", reason: "interrupted" });
  });

  test("a claim stops at its limit in bytes", async () => {
    const { accept, join, claim } = await setUp();
    for (let i = 0; i < 5; i++) await accept({ body: Buffer.alloc(1000) });
    expect(await claim(await join(), 5, 1500, 999)).toEqual([]);
    expect(await claim(await join(), 5, 1500)).toHaveLength(2);
  });
});

describe("a resend beside a scheduled attempt", () => {
  async function bothInFlight() {
    const context = await setUp();
    const { firstKey: messageKey } = await context.accept();
    await context.store.replays.resend({ messageKey, endpointKey: context.endpoint.key, now: T0, once: null });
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
  /** A frame of the write-ahead log ends a commit if it gives the database's size. */
  function commitsIn(database: string) {
    const log = readFileSync(`${database}-wal`);
    let commits = 0;
    for (let at = 32; at < log.length; at += 24 + log.readUInt32BE(8)) if (log.readUInt32BE(at + 4) !== 0) commits++;
    return commits;
  }

  test("calls that arrive together share one commit, and are numbered in order", async () => {
    const { accept, database } = await setUp();
    await new Promise(setImmediate);
    const before = commitsIn(database);
    const results = await Promise.all(Array.from({ length: 200 }, () => accept()));
    expect(commitsIn(database) - before).toBe(1);
    expect(results.map(({ firstSequence }) => firstSequence)).toEqual(Array.from({ length: 200 }, (_, i) => i + 1));
  });

  test("a refused call and a broken one each fail alone", async () => {
    const { accept, database } = await setUp();
    const calls = [
      accept({ eventId: "e" }),
      accept({ eventId: "e" }),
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
    expect(connect(database).prepare("SELECT count(*) FROM hookwright_pending").pluck().get()).toBe(2);
  });

  test("commits are synchronous, in a write-ahead log", () => {
    const db = openForWriting(tempDatabase());
    expect([db.pragma("journal_mode", { simple: true }), db.pragma("synchronous", { simple: true })]).toEqual([
      "wal",
      2,
    ]);
    db.close();
  });

  test("every field of the packed calls crosses to the writer", () => {
    const message = {
      id: "i",
      type: "t",
      format: "raw",
      contentType: "c",
      body: Uint8Array.of(1),
      extra: "x",
      eventId: "e",
      channels: ["a"],
      tags: ["b"],
    };
    const times = { createdAt: 1, occurredAt: 2, deliverAt: 3, payloadExpiresAt: 4, sequence: 0 };
    const routed = { message: { ...message, ...times }, waiting: [5, 6], leased: [7] };
    const attempt = {
      id: "a",
      url: "u",
      startedAt: 1,
      durationMs: 2,
      payloadBytes: 3,
      statusCode: 4,
      response: Uint8Array.of(2),
      error: { code: "dns" },
    };
    const outcome = {
      messageKey: 1,
      endpointKey: 2,
      run: 3,
      node: 4,
      now: 5,
      revision: 6,
      disableAfterMs: 7,
      attempts: [attempt, attempt],
    };
    const calls: any = [
      [
        "messages",
        "accept",
        [
          {
            ownerKey: 1,
            ownerVersion: 2,
            node: 3,
            once: { key: "k", fingerprint: "f", now: 4 },
            messages: [routed, routed],
          },
        ],
      ],
      ["queue", "settle", [{ ...outcome, next: { kind: "retry", dueAt: 8 } }]],
      ["nodes", "join", [1]],
      ["queue", "settle", [{ ...outcome, next: { kind: "delivered" } }]],
    ];
    expect(unpack(structuredClone(pack(calls)))).toEqual(calls);
  });
});

test("claiming and surveying seek by index, so their cost does not grow with the backlog", () => {
  const db = openForWriting(tempDatabase());
  const statements: string[] = [];
  const recording: any = { prepare: (text: string) => statements.push(text) && db.prepare(text) };
  claimOn(recording);
  surveyOn(recording);
  expect(statements.length).toBeGreaterThan(10);
  for (const text of statements) {
    const nulls = Array(text.split("?").length - 1).fill(null);
    const plan = db
      .prepare(`EXPLAIN QUERY PLAN ${text}`)
      .all(...nulls)
      .map((row: any) => row.detail)
      .join("\n");
    expect(plan, text).not.toMatch(/SCAN (?!hop|\(subquery)/);
    // A probe sorts its few candidates. Nothing else sorts.
    if (!text.includes("ORDER BY retriesMade")) expect(plan, text).not.toMatch(/TEMP B-TREE/);
  }
  db.close();
});
