import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../src/domain/quantities.js";
import { count, sql } from "../support/database.js";
import { T0, withStore } from "../support/store.js";

// Each of these rules is easy to get right in one store and wrong in the other. The differential test shows only that
// the two agree, so these say what they must agree on.

const FAILED = { kind: "failed", reason: "exhausted" };

async function withQueue(changes = {}) {
  const context = await withStore(changes);
  const { accept, store, endpoint, time, database } = context;
  const place = async (placement: object): Promise<number> => {
    const placed = [{ endpointKey: endpoint.key, topic: null, line: null, rank: null, fed: false, ...placement }];
    return (await accept({}, {}, { waiting: [], placed })).keys[0];
  };
  const resend = (messageKey: number) =>
    store.replays.resend({ messageKey, endpointKey: endpoint.key, now: ++time.now, idempotency: null });
  const pending = () => sql(database, "SELECT run, lone_crashes FROM hookwright.pending ORDER BY message_id, run");
  return { ...context, place, resend, pending, node: await context.join() };
}

test("an endpoint of a kind that the store does not know is pushed", async () => {
  const { accept, claim, node, store } = await withQueue({ stored: { kind: "unknown" } });
  await accept();
  expect(await store.queue.listBacklogs({ afterKey: 0, limit: 1, retentionMs: DAY })).toMatchObject([{ nextAt: T0 }]);
  expect(await claim(node)).toHaveLength(1);
});

test("a pulled endpoint gives nothing, even to a handler", async () => {
  const { place, grant, node } = await withQueue({ stored: { kind: "poller" } });
  await place({ topic: "a" });
  expect((await grant(node, { revision: 1, handler: { pattern: "*", patterns: ["*"] } })).runs).toEqual([]);
});

test("a line does not wait for a handler that its node no longer has", async () => {
  const { place, grant, node, join, endpoint } = await withQueue({ stored: { kind: "handler" } });
  await grant(node, {}, `\n${endpoint.key} a\n`);
  await grant(node, {}, "");
  await place({ topic: "a", line: "k", rank: 1 });
  const messageKey = await place({ topic: "b", line: "k", rank: 2 });
  const want = { revision: 1, handler: { pattern: "b", patterns: ["a", "b"] } };
  expect((await grant(await join(), want, `\n${endpoint.key} b\n`)).runs).toMatchObject([{ messageKey }]);
});

test("what a node held when it left does not count against maxInFlight", async () => {
  const { accept, claim, node, join, store } = await withQueue({ maxInFlight: 1 });
  await Promise.all([accept(), accept()]);
  await claim(node);
  await store.nodes.leave(node);
  expect(await claim(await join())).toHaveLength(1);
});

test("a claim's limit counts the bytes of an envelope's extra members, not their characters", async () => {
  const { accept, claim, node } = await withQueue();
  for (let i = 0; i < 2; i++) await accept({ extra: `{"a":"${"€".repeat(100)}"}` });
  expect(await claim(node, 2, 200)).toHaveLength(1);
});

test("a whole line that has waited for the retention expires in one claim, and none of it is sent", async () => {
  const { place, claim, settle, node, time, database } = await withQueue({ onOrderFailure: "continue" });
  for (let i = 0; i < 4; i++) await place({ line: "k" });
  const [head] = await claim(node, 4);
  time.now += 29 * DAY;
  await claim(node, 4);
  time.now += DAY;
  await settle(head, { kind: "delivered" });
  expect(await claim(node, 4)).toEqual([]);
  expect(await count(database, "hookwright.deliveries WHERE reason = 'expired'")).toBe(3);
});

test("what waits behind a blocked line does not fail as held back by probing", async () => {
  const { place, grant, settle, node, time, database } = await withQueue();
  for (let i = 0; i < 4; i++) await place({ line: "k" });
  const probe = () => grant(node, { start: 4, heldBackBefore: time.now - MINUTE });
  const [head] = (await probe()).runs;
  await settle(head, { kind: "retry", dueAt: time.now + MINUTE }, 500);
  await probe();
  // The head is held back for its whole minute, while the rest stay parked behind it.
  await sql(database, `UPDATE hookwright.pending SET due_at = ${T0 + HOUR} WHERE parked_since IS NOT NULL`);
  time.now += 2 * MINUTE;
  for (let claims = 0; claims < 4; claims++) await probe();
  expect(await count(database, "hookwright.deliveries WHERE reason = 'held_back'")).toBe(1);
});

test("one claim ends all of a deleted endpoint's line", async () => {
  const { place, claim, grant, settle, node, store, endpoint } = await withQueue();
  await Promise.all(Array.from({ length: 15 }, () => place({ line: "k" })));
  await settle((await claim(node, 15))[0], { kind: "released" });
  await store.endpoints.remove(endpoint, T0);
  expect((await grant(node)).nextAt).toBeNull();
});

test("a probe judges which delivery is newest by when it became due, not by when its parking ends", async () => {
  const { place, accept, claim, grant, node, time, database } = await withQueue();
  const [head] = [await place({ line: "k" }), await place({ line: "k" })];
  await claim(node, 2);
  await sql(database, "DELETE FROM hookwright.pending WHERE message_id = ?", [head]);
  time.now += 1;
  const [messageKey] = (await accept()).keys;
  time.now += MINUTE;
  expect((await grant(node, { newestFirst: true })).runs).toMatchObject([{ messageKey }]);
});

test("a grant says when a throttle next allows a request, even if nothing is waiting", async () => {
  const { accept, claim, grant, node } = await withQueue({ throttleRate: 1 });
  await accept();
  await claim(node);
  expect((await grant(node)).notBefore).toBe(T0 + 900);
});

test("a run does not count as having crashed alone because a reclaim's limit parts it from the others", async () => {
  const { accept, claim, node, store, pending } = await withQueue();
  await Promise.all([accept(), accept()]);
  await claim(node, 2);
  await store.nodes.leave(node);
  await store.nodes.reclaim({ self: 0, now: T0, limit: 1 });
  expect(await pending()).toMatchObject([{ lone_crashes: 0 }, { lone_crashes: 0 }]);
});

test("a resend's success drops only the replays that were already waiting, also within one batch", async () => {
  const { accept, claim, settle, resend, node, pending } = await withQueue();
  const [messageKey] = (await accept()).keys;
  await settle((await claim(node))[0], FAILED, 500);
  for (let i = 0; i < 3; i++) await resend(messageKey);
  const [before, success, after] = await claim(node, 3);
  const retry = { kind: "retry", dueAt: T0 + HOUR };
  await Promise.all([settle(before, retry, 500), settle(success, { kind: "delivered" }), settle(after, retry, 500)]);
  expect(await pending()).toMatchObject([{ run: after.run }]);
});

test("a NUL in an attempt's error is stored as a replacement character", async () => {
  const { accept, claim, settle, node, database } = await withQueue();
  await accept();
  await settle((await claim(node))[0], FAILED, 0, { code: "tls", message: "a\0b" });
  expect(await sql(database, "SELECT error_message FROM hookwright.attempts")).toEqual([{ error_message: "a\ufffdb" }]);
});
