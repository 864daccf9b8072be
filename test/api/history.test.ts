import { expect, test, vi } from "vitest";
import { HOUR } from "../../src/domain/quantities.js";
import { RepeatCounter } from "../../src/receiving/ingest/repeat-counter.js";
import { drain } from "../../src/testing/index.js";
import { customer } from "../support/customer.js";
import { caller } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { share, shareServer } from "../support/shared.js";
import { addSource } from "../support/sources.js";

const server = shareServer();
/** Another process on the same database, which does not deliver. */
const other = share((atEnd) => openInstance({ database: server.database }, atEnd));

const JSON_TYPE = { "content-type": "application/json" };
const list = async (path: string, call = server.call) => (await call("GET", path)).json.data;
const viewer = async () => caller(server.url, (await server.hooks.tokens.create({ name: "v", role: "viewer" })).token);
const portal = async (app: string, input = {}) =>
  caller(server.url, (await server.hooks.portal.access(app, input)).token);

test("repeats counts what a provider sent again to any process, and nothing that was refused", async () => {
  const source = await addSource(server.hooks, "github");
  // An id this long is stored as a hash, so the message does not name its own key.
  const id = "a".repeat(300);
  const request = await source.sample({ id });
  await Promise.all([source.post(request), source.post(request), source.send({ id: "once" })]);
  const again = new Request(source.url, { method: "POST", headers: request.headers, body: request.body });
  expect((await other.hooks.receiver(source.id).fetch(again)).status).toBe(200);
  expect((await source.post({ ...request, body: "{}" })).status).toBe(401);
  const namesake = await addSource(server.hooks, "github");
  await namesake.send({ id });
  await drain(server.hooks);

  // The other process writes its count when its timer fires.
  const counts = async ({ id }: { id: string }) =>
    Object.fromEntries((await list(`/source/${id}/msg`)).map((each: any) => [each.eventId, each.repeats]));
  await expect.poll(() => counts(source)).toEqual({ [id]: 2, once: 0 });
  expect(await counts(namesake)).toEqual({ [id]: 0 });
});

test("a count that cannot be written costs the provider nothing, and is never written twice", async () => {
  const add = vi.fn().mockRejectedValue(new Error("The database is gone."));
  const warn = vi.fn();
  const counter = new RepeatCounter({ repeats: { add } }, { warn } as any);
  for (let count = 0; count < 1000; count++) counter.count(1, "evt_1");
  expect(add).not.toHaveBeenCalled();
  await counter.flush();
  await counter.flush();
  expect(add.mock.calls).toEqual([[[{ ownerKey: 1, dedupeKey: "evt_1", count: 1000 }]]]);
  expect(warn).toHaveBeenCalledOnce();
});

test("a delivery keeps the URL that it went to, masked as the endpoint's is, and through erasure", async () => {
  const { app, receiver, change, publish, arrived } = await customer(server.hooks, { retrySchedule: [] });
  const [first, moved] = [`${receiver.url}/first?key=old-token`, await startReceiver(() => 500)];
  await change({ url: first });
  const id = await publish();
  await arrived();
  await change({ url: moved.url });
  await server.hooks.deliveries.resend(app, id, "main");
  await arrived();

  const paths = [`/app/${app}/msg/${id}/endpoint`, `/app/${app}/endpoint/main/msg`];
  const masked = `${receiver.url}/first?key=********`;
  const [reader, looker] = [await viewer(), await portal(app, { capabilities: ["ViewBase"] })];
  for (const path of paths) {
    expect(await list(path)).toMatchObject([{ statusText: "success", attempt: { url: first, transformed: false } }]);
    for (const call of [reader, looker]) expect(await list(path, call)).toMatchObject([{ attempt: { url: masked } }]);
  }
  await server.hooks.messages.expungeContent(app, id);
  expect(await list(`/app/${app}/attempt/msg/${id}`)).toMatchObject([{ url: moved.url }, { url: first }]);
});

test("an attempt says whether it was transformed or downgraded, whatever the endpoint does now", async () => {
  const { hooks } = server;
  const downgrade = "function downgrade(data) { return { old: data.new }; }";
  const versions = [
    { version: "2025-01", schema: {} },
    { version: "2026-01", schema: {}, downgrade },
  ];
  await hooks.eventTypes.create({ name: "shaped", versions });
  const { app, receiver, change, arrived } = await customer(hooks, { apiVersion: "2025-01" });
  const { id } = await hooks.publish(app, { type: "shaped", apiVersion: "2026-01", data: { new: 1 } });
  const code = 'function handler(webhook) { webhook.url += "/from-script"; return webhook; }';
  await arrived();
  await change({ apiVersion: "2026-01" });
  for (const enabled of [true, false]) {
    await hooks.endpoints.patchTransformation(app, "main", { code, enabled });
    if (enabled) await hooks.deliveries.resend(app, id, "main");
    await arrived();
  }

  const attempts = await list(`/app/${app}/attempt/msg/${id}`);
  expect(attempts).toMatchObject([
    { transformed: true, downgradedTo: null },
    { transformed: false, downgradedTo: "2025-01" },
  ]);
  const read = async ({ id: attempt }: any) => (await hooks.attempts.get(app, id, attempt)).request?.method;
  expect(await Promise.all(attempts.map(read))).toEqual([null, "POST"]);
  // A script may have put a part of the payload into the URL.
  expect(await list(`/app/${app}/endpoint/main/msg`, await viewer())).toMatchObject([
    { attempt: { url: `${new URL(receiver.url).origin}/********`, transformed: true } },
  ]);
});

test("a deleted endpoint's history is read by its owner alone, and nothing more is sent to it", async () => {
  const { app, endpointId, publish, arrived } = await customer(server.hooks);
  const stranger = await customer(server.hooks);
  const [id, theirs] = [await publish(), await stranger.publish()];
  await arrived();
  await server.hooks.endpoints.delete(app, "main");

  const paths = (owner: string, message: string) => [
    `/app/${owner}/endpoint/${endpointId}/msg`,
    `/app/${owner}/attempt/endpoint/${endpointId}`,
    `/app/${owner}/attempt/msg/${message}?endpoint_id=${endpointId}`,
  ];
  const [own, strangers] = [await portal(app), await portal(stranger.app)];
  for (const path of [...paths(app, id), `/app/${app}/msg/${id}/endpoint`]) {
    expect(await list(path, own)).toMatchObject([{ statusText: "success", endpointDeleted: true }]);
    expect((await strangers("GET", path)).status).toBe(404);
  }
  for (const path of paths(stranger.app, theirs)) expect((await server.call("GET", path)).status).toBe(404);
  expect((await own("POST", `/app/${app}/msg/${id}/endpoint/${endpointId}/resend`, {})).status).toBe(404);
});

test("at a group's deleted endpoint, a source reads only its own history", async () => {
  const { sources, groups } = server.hooks;
  const add = (group: string | null) => addSource(server.hooks, "github", { group });
  const [one, another, outsider] = [await add("shops"), await add("shops"), await add(null)];
  const { id } = await groups.endpoints.create("shops", { url: (await startReceiver()).url });
  await Promise.all([one.send({ id: "mine" }), another.send({ id: "theirs" })]);
  await drain(server.hooks);
  await groups.endpoints.delete("shops", id);
  const mine = { data: [{ endpointDeleted: true, message: { eventId: "mine" } }] };
  expect(await sources.attempts.listByEndpoint(one.id, id)).toMatchObject(mine);
  expect(await sources.deliveries.listByEndpoint(one.id, id)).toMatchObject(mine);
  await expect(sources.attempts.listByEndpoint(outsider.id, id)).rejects.toMatchObject({ code: "not_found" });
});

test.each([
  ["json", '{"total": ', /is not valid JSON/],
  ["body", Uint8Array.of(0x7b, 0xff), /could not be read/],
  ["schema", "{}", /broke its source's schema/],
])("an invalid event's cause is %s, before and after erasure", async (cause, body, detail) => {
  const { sources } = server.hooks;
  const source = await addSource(server.hooks, "generic-webhook", { schema: { required: ["total"] } });
  const endpoint = await sources.endpoints.create(source.id, { kind: "poller" });
  await source.post({ body, headers: JSON_TYPE });
  const [{ id, invalidCause }] = await source.messages();
  expect(invalidCause).toBe(cause);
  await sources.messages.expungeContent(source.id, id);
  const [erased] = await list(`/source/${source.id}/msg`);
  expect(erased.invalidCause).toBe(cause);
  expect(erased.invalidReason).not.toContain("total");
  expect((await sources.deliveries.explain(source.id, id, endpoint.id)).detail).toMatch(detail);
});

test("an old secret that another process ends signs no more", async () => {
  const { app, receiver, publish } = await customer(server.hooks);
  await server.hooks.endpoints.rotateSecret(app, "main");
  await publish();
  await receiver.received(1);
  await other.hooks.endpoints.expirePreviousSecrets(app, "main");
  await publish();
  const arrivals = await receiver.received(2);
  expect(arrivals.map(({ headers }) => headers["webhook-signature"].split(" ").length)).toEqual([2, 1]);
});

test("every owner's endpoint says until when its old secrets work, and can end them", async () => {
  const { call, hooks, clock } = server;
  const { app, receiver } = await customer(hooks);
  const source = await addSource(hooks, "github", { group: "secrets" });
  for (const owner of [`/app/${app}`, `/source/${source.id}`, "/group/secrets", "/operational-webhook"]) {
    const { id } = (await call("POST", `${owner}/endpoint`, { url: receiver.url })).json;
    const path = `${owner}/endpoint/${id}/secret`;
    expect((await call("GET", path)).json.previous).toEqual([]);
    for (const gracePeriodSeconds of [7200, 60]) await call("POST", `${path}/rotate`, { gracePeriodSeconds });
    clock.jump(HOUR);
    const { key, previous } = (await call("GET", path)).json;
    expect(previous).toEqual([{ expiresAt: expect.any(String) }]);
    expect((Date.parse(previous[0].expiresAt) - clock.now()) / HOUR).toBeCloseTo(1, 1);
    expect((await call("GET", `${path}/previous`)).json).toEqual({ previous });

    for (let times = 0; times < 2; times++) expect((await call("DELETE", `${path}/previous`)).status).toBe(204);
    expect((await call("GET", path)).json).toEqual({ key, previous: [] });
    const { data } = await hooks.audit.list({ action: "endpoint.secret.expire" });
    expect(data.filter(({ target }) => target.id === id)).toHaveLength(1);
  }
});
