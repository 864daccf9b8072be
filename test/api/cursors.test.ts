import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { writeIterator } from "../../src/history/polling/iterator.js";
import { fewer, isInvalid, mutated } from "../support/mutation.js";
import { addPoller } from "../support/pollers.js";
import { shareServer } from "../support/shared.js";
import { addSource } from "../support/sources.js";

const server = shareServer();
const owners: Record<string, Record<string, string>> = {};

beforeAll(async () => {
  const { hooks } = server;
  const { app, poller, publish } = await addPoller(hooks);
  await hooks.eventTypes.create({ name: "a", versions: [{ version: "2026-01", schema: {} }] } as never);
  const source = await addSource(hooks, "standard", { group: "all" });
  const feed = await hooks.sources.endpoints.create(source.id, { kind: "poller" });
  const shares = await hooks.groups.endpoints.create("all", { url: "http://127.0.0.1:1", paused: true });
  await source.send();
  const shared = { event_type_name: "a", version: "2026-01", consumer_id: "c" };
  const of = (owner: string, id: string, message: string) => ({
    ...shared,
    ...{ app_id: owner, source_id: owner, group_id: owner, endpoint_id: id, poller_id: id, msg_id: message },
  });
  owners.api = of(app, poller.id, await publish());
  owners.ingest = of(source.id, feed.id, (await source.messages())[0].id);
  owners.group = of("all", shares.id, owners.ingest.msg_id);
});

test("no iterator makes any list fail", async () => {
  const { paths } = (await server.call("GET", "/openapi.json")).json;
  // The lists under an operational endpoint are skipped, because they run the same code as an application's.
  const lists = Object.keys(paths).filter(
    (path) =>
      !/operational-webhook.*\{/.test(path) &&
      paths[path].get?.parameters?.some(({ name }: { name: string }) => name === "iterator"),
  );
  let prefixes = ["app_", "src_", "grp_", "ep_", "msg_", "atmpt_", "qtask_", "tok_", "rej_", "rec_", "k", ""];
  const numbers = ["999999999999999", "-999999999999999.999999999999999", "--999999999999999", "9".repeat(30), "0.1"];
  for (const path of lists) {
    const values = owners[path.includes("/group") ? "group" : path.split("/")[1]];
    const url = path.replace(/^.*?\/v1/, "").replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "none");
    const statusFor = async (iterator: string) =>
      (await server.call("GET", `${url}?${new URLSearchParams({ iterator })}`)).status;
    // The id prefix that this list takes is tried first for the next, since neighbouring lists often share it.
    let prefix = "";
    for (prefix of prefixes) if ((await statusFor(`${prefix}00`)) === 200) break;
    if (prefix) prefixes = [prefix, ...prefixes.filter((other) => other !== prefix)];
    const odd = fc.sample(mutated(`${prefix}1`, `-${prefix}1`), fewer(300));
    for (const iterator of [`${prefix}\0`, `-${prefix}😀'%\\`, ...(prefix ? [] : numbers), ...odd])
      expect([200, 422], `${url} ${JSON.stringify(iterator)}`).toContain(await statusFor(iterator));
  }
  expect(lists.length).toBeGreaterThan(25);
});

test("half a surrogate pair, which no URL can carry, is refused by the library", async () => {
  const { hooks } = server;
  const { app_id: app, endpoint_id: endpoint } = owners.api;
  for (const list of [
    () => hooks.apps.list({ iterator: "app_\ud800" }),
    () => hooks.eventTypes.list({ iterator: "\udc00" }),
    () => hooks.messages.list(app, { iterator: "msg_\ud800" }),
    () => hooks.pollers.poll(app, endpoint, { iterator: "\ud800" }),
  ])
    await expect(list()).rejects.toMatchObject({ code: "invalid_input" });
  for (const ref of ["\ud800", "msg_\0"])
    await expect(hooks.messages.get(app, ref)).rejects.toMatchObject({ code: "not_found" });
});

test("a poller's iterator that is made up, with a right check, gives a page or is refused", async () => {
  const { app_id: app, poller_id: poller } = owners.api;
  const count = fc.constantFrom(0, 0, 1, 2 ** 31, Number.MAX_SAFE_INTEGER);
  const place = fc.tuple(count, count);
  const span = fc.record({
    from: place,
    to: place,
    cutoff: fc.option(fc.record({ time: count, through: place })),
    eventType: fc.option(mutated("a")),
    channel: fc.constantFrom(null, "c"),
  });
  await fc.assert(
    fc.asyncProperty(span, async (each) => {
      const polling = server.hooks.pollers.consumerPoll(app, poller, "c", { iterator: writeIterator(poller, each) });
      await polling.catch((error) => isInvalid(error) || Promise.reject(error));
    }),
    fewer(8),
  );
});

test("the list of blocked keys takes the iterator of the longest key, and no other list's", async () => {
  const { app_id: app, endpoint_id: endpoint } = owners.api;
  const list = (iterator: string) => server.hooks.deliveries.listBlocked(app, endpoint, { iterator });
  expect((await list(`-k${Buffer.from("😀".repeat(256)).toString("hex")}`)).data).toEqual([]);
  await expect(list("msg_1")).rejects.toMatchObject({ code: "invalid_input" });
});
