import { describe, expect, test } from "vitest";
import { MIB } from "../../src/domain/quantities.js";
import { rawJson } from "../../src/index.js";
import { drain } from "../../src/testing/index.js";
import { customer } from "../support/customer.js";
import { caller, TOKEN } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";
import { shareServer } from "../support/shared.js";
import { addSource } from "../support/sources.js";

const server = shareServer();

async function get(path: string, query: Record<string, string> = {}, token = TOKEN) {
  const { status, json } = await caller(server.url, token)("GET", `${path}?${new URLSearchParams(query)}`);
  expect(status, JSON.stringify(json)).toBe(200);
  return json;
}
const ids = async (...request: Parameters<typeof get>) => (await get(...request)).data.map(({ id }: any) => id);
const tokenWith = async (rights: object) => (await server.call("POST", "/token", { name: "t", ...rights })).json.token;
const linkTo = async (path: string, maker = TOKEN) => (await caller(server.url, maker)("POST", path, {})).json.token;

async function application() {
  const { id } = await server.hooks.apps.create({ name: "Acme" });
  const publish = async (event: object) => (await server.hooks.publish(id, { type: "a.b", ...event } as any)).id;
  return { id, list: `/app/${id}/msg`, publish };
}

describe("the search of messages", () => {
  test("takes q as plain text, however the payload spells it", async () => {
    const { list, publish } = await application();
    const json = (text: string) => publish({ payload: rawJson(text) });
    const escaped = await json(String.raw`{"name":"\u00c9mile \ud83d\ude00","say":"\"hi\"","path":"C:\\new\/x"}`);
    const plain = await json('{"name":"Émile","off":"50%","key":"a_c*"}');
    const other = await json('{"off":"500","key":"abcd"}');
    const tagged = await publish({
      data: { n: 1 },
      extra: { shop: "Zürich" },
      tags: ["Région 9"],
      eventId: "paid:77123",
    });
    const raw = await publish({ rawPayload: String.raw`D:\temp`, contentType: "text/plain" });
    for (const [q, expected] of Object.entries({
      ÉMILE: [plain, escaped],
      "emile 😀": [escaped],
      '"hi"': [escaped],
      '\\"hi\\"': [escaped],
      "c:\\new/x": [escaped],
      "d:\\temp": [raw],
      "50%": [plain],
      "a_c*": [plain],
      "' or 1=1": [],
      "\u0301": [],
      zurich: [tagged],
      "region 9": [tagged],
      "d:7712": [tagged],
      [other.slice(-12)]: [other],
    }))
      for (const path of [list, "/msg"]) expect([path, q, await ids(path, { q })]).toEqual([path, q, expected]);
  });

  test("over all owners, lists only the message that a whole id names, unless it is asked for text", async () => {
    const { publish } = await application();
    const named = await publish({ data: {}, eventId: "order:1" });
    const [longer, quoting] = [await publish({ data: {}, eventId: "order:12" }), await publish({ data: ["order:1"] })];
    expect(await ids("/msg", { q: "order:1" })).toEqual([named]);
    expect(await ids("/msg", { q: "order:1", match: "text" })).toEqual([quoting, longer, named]);
    expect(await ids("/msg", { q: "order:", match: "id" })).toEqual([]);
    const { iterator } = await get("/msg", { q: "order:", limit: "1" });
    const second = await get("/msg", { q: "order:", iterator });
    expect(second).toMatchObject({ data: [{ id: longer }, { id: named }], done: true });
    expect(await ids("/msg", { q: "order:", iterator: second.prevIterator })).toEqual([quoting]);
  });

  test("stops at its bound in bytes, says so, and goes on without missing anything", async () => {
    const { id, list, publish } = await application();
    const oldest = await publish({ data: "needle" });
    for (let count = 0; count < 10; count++) await publish({ data: " ".repeat(0.9 * MIB) });
    const newest = await publish({ data: "needle" });
    for (const path of [list, "/msg"]) {
      const first = await get(path, { q: "needle" });
      expect(first).toMatchObject({ data: [{ id: newest }], done: false, searchedTo: expect.any(String) });
      expect(await ids(path, { q: "needle", iterator: first.iterator })).toEqual([oldest]);
    }
    expect(await server.hooks.messages.list(id, { q: "needle" })).toMatchObject({ done: false });
    await server.hooks.apps.delete(id);
  });

  test("previews the start of a payload or the part that matches, and nothing of an erased one", async () => {
    const { id, list, publish } = await application();
    const message = await publish({
      payload: rawJson(`{\n  "pad": "${"ßé".repeat(5000)}",\n  "who": "M\\u00fcller"\n}`),
    });
    const preview = async (q = "") => (await get(list, { q, with_preview: "true" })).data[0].preview;
    expect(await preview()).toMatch(/^\{ "pad": "[ßé]{110}…$/);
    expect(await preview("muller")).toMatch(/^…[ßé]+", "who": "Müller" \}$/);
    expect((await get(list)).data[0]).not.toHaveProperty("preview");
    await server.call("DELETE", `/app/${id}/msg/${message}/content`);
    expect(await preview()).toBeNull();
    expect(await ids(list, { q: "muller" })).toEqual([]);
  });

  test("reads no payload for whoever may not see one, and never a transformation's parameters", async () => {
    const { id, list, publish } = await application();
    const message = await publish({
      data: "classified",
      tags: ["public"],
      transformationsParams: { key: "backstage" },
    });
    const access = `/auth/app-portal-access/${id}`;
    const [viewer, link] = [await tokenWith({ role: "viewer" }), await linkTo(access)];
    const blindLink = await linkTo(access, await tokenWith({ scopes: ["read", "portal"] }));
    for (const [path, token] of [
      [list, viewer],
      ["/msg", viewer],
      [list, blindLink],
    ]) {
      expect(await ids(path, { q: "classified" }, token)).toEqual([]);
      const { data } = await get(path, { q: "public", with_preview: "true" }, token);
      expect(data).toMatchObject([{ id: message }]);
      expect(JSON.stringify(data)).not.toContain("classified");
    }
    expect(await ids(list, { q: "classified" }, link)).toEqual([message]);
    expect(await ids(list, { q: "backstage" }, link)).toEqual([]);
  });

  test("finds nothing of another application's, or of a source's, by any way of asking", async () => {
    const [mine, theirs] = [await application(), await application()];
    const event = { data: "partitioned", eventId: "shared-id", tags: ["shared-tag"] };
    const [own, other] = [await mine.publish(event), await theirs.publish(event)];
    const source = await addSource(server.hooks, "github");
    await source.send({ id: "shared-id", payload: '{"word":"partitioned"}' });
    const limited = await tokenWith({ role: "developer", apps: [mine.id] });
    const link = await linkTo(`/auth/app-portal-access/${mine.id}`);
    expect(await ids("/msg", { q: "partitioned" })).toHaveLength(3);
    for (const [path, token] of [
      ["/msg", limited],
      [mine.list, limited],
      [mine.list, link],
    ]) {
      for (const q of ["partitioned", "shared-id", "shared-tag"]) expect(await ids(path, { q }, token)).toEqual([own]);
      expect(await ids(path, { q: other }, token)).toEqual([]);
    }
    expect(await ids("/msg", { q: "partitioned", direction: "in" }, limited)).toEqual([]);
    expect(await ids("/app", { q: "acme" }, limited)).toEqual([mine.id]);
    const refused = [theirs.list, `/source/${source.id}/msg`];
    for (const [token, paths] of [
      [limited, refused],
      [link, [...refused, "/msg", "/endpoint", "/app"]],
    ] as const)
      for (const path of paths)
        expect([403, 404]).toContain((await caller(server.url, token)("GET", `${path}?q=partitioned`)).status);
  });

  test("does not spell out an ingest token, or a provider's headers or query, to whoever may not know them", async () => {
    const source = await addSource(server.hooks, "generic-webhook" as any, { config: {} });
    const session = "cs_test_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6";
    const body = JSON.stringify({ hook: `/in/${source.ingestToken}`, session });
    const headers = { "content-type": "application/json", "x-note": "overhead" };
    await source.post({ url: `${source.url}?note=overhead`, headers, body } as any);
    const list = `/source/${source.id}/msg`;
    const start = source.ingestToken.slice(0, 12);
    expect(await ids(list, { q: start })).toHaveLength(1);
    const [reader, link] = [
      await tokenWith({ scopes: ["read", "payloads"] }),
      await linkTo(`/source/${source.id}/dashboard`),
    ];
    for (const [path, token] of [
      [list, reader],
      ["/msg", reader],
      [list, link],
    ]) {
      for (const q of [start, "overhead"]) expect(await ids(path, { q }, token)).toEqual([]);
      expect(await ids(path, { q: session }, token)).toHaveLength(1);
      expect((await get(path, { with_preview: "true" }, token)).data[0].preview).toBe('{"hook":"/in/…","session":"…"}');
    }
    // A preview is made from a payload's first 8,192 bytes, which end inside this token.
    await source.post({ headers, body: `["${"aB".repeat(4085)}","${source.ingestToken}"]` });
    expect((await get(list, { with_preview: "true" }, link)).data[0].preview).toBe('["…","');
  });
});

describe("a list of messages", () => {
  test("filters by the start of a type, with no other wildcard", async () => {
    const { id, list, publish } = await application();
    const [paid, , user] = [
      await publish({ type: "invoice.paid", data: {} }),
      await publish({ type: "invoices", data: {} }),
      await publish({ type: "user", data: {} }),
    ];
    expect(await ids(list, { event_types: "invoice.*,user" })).toEqual([user, paid]);
    expect(await ids(list, { event_types: "INVOICE.*,invoice_*,%*" })).toEqual([]);
    const eventTypes = [...Array.from({ length: 999 }, (_, index) => `${index}.*`), "invoice.*"];
    expect((await server.hooks.messages.list(id, { eventTypes })).data).toMatchObject([{ id: paid }]);
  });

  test("tells what awaits a retry from what has not been tried, and both are pending", async () => {
    const { hooks, clock } = server;
    const { app, publish } = await customer(hooks, { retrySchedule: ["1h"] }, () => 500);
    const [tried, later] = [await publish(), await publish({ deliverAt: new Date(clock.now() + 3_600_000) })];
    await drain(hooks);
    for (const path of [`/app/${app}/msg`, "/msg"]) expect(await ids(path, { state: "retrying" })).toEqual([tried]);
    expect((await get(`/app/${app}/msg`, { state: "pending" })).data).toMatchObject([
      { id: later, state: "pending", retrying: false },
      { id: tried, state: "pending", retrying: true },
    ]);
  });

  test("counts the endpoints that missed a message, until they have had it", async () => {
    const { hooks, call } = server;
    const { app, publish } = await customer(hooks);
    const { url } = await startReceiver(({ text }) => (text.includes("refuse") ? 422 : 204));
    await hooks.endpoints.create(app, { uid: "second", url, eventTypes: ["wanted"] });
    const change = (changes: object) => hooks.endpoints.update(app, "second", changes);
    const shown = async (id: string) => {
      await drain(hooks);
      const { state, missed } = await get(`/app/${app}/msg/${id}`);
      expect((await get("/msg", { q: id })).data).toMatchObject([{ state, missed }]);
      return `${state} ${missed}`;
    };
    const before = await publish({ type: "wanted" });
    expect(await shown(await publish({ type: "wanted", payload: "refuse" }))).toBe("failed 1");
    await change({ disabled: true });
    const [during, unwanted] = [await publish({ type: "wanted" }), await publish({ type: "other" })];
    expect(await shown(during)).toBe("delivered 1");
    await change({ disabled: false, paused: true });
    const cancelled = await publish({ type: "wanted" });
    await call("POST", `/app/${app}/msg/${cancelled}/endpoint/second/cancel`);
    for (const id of [during, cancelled]) expect(await shown(id)).toBe("delivered 1");
    for (const id of [before, unwanted]) expect(await shown(id)).toBe("delivered 0");
    await change({ paused: false });
    await call("POST", `/app/${app}/msg/${during}/endpoint/second/resend`);
    expect(await shown(during)).toBe("delivered 0");
  });

  test("counts a group's disabled endpoint too, and leaves a message that nobody took unhandled", async () => {
    await server.hooks.groups.upsert("shops");
    const source = await addSource(server.hooks, "stripe", { group: "shops" });
    await source.send();
    await server.hooks.groups.endpoints.create("shops", { url: "http://127.0.0.1:1", disabled: true });
    await source.send();
    for (const list of ["/group/shops/msg", `/source/${source.id}/msg`])
      expect((await get(list, { q: "evt_" })).data[0]).toMatchObject({ state: "unhandled", missed: 1 });
    expect((await source.messages()).map(({ missed }) => missed)).toEqual([0, 1]);
  });
});

describe("the search of owners and endpoints", () => {
  const create = async (name: string) => (await server.hooks.apps.create({ name })).id;

  // The search matches ids too, and a random id may hold any few letters. So a query is long, or has a space.
  test("folds case and accents", async () => {
    const names = {
      "Émile Müller": ["émile m", "MÜLLER", "EMILE mu\u0308l"],
      "Straße Łódź": ["STRASSE", "sse lodz"],
      ΟΔΟΣ: ["οδός", "οσ"],
      "Zoe Works": ["ZOË W"],
    };
    for (const [name, queries] of Object.entries(names)) {
      const id = await create(name);
      for (const q of queries) expect([q, await ids("/app", { q })]).toEqual([q, [id]]);
    }
  });

  test("puts an exact name first, and pages through the rest in both directions", async () => {
    const made = [];
    for (const name of ["Crêperie Nord", "The creperie bar", "CREPERIE", "Creperies", "crêperie"])
      made.push(await create(name));
    const pages = [await get("/app", { q: "crêperie", limit: "1" })];
    while (!pages.at(-1).done && pages.length < 9)
      pages.push(await get("/app", { q: "crêperie", limit: "1", iterator: pages.at(-1).iterator }));
    const expected = [made[2], made[4], made[0], made[1], made[3]];
    expect(pages.map(({ data }) => data[0].id)).toEqual(expected);
    expect(await ids("/app", { q: "crêperie", iterator: pages[4].prevIterator })).toEqual(expected.slice(0, 4));
  });

  test("finds an endpoint by id or URL, within a token's applications, and not by what is masked", async () => {
    const [mine, theirs] = [await create("Mine"), await create("Theirs")];
    const url = "http://127.0.0.1:1/findable?key=s3cretvalue";
    const add = async (app: string) => (await server.hooks.endpoints.create(app, { url })).id;
    const [own, other] = [await add(mine), await add(theirs)];
    expect(await ids("/endpoint", { q: "s3cret" })).toEqual([other, own]);
    expect(await get("/endpoint", { q: "FINDABLE", limit: "1" })).toMatchObject({ data: [{ id: other }], done: false });
    const viewer = await tokenWith({ role: "viewer", apps: [mine] });
    for (const q of [own, "/findable", url, url.replace("s3cretvalue", "wrong")])
      expect((await get("/endpoint", { q }, viewer)).data).toMatchObject([
        { id: own, url: "http://127.0.0.1:1/findable?key=********", owner: { id: mine, name: "Mine" } },
      ]);
    for (const q of [other, "s3cret", "key=s"]) expect(await ids("/endpoint", { q }, viewer)).toEqual([]);
    await server.hooks.apps.delete(theirs);
    expect(await ids("/endpoint", { q: other })).toEqual([]);
  });
});
