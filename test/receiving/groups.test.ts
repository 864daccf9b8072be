import { expect, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { count } from "../support/database.js";
import { caller, startApi } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { share } from "../support/shared.js";
import { newPlatform, openStill } from "../support/shops.js";

const shared = share((atEnd) => openStill(atEnd));
const since = new Date(0);
const idsOf = ({ data }: { data: any[] }) => data.map((each) => (each.message ?? each).eventId).sort();

async function twoShops(work?: (event: any) => unknown) {
  const platform = newPlatform(shared.hooks);
  for (const shop of ["a", "b"]) await platform.connect(shop);
  platform.handle("*", {}, work);
  await platform.runs();
  return { ...platform, hooks: shared.hooks };
}

test("a running worker handles a source that another process adds later, and tells the handler which it is", async () => {
  const worker = await openInstance();
  const { hooks } = await openInstance({ database: worker.database });
  const { connect, send, handle, ran } = newPlatform(hooks);
  handle("orders/*", {}, undefined, worker.hooks);
  await worker.hooks.start();
  expect((await worker.hooks.health()).ok).toBe(true);
  const { id, uid } = await connect("late");
  await send("late", "e");
  await expect
    .poll(() => ran)
    .toMatchObject([{ id: "e", account: "late.myshopify.com", source: { id, uid, metadata: { tenant: "late" } } }]);
});

test("shops that use the same ids share no deduplication, order or staleness, nor do the accounts of one source", async () => {
  const { send, ran, hooks } = await twoShops();
  await send("a", "same", { order: 1, version: 9 });
  await drain(hooks);
  await send("b", "same", { order: 1, version: 2, account: "a.myshopify.com" });
  await send("a", "other account", { order: 1, version: 2, account: "c.myshopify.com" });
  await send("a", "older", { order: 1, version: 2 });
  await drain(hooks);
  expect(ran.map(({ source, id, stale }) => `${source.metadata.tenant} ${id} ${stale}`).sort()).toEqual([
    "a older true",
    "a other account false",
    "a same false",
    "b same false",
  ]);
});

test("a group's new pattern gets the last day's events of all its sources, and no other source's", async () => {
  const { connect, send, handle, runs } = newPlatform(shared.hooks);
  for (const shop of ["a", "b"]) await connect(shop);
  await connect("outside", { group: null });
  for (const shop of ["a", "b", "outside"]) await send(shop, shop);
  handle("*");
  handle("*", { name: "audit" });
  expect((await runs()).sort()).toEqual(["a", "a", "b", "b"]);
});

test("history and replay cover the whole group, or one source of it", async () => {
  let broken = true;
  const { hooks, group, uidOf, send, runs, message } = await twoShops(
    () => broken && Promise.reject(new Error("boom")),
  );
  const { groups, sources } = hooks;
  for (const id of ["a1", "a2", "b1"]) await send(id[0], id);
  await runs();

  const failed = await groups.messages.list(group, { state: "failed" });
  expect(failed.data.map(({ eventId, source }) => [eventId, source?.uid]).sort()).toEqual([
    ["a1", uidOf("a")],
    ["a2", uidOf("a")],
    ["b1", uidOf("b")],
  ]);
  expect(idsOf(await groups.attempts.listByEndpoint(group, "handlers"))).toEqual(["a1", "a2", "b1"]);
  expect(await groups.deliveries.stats(group, "handlers", { since })).toMatchObject({ failed: 3 });
  expect((await groups.series.get(group)).totals).toMatchObject({ accepted: 3, failed: 3, gaveUp: 3 });
  expect(idsOf(await sources.messages.list(uidOf("b"), { state: "failed" }))).toEqual(["b1"]);
  for (const status of [undefined, "failed"] as const)
    expect(idsOf(await sources.deliveries.listByEndpoint(uidOf("b"), "handlers", { status }))).toEqual(["b1"]);
  expect(idsOf(await sources.attempts.listByEndpoint(uidOf("b"), "handlers"))).toEqual(["b1"]);
  expect(await sources.deliveries.stats(uidOf("b"), "handlers", { since })).toMatchObject({ failed: 1 });
  await expect(sources.deliveries.resend(uidOf("b"), (await message("a", "a1")).id, "handlers")).rejects.toMatchObject({
    code: "not_found",
  });

  broken = false;
  const task = await sources.deliveries.recover(uidOf("b"), "handlers", { since });
  expect(await runs()).toEqual(["b1"]);
  expect((await hooks.tasks.list({ group })).data[0]).toMatchObject({
    id: task.id,
    sourceId: (await sources.get(uidOf("b"))).id,
  });
  await groups.deliveries.recover(group, "handlers", { since });
  expect((await runs()).sort()).toEqual(["a1", "a2"]);
});

test("a paused source's events wait, at its own endpoints too, and the others go on", async () => {
  const { hooks, group, uidOf, send, runs, message } = await twoShops();
  const own = await startReceiver();
  await hooks.sources.endpoints.create(uidOf("a"), { url: own.url });
  await hooks.sources.update(uidOf("a"), { paused: true });
  for (const version of [2, 1]) await send("a", `a${version}`, { order: 1, version });
  await send("a", "a3");
  await send("b", "b1");
  expect([await runs(), own.arrivals.length, (await message("a", "a1")).state]).toEqual([["b1"], 0, "pending"]);
  shared.clock.advance("2h");
  expect(await runs()).toEqual([]);
  await hooks.sources.update(uidOf("a"), { paused: false });
  expect([(await runs()).filter((id) => id !== "a3"), own.arrivals.length]).toEqual([["a1", "a2"], 3]);

  await hooks.groups.endpoints.update(group, "handlers", { paused: true });
  await send("b", "b2");
  expect(await runs()).toEqual([]);
  await hooks.groups.endpoints.update(group, "handlers", { paused: false });
  expect(await runs()).toEqual(["b2"]);
});

test("a source that joins a group can replay its earlier events there, and one that leaves keeps its history", async () => {
  const { hooks, group, uidOf, connect, send, runs, delivery } = await twoShops();
  await connect("c", { group: null });
  await send("c", "before");
  await connect("c");
  expect([await runs(), (await hooks.sources.deliveries.explain(uidOf("c"), "before", "handlers")).cause]).toEqual([
    [],
    "outside_group",
  ]);
  await hooks.sources.deliveries.replayMissing(uidOf("c"), "handlers", { since });
  expect([await runs(), idsOf(await hooks.groups.messages.list(group))]).toEqual([["before"], ["before"]]);

  await connect("c", { group: null });
  await send("c", "after");
  const { endpoint } = await delivery("c", "before");
  expect([
    await runs(),
    idsOf(await hooks.sources.attempts.listByMessage(uidOf("c"), "before", { endpoint: endpoint.id })),
  ]).toEqual([[], ["before"]]);
  expect((await hooks.sources.list({ group })).data.map(({ uid }) => uid)).toEqual([uidOf("a"), uidOf("b")]);
});

test("a replay into a source's new group leaves what failed in the old one there, to be recovered", async () => {
  const { hooks } = shared;
  const [old, next] = [newPlatform(hooks), newPlatform(hooks)];
  let mended = false;
  await old.connect("a");
  old.handle("*", {}, ({ id }) => mended || id === "done" || Promise.reject(new Error("down")));
  next.handle("*");
  await old.runs();
  for (const id of ["done", "failed"]) await old.send("a", id);
  await old.runs();
  await old.connect("a", { group: next.group });
  await hooks.sources.deliveries.replayMissing(old.uidOf("a"), "handlers", { since });
  expect(await next.runs()).toEqual(["done"]);
  const resent = hooks.sources.deliveries.resend(old.uidOf("a"), "failed", "handlers");
  await expect(resent).rejects.toMatchObject({ code: "conflict" });

  mended = true;
  await hooks.groups.deliveries.recover(old.group, "handlers", { since });
  expect(await old.runs()).toEqual(["failed"]);
});

test("a deleted source's waiting events never run, and nothing of it stays in the group", async () => {
  const { hooks, group, uidOf, send, runs } = await twoShops();
  await send("a", "handled", { order: 424242 });
  await runs();
  for (const shop of ["a", "b"]) await send(shop, shop);
  await hooks.sources.delete(uidOf("a"));
  expect(idsOf(await hooks.groups.messages.list(group))).toEqual(["b"]);
  expect(await runs()).toEqual(["b"]);
  await expect
    .poll(() => runs().then(() => count(shared.database, "hookwright.resources WHERE line_key LIKE '%424242'")))
    .toBe(0);
});

test("a group is deleted only when it has no source, and its messages stay their sources'", async () => {
  const { hooks } = shared;
  const { group, uidOf, connect, send, runs, delivery } = newPlatform(hooks);
  await connect("a");
  await hooks.groups.endpoints.create(group, { url: "http://127.0.0.1:1", paused: true });
  await send("a", "e");
  await expect(hooks.groups.delete(group)).rejects.toMatchObject({ code: "conflict" });
  await hooks.sources.update(uidOf("a"), { group: null });
  await hooks.groups.delete(group);
  await runs();
  expect(await delivery("a", "e")).toMatchObject({ status: "cancelled", reason: "endpoint_deleted" });
  // The name is free again, and the process's cached group must not be used for it.
  await connect("a");
  const receiver = await startReceiver();
  await hooks.groups.endpoints.create(group, { url: receiver.url });
  await send("a", "f");
  await runs();
  expect(receiver.arrivals).toHaveLength(1);
});

test("an ordered endpoint of a group is blocked only for the source whose event has failed", async () => {
  const { hooks, group, send, runs } = await twoShops(({ id }) => id === "a1" && Promise.reject(new Error("boom")));
  await hooks.groups.endpoints.update(group, "handlers", { ordered: true });
  for (const id of ["a1", "a2", "b1", "b2"]) await send(id[0], id);
  expect((await runs()).sort()).toEqual(["a1", "b1", "b2"]);
  expect((await hooks.groups.deliveries.listBlocked(group, "handlers")).data).toMatchObject([
    { orderingKey: null, waiting: 1 },
  ]);
});

test("alerts name the group, and an event about one message names its source", async () => {
  const { hooks, clock, database } = await openStill();
  const { group, connect, send, handle, runs } = newPlatform(hooks);
  const told: any[] = [];
  hooks.operations.handle("*", (event) => told.push(event));
  const source = await connect("a");
  handle("orders/*", { retrySchedule: [] }, () => Promise.reject(new Error("boom")));
  const gone = await openInstance({ database, clock });
  handle("products/*", {}, undefined, gone.hooks);
  await Promise.all([runs(), runs(gone.hooks)]);
  await send("a", "fails");
  await send("a", "waits", { topic: "products/update" });
  await runs();
  clock.advance("20m");
  const dataOf = (type: string) => runs().then(() => told.find((event) => event.type === type)?.data);
  await expect
    .poll(() => dataOf("ingest.message.attempt.exhausted"))
    .toMatchObject({ sourceId: source.id, msgEventId: "fails" });
  await expect.poll(() => dataOf("alert.delivery.failed")).toMatchObject({ items: [{ groupUid: group }] });
  await expect
    .poll(() => dataOf("alert.handler.missing"))
    .toMatchObject({ items: [{ groupUid: group, pattern: "products/*" }] });
  expect((await hooks.overview.get()).attention).toContainEqual(
    expect.objectContaining({ kind: "handler_missing", owner: expect.objectContaining({ kind: "group", uid: group }) }),
  );
  expect(await hooks.groups.endpoints.retirePattern(group, "handlers", "products/*")).toEqual({ unhandled: 1 });
});

test("over REST, a group's forwarder is told each event's source, and a source's portal sees only its own", async () => {
  const { hooks, call, url } = await startApi({ retrySchedule: [] });
  const { group, uidOf, connect, send } = newPlatform(hooks);
  const receiver = await startReceiver(
    ({ response, headers }) => void response.writeHead(500).end(headers["x-team-key"]),
  );
  expect((await call("PUT", `/group/${group}`)).status).toBe(201);
  const endpoint = {
    uid: "sync",
    url: receiver.url,
    headers: { "x-team-key": "the-group's-own-secret" },
    description: "For b, with its own-secret deal",
    perSource: 2,
  };
  expect((await call("POST", `/group/${group}/endpoint`, endpoint)).json).toMatchObject({
    perSource: 2,
    debounce: null,
  });
  expect((await call("POST", `/group/${group}/endpoint`, { kind: "poller" })).text).toContain(
    "cannot be poller in a group",
  );
  const [a] = [await connect("a"), await connect("b")];
  await send("a", "mine");
  await send("b", "theirs");
  await expect.poll(async () => (await call("GET", `/group/${group}/attempt/endpoint/sync`)).json.data).toHaveLength(2);
  expect(receiver.arrivals.find(({ headers }) => headers["hookwright-event-id"] === "mine")?.headers).toMatchObject({
    "hookwright-source-id": a.id,
    "hookwright-source-uid": a.uid,
    "hookwright-account": "a.myshopify.com",
  });

  const portal = caller(url, (await hooks.portal.accessSource(a.id)).token);
  const theirs = (await hooks.sources.messages.get(uidOf("b"), "theirs")).id;
  const lists = [
    "msg?state=failed",
    "endpoint/sync/msg?status=2",
    "endpoint/sync/msg",
    "attempt/endpoint/sync",
    "attempt/msg/mine",
    "msg/mine/endpoint",
  ];
  for (const list of lists) {
    const { json, text } = await portal("GET", `/source/${a.id}/${list}`);
    expect([list, json.data.length, text.includes(theirs), text.includes("own-secret")]).toEqual([
      list,
      1,
      false,
      false,
    ]);
  }
  const closed = [
    `/group/${group}/msg`,
    "/group",
    `/source/${a.id}/endpoint/sync`,
    `/source/${a.id}/endpoint/sync/series`,
    `/source/${a.id}/msg/${theirs}`,
    `/background-task?group=${group}`,
  ];
  for (const path of closed) expect([403, 404], path).toContain((await portal("GET", path)).status);
});

test("what only a source's events can have is refused elsewhere, and bad values name their field", async () => {
  const { hooks } = shared;
  const { handle, connect } = newPlatform(hooks);
  await hooks.apps.create({ uid: "acme", name: "Acme" });
  await expect(hooks.endpoints.create("acme", { url: "http://127.0.0.1:1", perSource: 1 })).rejects.toThrow(
    /^perSource: is only for/,
  );
  expect(() => hooks.operations.handle("*", () => {}, { perSource: 1 } as object)).toThrow(/^perSource:/);
  await expect(connect("a", { group: "my shops" })).rejects.toThrow(/^group:/);
  expect(() => hooks.handle({ source: "a" } as never, "*", () => {})).toThrow(/group/);
  expect(() => handle("*", { debounce: { wait: "5s", max: "1s" } })).toThrow(/^debounce.max:/);
  expect(() => handle("*", { debounce: { wait: "5s", key: "id" } })).toThrow(/^debounce.key: must be a JSON Pointer/);
  expect(() => handle("*", { throttle: { limit: 5, period: "soon" } })).toThrow(/^throttle.period:/);
  handle("*");
  expect(() => handle("*")).toThrow(/^The group ".*" already has a handler for "\*"/);
});
