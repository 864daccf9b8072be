import { generateKeyPairSync } from "node:crypto";
import * as v1 from "svix";
import * as v2 from "svix-v2";
import { expect, onTestFinished, test } from "vitest";
import { verify } from "../../src/signatures/index.js";
import { importSvix } from "../../src/svix-import/import-svix.js";
import type { ImportReport } from "../../src/svix-import/report.js";
import { hostedUrl } from "../../src/svix-import/svix-client.js";
import { makeCertificate } from "../support/certificate.js";
import { count, tablesHolding } from "../support/database.js";
import { EVENT } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE, sharedInstance } from "../support/shared.js";
import { newSecret, SVIX_TOKEN, startSvix } from "../support/svix-api.js";

const shared = sharedInstance();

async function setUp() {
  const [svix, receiver] = await Promise.all([startSvix(), startReceiver()]);
  onTestFinished(svix.close);
  const waits: number[] = [];
  const access = { url: svix.url, token: SVIX_TOKEN, wait: async (ms: number) => void waits.push(ms) };
  const app = svix.addApp();
  return {
    hooks: shared.hooks,
    ...{ svix, receiver, waits, app },
    add: (fields = {}, to = app) => svix.addEndpoint(to, { url: receiver.url, ...fields }),
    get: ({ id }: any) => shared.hooks.endpoints.get(app.id, id),
    run: (options = {}, target = {}) =>
      importSvix({ ...shared.hooks.importTarget, ...target }, { ...access, ...options }),
  };
}

/** Returns the report's findings about an endpoint, or about an application itself. */
const about = (report: ImportReport, { id }: any) =>
  report.findings.filter(({ app, endpoint }) => (endpoint ?? app) === id).map(({ level, code }) => `${level} ${code}`);

test.runIf(ON_SQLITE)("both SDKs take the fake for Svix, and read a token's region as we do", async () => {
  const { svix, app, add } = await setUp();
  const endpoint = add({ headers: { Authorization: "a", "x-a": "b" }, transformation: { enabled: true, code: "c" } });
  svix.addEventType({ name: "old", archived: true, schemas: { 1: {} } });
  for (const sdk of [v1, v2] as any[]) {
    const client = new sdk.Svix(SVIX_TOKEN, { serverUrl: svix.url });
    expect((await client.application.list()).data).toMatchObject([{ id: app.id, createdAt: new Date(app.createdAt) }]);
    expect(await client.endpoint.list(app.id)).toMatchObject({ data: [{ url: endpoint.url }], done: true });
    expect(await client.endpoint.getSecret(app.id, endpoint.id)).toEqual({ key: endpoint.key });
    const headers = await client.endpoint.getHeaders(app.id, endpoint.id);
    expect(headers).toEqual({ headers: { "x-a": "b" }, sensitive: ["Authorization"] });
    const transformation = await (client.endpoint.transformation?.get(app.id, endpoint.id) ??
      client.endpoint.transformationGet(app.id, endpoint.id));
    expect(transformation).toMatchObject(endpoint.transformation);
    const types = await client.eventType.list({ includeArchived: true, withContent: true });
    expect(types.data).toMatchObject([{ name: "old", schemas: { 1: {} } }]);
    for (const token of ["us", "eu", "in", "ca", "au"].map((region) => `sk_a.${region}`))
      expect(hostedUrl(token)).toBe(new sdk.Svix(token).requestCtx.baseUrl);
  }
  expect(hostedUrl("header.claims.signature")).toBeUndefined();
});

test("an import is in the audit log, and one that brings nothing new is not", async () => {
  const { hooks, app, add, run } = await setUp();
  const endpoint = add();
  await run();
  await run();
  endpoint.description = "Changed at Svix";
  await run();
  expect((await hooks.audit.list({ app: app.id })).data).toMatchObject([
    { action: "endpoint.update", changes: { description: { new: "Changed at Svix" } } },
    { action: "endpoint.create", target: { id: endpoint.id } },
    { action: "application.create" },
  ]);
});

test("everything arrives with its id and time, and the customer's old secret verifies our delivery", async () => {
  const { hooks, svix, receiver, app, add, get, run } = await setUp();
  Object.assign(app, { uid: "whole", rateLimit: 500, metadata: { plan: "pro" } });
  const fields = { uid: "main", description: "Main", channels: ["eu"], metadata: { a: "b" }, version: 3 };
  const main = add({
    ...fields,
    filterTypes: ["invoice.paid"],
    rateLimit: 90,
    headers: { "X-Team": "red-team", "X-No": "" },
  });
  const others = [add({ disabled: true }), add({ eventTypes: ["other"], throttleRate: 7 })];
  const schemas = { 1: { type: "object" } };
  const eventType = { name: "whole.a", description: "A", archived: true, deprecated: true, schemas, groupName: "g" };
  svix.addEventType({ ...eventType, featureFlag: "beta" });
  for (const name of ["whole.b", "whole.c"]) svix.addEventType({ name });

  const before = await count(shared.database, "hookwright.imports");
  const dry = await run({ dryRun: true });
  await expect(hooks.apps.get(app.id)).rejects.toMatchObject({ code: "not_found" });
  expect(await count(shared.database, "hookwright.imports")).toBe(before);
  const report = await run();
  expect(report).toEqual({ ...dry, dryRun: false });
  expect(report).toMatchObject({ status: "complete", eventTypes: { created: 3 }, endpoints: { created: 3 } });

  const createdAt = new Date(app.createdAt);
  expect(await hooks.apps.get("whole")).toMatchObject({
    id: app.id,
    throttleRate: 500,
    metadata: app.metadata,
    createdAt,
  });
  expect(await hooks.eventTypes.get("whole.a")).toMatchObject({ ...eventType, featureFlags: ["beta"], createdAt });
  expect(await get(main)).toMatchObject({
    ...{ ...fields, createdAt, eventTypes: ["invoice.paid"], throttleRate: 90 },
    ...{ signatureScheme: "svix", clientErrors: "retry", paused: false },
  });
  expect(await Promise.all(others.map(get))).toMatchObject([
    { disabled: true },
    { eventTypes: ["other"], throttleRate: 7 },
  ]);

  await hooks.publish("whole", { ...EVENT, channels: ["eu"] });
  const [{ text, headers }] = await receiver.received(1);
  const svixOnly = Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("svix-")));
  expect(new v1.Webhook(main.key).verify(text, svixOnly)).toEqual(EVENT.payload);
  expect(headers).toMatchObject({ "x-team": "red-team", "x-no": "", accept: "*/*" });
  for (const secret of [main.key, "red-team"]) expect(await tablesHolding(shared.database, secret)).toEqual([]);
  expect(await run()).toMatchObject({
    eventTypes: { unchanged: 3 },
    applications: { unchanged: 1 },
    endpoints: { unchanged: 3 },
  });
});

test("Svix's ids and ours page together in the order of their making", async () => {
  const { hooks, svix, receiver, app, add, run } = await setUp();
  const at = (ms: number) => new Date(shared.clock.now() + ms).toISOString();
  const older = [add(), add({ createdAt: at(-2000) })];
  await run();
  const ours = await hooks.endpoints.create(app.id, { url: receiver.url });
  const ourApp = await hooks.apps.create({ name: "Ours" });
  const [newer, newerApp] = [add({ createdAt: at(5000) }), svix.addApp({ createdAt: at(5000) })];
  expect(about(await run(), ours)).toEqual([]);

  const first = await hooks.endpoints.list(app.id, { limit: 2 });
  const second = await hooks.endpoints.list(app.id, { limit: 2, iterator: first.iterator });
  const ids = (rows: any[]) => rows.map(({ id }) => id);
  expect(ids([...first.data, ...second.data])).toEqual(ids([newer, ours, older[1], older[0]]));
  expect((await hooks.endpoints.list(app.id, { iterator: second.prevIterator })).data).toEqual(first.data);
  expect(ids((await hooks.apps.list()).data.slice(-2))).toEqual(ids([ourApp, newerApp]));
});

test("a second run takes what Svix has changed, and leaves what the operator has", async () => {
  const { hooks, svix, receiver, app, add, get, run } = await setUp();
  const changed = add({ channels: ["a"], headers: { "X-Gone": "1", "X-Changed": "1", "X-Mine": "1" } });
  const [both, goneHere, goneThere] = ["both", "here", "there"].map((uid) => add({ uid, filterTypes: ["a", "b"] }));
  const eventType = svix.addEventType({ name: "again.a", description: "One" });
  const goneApp = svix.addApp();
  await run();

  const oldKey = changed.key;
  await hooks.endpoints.update(app.id, changed.id, { description: "Mine", clientErrors: "fail" });
  await hooks.endpoints.patchHeaders(app.id, changed.id, { "x-mine": "mine", "X-Added": "mine" });
  await hooks.endpoints.update(app.id, both.id, { description: "Mine", disabled: true });
  await hooks.endpoints.delete(app.id, goneHere.id);
  await hooks.apps.update(app.id, { throttleRate: 900 });
  await hooks.eventTypes.update("again.a", { groupName: "mine" });
  Object.assign(changed, { url: `${receiver.url}/new`, channels: null, key: newSecret() });
  changed.headers = { "X-Changed": "2", "X-Mine": "1" };
  Object.assign(both, { description: "Theirs", filterTypes: ["b", "a"] });
  Object.assign(app, { name: "Renamed", endpoints: [changed, both, goneHere] });
  Object.assign(eventType, { description: "", archived: true });
  svix.apps.pop();

  const report = await run();
  expect(report.endpoints).toEqual({ created: 0, updated: 2, unchanged: 1, skipped: 1, failed: 0 });
  expect([changed, both, goneHere, goneThere, goneApp].map((row) => about(report, row))).toEqual([
    [],
    ["note changed_on_both_sides"],
    ["note deleted_here"],
    ["action deleted_at_svix"],
    ["note deleted_at_svix"],
  ]);
  expect(await get(changed)).toMatchObject({
    url: changed.url,
    channels: null,
    description: "Mine",
    clientErrors: "fail",
  });
  const { headers } = await hooks.endpoints.getHeaders(app.id, changed.id);
  expect(headers).toEqual({ "X-Changed": "2", "x-mine": "mine", "X-Added": "mine" });
  expect(await get(both)).toMatchObject({ description: "Mine", disabled: true });
  expect(await get(goneThere)).toMatchObject({ paused: true });
  await expect(get(goneHere)).rejects.toMatchObject({ code: "not_found" });
  expect(await hooks.apps.get(app.id)).toMatchObject({ name: "Renamed", throttleRate: 900 });
  expect(await hooks.eventTypes.get("again.a")).toMatchObject({ description: "", archived: true, groupName: "mine" });
  await hooks.publish(app.id, EVENT);
  const [arrival] = await receiver.received(1);
  for (const key of [oldKey, changed.key])
    expect(() => new v2.Webhook(key).verify(arrival.text, arrival.headers)).not.toThrow();
});

test("an endpoint waits for what Svix withholds, and what the operator supplies stays", async () => {
  const { hooks, receiver, app, add, get, run } = await setUp();
  const { d, x } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
  const [seed, half] = [d!, x!].map((text) => Buffer.from(text, "base64url"));
  const signed = add({ key: `whpk_${half.toString("base64")}`, headers: { Authorization: "Bearer theirs" } });
  const quiet = { filterTypes: ["other"] };
  const rekeyed = add({ ...quiet, key: signed.key });
  const reserved = add({ ...quiet, headers: { Host: "x" } });
  const scripted = add({ ...quiet, transformation: { enabled: true, code: "function handler(w) {" } });
  const transformation = { enabled: true, code: "function handler(w) { return w; }", variables: { a: "b" } };
  const sound = add({ ...quiet, transformation });
  const all = [signed, rekeyed, reserved, scripted];

  const first = await run();
  expect(first.status).toBe("needs_action");
  expect(all.map((row) => about(first, row))).toEqual([
    ["action sensitive_header", "action private_key"],
    ["action private_key"],
    ["action refused_header"],
    ["action transformation"],
  ]);
  for (const row of all) expect((await get(row)).paused).toBe(true);
  expect([about(first, sound), await hooks.endpoints.getTransformation(app.id, sound.id)]).toMatchObject([
    [],
    transformation,
  ]);
  await hooks.publish(app.id, EVENT);

  await hooks.endpoints.patchHeaders(app.id, signed.id, { authorization: "Bearer supplied" });
  await hooks.endpoints.update(app.id, signed.id, { secret: `whsk_${Buffer.concat([seed, half]).toString("base64")}` });
  expect(about(await run(), signed)).toEqual(["action still_paused"]);
  for (const row of all) await hooks.endpoints.update(app.id, row.id, { paused: false });
  rekeyed.key = newSecret();
  signed.description = "Changed";
  const last = await run();
  expect([last.status, about(last, signed), about(last, reserved)]).toEqual(["complete", [], ["note refused_header"]]);
  for (const row of all) expect((await get(row)).paused).toBe(false);
  expect(await hooks.endpoints.getSecret(app.id, signed.id)).toBe(signed.key);
  expect(await hooks.endpoints.getSecret(app.id, rekeyed.id)).toBe(rekeyed.key);
  expect((await hooks.endpoints.getHeaders(app.id, signed.id)).sensitive).toEqual(["authorization"]);

  const [{ body, headers }] = await receiver.received(1);
  expect(headers).toMatchObject({ authorization: "Bearer supplied", "svix-signature": expect.stringMatching(/^v1a,/) });
  await verify({ scheme: "svix", secret: signed.key, body, headers });

  reserved.headers["X-Api-Key"] = "new";
  await hooks.endpoints.rotateSecret(app.id, signed.id);
  expect(about(await run(), reserved)).toContain("action sensitive_header");
  expect([(await get(reserved)).paused, (await get(signed)).paused]).toEqual([true, false]);
});

test("an event type whose name we refuse does not stop the import", async () => {
  const { hooks, svix, app, run } = await setUp();
  for (const name of ["order paid", "order.sent", "注文"]) svix.addEventType({ name });
  const report = await run();
  expect(report).toMatchObject({ status: "needs_action", eventTypes: { created: 1, failed: 2 } });
  expect(report.findings.filter(({ eventType }) => eventType)).toMatchObject([
    { code: "invalid", eventType: "order paid" },
    { code: "invalid", eventType: "注文" },
  ]);
  await hooks.apps.get(app.id);

  svix.addEventType({ name: "\u001b[2J" });
  expect(JSON.stringify(await run())).not.toContain("[2J");
});

test("of a header in two spellings, every run takes the same one, and says so", async () => {
  const { hooks, app, add, run } = await setUp();
  const endpoint = add({ headers: { "x-team": "b", "X-Team": "a", "X-Same": "c", "x-same": "c" } });
  expect(about(await run(), endpoint)).toEqual(["note repeated_header"]);
  endpoint.headers = Object.fromEntries(Object.entries(endpoint.headers).reverse());
  expect(await run()).toMatchObject({ endpoints: { unchanged: 1 } });
  expect((await hooks.endpoints.getHeaders(app.id, endpoint.id)).headers).toEqual({ "x-same": "c", "x-team": "b" });
});

test("a transformation stays when Svix no longer shows it, and goes when Svix has none", async () => {
  const { hooks, svix, app, add, run } = await setUp();
  const transformation = { enabled: true, code: "function handler(w) { return w; }" };
  const endpoint = add({ transformation });
  await run();
  svix.inject({ status: 403 }, 1, ({ path }) => path.endsWith("/transformation"));
  await run();
  expect(await hooks.endpoints.getTransformation(app.id, endpoint.id)).toMatchObject(transformation);
  endpoint.transformation = { enabled: false };
  await run();
  expect(await hooks.endpoints.getTransformation(app.id, endpoint.id)).toMatchObject({ enabled: false, code: null });
});

test("an endpoint that uses OAuth or mutual TLS waits until it has them here", async () => {
  const { hooks, receiver, app, add, get, run } = await setUp();
  const all = [
    add({ oauth: true, mtls: false }),
    add({ mtls: true, url: `https://127.0.0.1:${receiver.port}` }),
    add({ oauth: false, mtls: false }),
    add(),
  ];
  const first = await run();
  expect(all.map((row) => about(first, row))).toEqual([["action oauth"], ["action mtls"], [], []]);
  expect((await Promise.all(all.map(get))).map(({ paused }) => paused)).toEqual([true, true, false, false]);

  const client = { clientId: "a", clientSecret: "b", tokenUrl: receiver.url };
  const grant = { grantType: "clientCredentials", authMethod: "clientSecretPost" } as const;
  await hooks.endpoints.setOauth(app.id, all[0].id, { ...client, ...grant });
  const { key, cert } = makeCertificate("client.test", "ec");
  await hooks.endpoints.setMtls(app.id, all[1].id, { identity: `${key}${cert}` });
  for (const { id } of all) await hooks.endpoints.update(app.id, id, { paused: false });
  for (const row of all) row.description = "Changed";
  const last = await run();
  expect([last.endpoints.updated, all.flatMap((row) => about(last, row))]).toEqual([4, []]);
  expect((await Promise.all(all.map(get))).map(({ paused }) => paused)).toEqual([false, false, false, false]);
  expect(await hooks.endpoints.getOauth(app.id, all[0].id)).toMatchObject({ clientId: "a" });
});

test.runIf(ON_SQLITE).each([401, 403])("a %i about OAuth and mutual TLS is only a note", async (status) => {
  const { svix, add, run } = await setUp();
  add({ oauth: true, mtls: true });
  svix.inject({ status }, Infinity, ({ path }) => path.endsWith("-config"));
  const report = await run();
  expect(report).toMatchObject({ status: "complete", endpoints: { created: 1 } });
  const unchecked = report.findings.filter(({ code }) => code === "not_checked").map(({ problem }) => problem);
  expect(unchecked).toEqual([expect.stringContaining("OAuth"), expect.stringContaining("mutual TLS")]);
});

test("what we refuse is reported, the rest carries on, and the remedy works", async () => {
  const { hooks, svix, receiver, app, add, run } = await setUp();
  const squatter = await hooks.apps.create({ uid: "taken", name: "Ours" });
  const blocked = svix.addApp({ uid: "taken" });
  const [orphan, fine, tooMany] = [add({}, blocked), add(), add({ channels: [..."abcdefghijk"] })];
  svix.addDestination(app, { type: "fifoEndpoint" });
  const [dry, report] = [await run({ dryRun: true }), await run()];
  expect(report).toEqual({ ...dry, dryRun: false });
  expect([blocked, orphan, fine, tooMany, app].map((row) => about(report, row))).toEqual([
    ["action uid_taken"],
    ["action application_missing"],
    [],
    ["action invalid"],
    ["note not_imported"],
  ]);

  await hooks.apps.delete(squatter.id);
  await hooks.endpoints.create(app.id, { uid: "mine", url: receiver.url });
  Object.assign(tooMany, { channels: null, uid: "mine" });
  const again = await run();
  expect(again).toMatchObject({ applications: { created: 1 }, endpoints: { created: 1, failed: 1 } });
  expect(about(again, tooMany)).toEqual(["action uid_taken"]);
});

test.runIf(ON_SQLITE)("the address guard judges names too, before the first delivery", async () => {
  const { receiver, add, run } = await setUp();
  const named = (name: string) => add({ url: `https://${name}.test:${receiver.port}` });
  const rows = [add(), named("inside"), named("unknown")];
  const resolver = async (name: string) => (name === "inside.test" ? ["127.0.0.1"] : Promise.reject(new Error("none")));
  const report = await run({}, { resolver, policy: { allowNetwork: [], allowHttp: false } });
  expect(rows.flatMap((row) => about(report, row))).toEqual([
    "action address_refused",
    "action address_refused",
    "note unresolved_host",
  ]);
});

test("two imports at once make each resource once", async () => {
  const { add, run } = await setUp();
  for (let n = 0; n < 4; n++) add({ uid: n % 2 ? `n${n}` : null });
  const [a, b] = await Promise.all([run(), run()]);
  expect([a.status, b.status, a.endpoints.created + b.endpoints.created]).toEqual(["complete", "complete", 4]);
});

test.runIf(ON_SQLITE)("429s, 5xx and hang-ups are retried, and what stays unreadable is an error", async () => {
  const { svix, waits, add, get, run } = await setUp();
  const [broken] = Array.from({ length: 20 }, () => add());
  svix.inject({ status: 429, headers: { "retry-after": "7" } });
  svix.inject("hang up", 2, ({ path }) => path.endsWith("/headers"));
  svix.inject({ status: 503 }, 8, ({ path }) => path.endsWith(`${broken.id}/transformation`));
  svix.inject({ status: 403 }, 1, ({ path }) => path.startsWith("/ingest"));
  const report = await run();
  expect(report).toMatchObject({ status: "incomplete", stopped: null, endpoints: { created: 19, failed: 1 } });
  expect(about(report, broken)).toEqual(["error unreadable"]);
  expect(report.findings.map(({ code }) => code)).toContain("not_checked");
  await expect(get(broken)).rejects.toMatchObject({ code: "not_found" });
  expect(waits[0]).toBe(7000);
  expect(await run()).toMatchObject({ status: "complete", endpoints: { created: 1, unchanged: 19 } });

  // A list that breaks off must not make its endpoints look deleted.
  svix.inject({ status: 200, body: { data: [], iterator: null, done: false } }, 1, ({ path }) =>
    path.endsWith("/endpoint"),
  );
  expect(await run()).toMatchObject({ status: "incomplete", endpoints: { updated: 0 } });
  svix.inject({ status: 500 }, Infinity, ({ path }) => path.endsWith("/secret"));
  expect((await run()).stopped).toMatch(/with 500/);
  expect((await run({ token: "wrong" })).stopped).toMatch(/refused the token/);
});

test.runIf(ON_SQLITE)("at most eight requests are in flight", async () => {
  const { svix, add, run } = await setUp();
  for (const app of [svix.addApp(), svix.addApp(), svix.addApp()]) for (let n = 0; n < 6; n++) add({}, app);
  svix.inject({ status: 429 }, Infinity, ({ path }) => path.endsWith("/secret"));
  // No retry wait ever ends here, so the requests made so far are exactly those that count as in flight.
  const held: (() => void)[] = [];
  let stuck = true;
  const running = run({ dryRun: true, wait: async () => stuck && new Promise<void>((go) => held.push(go)) });
  await expect.poll(() => held.length).toBeGreaterThanOrEqual(8);
  await fetch(svix.url).then((response) => response.text());
  expect(held.length).toBe(8);
  stuck = false;
  for (const go of held) go();
  expect((await running).stopped).toMatch(/with 429/);
});
