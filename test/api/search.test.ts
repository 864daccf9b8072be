import { Svix } from "svix";
import { beforeAll, expect, test } from "vitest";
import { firstIdAt } from "../../src/domain/ids.js";
import { HOUR } from "../../src/domain/quantities.js";
import { drain } from "../../src/testing/index.js";
import { customer } from "../support/customer.js";
import { sql } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { EVENT } from "../support/instance.js";
import { shareServer } from "../support/shared.js";
import { addSource } from "../support/sources.js";

const server = shareServer();
const get = async (path: string) => (await server.call("GET", path)).json;
const ids = async (path: string) => (await get(path)).data.map(({ id }: any) => id);

/** Follows a list to its end, and gives the ids on each page. */
async function pages(path: string, link = "iterator", start = "") {
  const all = [];
  for (let page = { done: false, [link]: start } as any; !page.done; all.push(page.data.map(({ id }: any) => id)))
    page = await get(`${path}&iterator=${page[link]}`);
  return all;
}

beforeAll(async () => void (await server.hooks.apps.create({ uid: "big", name: "Große 100% GmbH" })));

test("messages are listed and found over all owners", async () => {
  const { hooks, clock, call } = server;
  const { app, appId, publish } = await customer(hooks, {}, ({ text }) => +text);
  const source = await addSource(hooks, "stripe");
  const { event_id: eventId } = (await source.send()).json;
  const [{ id: received }] = await source.messages();
  const delivered = await publish({ payload: 200, eventId });
  clock.jump(HOUR);
  const between = new Date(clock.now()).toISOString();
  const failed = await publish({ payload: 422, type: "other" });
  const pending = await publish({ payload: 200, deliverAt: new Date(clock.now() + HOUR) });
  await drain(hooks);

  const { data, prevIterator } = await get(`/msg?q=${delivered}`);
  expect(data).toMatchObject([{ state: "delivered", owner: { kind: "app", id: appId, uid: app, name: "Acme" } }]);
  expect(data[0].payload).toEqual({});
  for (const [query, expected] of Object.entries({
    "": [pending, failed, delivered, received],
    "direction=in": [received],
    "direction=out&state=pending": [pending],
    "state=failed": [failed],
    "state=unhandled": [received],
    "event_types=other": [failed],
    [`after=${between}`]: [pending, failed],
    [`before=${between}`]: [delivered, received],
    [`q=${eventId}`]: [delivered, received],
    "q=msg_nothing": [],
  }))
    expect([query, (await pages(`/msg?limit=1&${query}`)).flat()]).toEqual([query, expected]);
  expect(await ids(`/msg?iterator=${prevIterator}`)).toEqual([pending, failed]);
  expect((await call("GET", `/msg?iterator=${failed}`)).status).toBe(422);
  expect(await ids(`/app/${app}/msg?state=failed`)).toEqual([failed]);
  expect((await get(`/app/${app}/msg/${pending}`)).state).toBe("pending");

  await hooks.apps.delete(app);
  expect(await ids("/msg")).toEqual([received]);
});

test("owners are found by a part of their id, uid or name", async () => {
  const { id } = await server.hooks.apps.get("big");
  const source = await addSource(server.hooks, "github", { name: "Repositories" });
  await server.hooks.apps.create({ name: "Small" });
  for (const q of ["BIG", "große", "%", id]) expect(await ids(`/app?q=${encodeURIComponent(q)}`)).toEqual([id]);
  expect(await ids("/source?q=repos")).toEqual([source.id]);
});

test("a long search ends early and misses nothing, except for Svix's SDKs, whose pages are full", async () => {
  const { hooks, clock, database, url } = server;
  await hooks.endpoints.create("big", { uid: "rare", url: "http://127.0.0.1:1", paused: true, eventTypes: ["rare"] });
  const publish = async () => (await hooks.publish("big", { ...EVENT, type: "rare" })).id;
  const oldest = await publish();
  const [{ owner_id, endpoint_id, id }] = await sql(
    database,
    "SELECT owner_id, endpoint_id, id FROM hookwright.messages JOIN hookwright.deliveries ON id = message_id WHERE type = 'rare'",
  );
  clock.jump(1000);
  const at = clock.now();
  // These rows and the newest message are exactly as many as one page may scan, so the last row is at that limit.
  const filler = "WITH RECURSIVE n(i) AS (SELECT 10001 UNION ALL SELECT i + 1 FROM n WHERE i < 19999)";
  const [msg, atmpt] = [firstIdAt("msg", at), firstIdAt("atmpt", at)];
  await sql(
    database,
    `${filler} INSERT INTO hookwright.messages (public_id, owner_id, sequence, type, created_at, format)
    SELECT '${msg}' || i, ${owner_id}, i, CASE i WHEN 10001 THEN 'rare' ELSE 'common' END, ${at}, 'json' FROM n ORDER BY i`,
  );
  await sql(
    database,
    `${filler.replace("10001", "10000").replace("19999", "20001")} INSERT INTO hookwright.attempts
      (public_id, message_id, endpoint_id, manual, started_at, duration_ms, payload_bytes, status_code, url)
    SELECT '${atmpt}' || i, ${id}, ${endpoint_id}, 0, ${at}, 1, 1, CASE i WHEN 10000 THEN 200 WHEN 10001 THEN 404 ELSE 500 END, '' FROM n`,
  );
  clock.jump(1000);
  const [edge, newest] = [`${msg}10001`, await publish()];

  for (const path of ["/msg?event_types=rare", "/app/big/msg?event_types=rare"]) {
    expect(await get(path)).toMatchObject({ done: false, searchedTo: new Date(at).toISOString() });
    expect(await pages(path)).toEqual([[newest, edge], [oldest]]);
    expect(await pages(path, "prevIterator", "-")).toEqual([[edge, oldest], [newest]]);
  }
  for (const path of ["/msg?match=text&", "/app/big/msg?"])
    expect(await pages(`${path}q=${oldest}`)).toEqual([[], [oldest]]);
  expect(await pages("/app/big/endpoint/rare/msg?limit=9")).toEqual([[newest], [oldest]]);
  expect(await pages("/app/big/attempt/endpoint/rare?status=0")).toEqual([[], [`${atmpt}10000`]]);
  expect(await pages("/app/big/attempt/endpoint/rare?status_code_class=400")).toEqual([[], [`${atmpt}10001`]]);
  // An index holds the pending messages, so this list scans nothing and fits on one page.
  expect(await pages("/app/big/msg?state=pending")).toEqual([[newest, oldest]]);

  const svix = new Svix(TOKEN, { serverUrl: url });
  expect(await svix.message.list("big", { eventTypes: ["rare"] })).toMatchObject({ done: true, data: { length: 3 } });
  expect((await svix.messageAttempt.listByEndpoint("big", "rare", { status: 0 })).data).toHaveLength(1);
  expect((await svix.messageAttempt.listAttemptedMessages("big", "rare")).data).toHaveLength(2);
});
