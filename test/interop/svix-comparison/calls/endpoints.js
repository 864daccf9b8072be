import { missingId, moment, numbered, page, prepare, secretOf, UNICODE, verifies } from "../fixtures.js";
import { ACCEPTED, AS_GIVEN, LIMITS } from "../rows.js";

const LIST = "/app/acme/endpoint";
const MAIN = `${LIST}/main`;

export async function endpoints(api, { url: origin }) {
  await prepare(api);
  const url = `${origin}/hooks`;
  const whole = {
    ...{ url, uid: "main", description: UNICODE, metadata: { team: UNICODE }, throttleRate: 5, version: 2 },
    ...{ disabled: true, eventTypes: ["user.created", "invoice.paid"], channels: ["eu", "us"] },
  };
  const { id } = await api.post(LIST, whole);
  await api.get(MAIN);
  await api.post(LIST, whole);
  await api.post(LIST, { url, uid: "second" });
  await api.post("/app/nobody/endpoint", { url });
  await api.get("/app/nobody/endpoint");
  await api.post("/app", { name: "Other", uid: "other" });
  await api.get(`/app/other/endpoint/${id}`);
  await api.post("/app/other/endpoint", { url, uid: "main" });
  for (const changes of [
    {},
    { url: `${url}/2`, description: "", disabled: false, version: 3 },
    { filterTypes: ["invoice.paid"] },
    { eventTypes: null, channels: null },
    { metadata: { other: "1" } },
    { metadata: null },
    { rateLimit: 9 },
    { rateLimit: null },
    { uid: "second" },
    { uid: null },
    { uid: "main" },
    { url: null },
  ])
    await api.patch(`${LIST}/${id}`, changes);
  for (const changes of [{ disabled: null }, { description: null }]) await api.listed(ACCEPTED).patch(MAIN, changes);
  await api.put(MAIN, whole);
  await api.put(MAIN, { url, uid: "main" });
  await api.put(MAIN, { uid: "main" });
  const keepsUid = api.listed("A PUT to an endpoint's uid, with no `uid` in it", "uid");
  await keepsUid.put(MAIN, { url });
  await api.put(`${LIST}/${id}`, { url });
  await api.put(`${LIST}/third`, { url, uid: "third" });
  await keepsUid.put(`${LIST}/fourth`, { url });
  await api.put(`${LIST}/fifth`, { url, uid: "second" });
  await api.listed("A PUT to an id that does not exist").put(`${LIST}/${missingId("ep")}`, { url });
  await api.delete(`${LIST}/second`);
  for (const part of ["", "/secret", "/headers", "/stats", "/msg"]) await api.get(`${LIST}/second${part}`);
  await api.delete(`${LIST}/second`);
  await api.post(LIST, { url, uid: "second" });
}

export async function endpointValues(api, { url }) {
  await prepare(api);
  await api.post("/event-type", { name: "old", description: "", archived: true });
  for (const fields of [
    { url: undefined },
    { url: "" },
    { url: "hooks" },
    { url: url.replace("http", "ftp") },
    { url: ` ${url}/spaces ` },
    { url: `${url.replace("//", "//user:password@")}/` },
    { url: `${url}/${"p".repeat(8000)}` },
    { description: "two\nlines" },
    { uid: "ep_1" },
    { uid: "app_1" },
    { uid: null, eventTypes: null, channels: null, secret: null, metadata: null, throttleRate: null, version: null },
    { version: 0 },
    { version: 65_535 },
    { throttleRate: 0 },
    { eventTypes: [] },
    { filterTypes: ["invoice.paid"] },
    { channels: [] },
    { channels: ["a b"] },
    { channels: ["c".repeat(256)] },
    { channels: numbered(10, "c") },
    { channels: numbered(11, "c") },
    ...[23, 24, 75, 76].map((bytes) => ({ secret: secretOf(bytes) })),
    { secret: "whsec_not base64" },
    { secret: "" },
  ])
    await api.post(LIST, { url: `${url}/`, ...fields });
  for (const fields of [
    { url },
    { url: `${url}/a/../b?c=d e#f` },
    { url: `${url}/é?ü` },
    { eventTypes: ["invoice.paid", "invoice.paid"] },
    { channels: ["a", "a"] },
  ])
    await api
      .listed(AS_GIVEN, "url", "eventTypes", "filterTypes", "channels")
      .post(LIST, { url: `${url}/`, ...fields });
  for (const fields of [{ url: `${url}/${"p".repeat(9000)}` }, { description: "d".repeat(9000) }])
    await api.listed(LIMITS).post(LIST, { url: `${url}/`, ...fields });
  for (const fields of [{ eventTypes: ["unknown"] }, { eventTypes: ["old"] }, { eventTypes: ["invoice.*"] }])
    await api.listed("An endpoint's `eventTypes`").post(LIST, { url: `${url}/`, ...fields });
  for (const fields of [
    { filterTypes: ["invoice.paid"], eventTypes: ["invoice.paid"] },
    { channels: ["a:b"] },
    { secret: secretOf(24).replace("whsec_", "") },
  ])
    await api.listed(ACCEPTED).post(LIST, { url: `${url}/`, ...fields });
}

export async function endpointPages(api, { url }) {
  await prepare(api);
  await api.get(LIST);
  for (const name of ["c", "a", "e", "b", "d"]) {
    await api.post(LIST, { url: `${url}/${name}` });
    await moment();
  }
  for (const order of ["", "order=ascending&"]) await page(api, `${LIST}?${order}`);
}

export async function headers(api, { url }) {
  await prepare(api);
  await api.post(LIST, { url: `${url}/`, uid: "main" });
  const path = `${MAIN}/headers`;
  await api.get(path);
  const hidden = { Authorization: "Bearer 1", "X-API-Key": "2", "x-auth-token": "3" };
  for (const [method, headers] of [
    ["put", { "X-Team": "a", "x-empty": "", ...hidden }],
    ["patch", { "X-Team": "b", "X-New": "c", Authorization: null, "X-Absent": null }],
    ["patch", {}],
    ["put", { "WWW-Authenticate": "a" }],
    ["put", { "X-Team": " padded " }],
    ["put", {}],
  ]) {
    await api[method](path, { headers });
    await api.get(path);
  }
  for (const headers of [
    undefined,
    { "a b": "c" },
    { "X-A": "two\nlines" },
    { "X-A": 1 },
    { "X-A": null },
    { "X-A": "v".repeat(4096) },
    ...["Content-Type", "Content-Length", "Transfer-Encoding", "svix-id"].map((name) => ({ [name]: "1" })),
  ])
    await api.put(path, { headers });
  await api.put(path, { headers: { "X-Secret": "a" } });
  await api.listed("Headers whose values are never shown", "headers", "sensitive").get(path);
  await api.put(path, { headers: { "X-Team": "a" } });
  await api.patch(path, { headers: { "x-team": "b" } });
  await api.listed("Custom headers", "X-Team").get(path);
  for (const headers of [{ "X-A": "é" }, { "X-A": "a", "x-a": "b" }, { Host: "a" }, { "webhook-id": "a" }])
    await api.listed("Custom headers").put(path, { headers });
  for (const headers of [
    { "X-A": "v".repeat(4097) },
    { "User-Agent": "a" },
    { "Cache-Control": "a" },
    { "X-Amz-A": "a" },
  ])
    await api.listed(ACCEPTED).put(path, { headers });
  await api.listed(LIMITS).put(path, { headers: Object.fromEntries(numbered(101, "x-").map((name) => [name, "v"])) });
}

export async function secrets(api, receiver) {
  await prepare(api);
  const keys = [1, 2, 3, 4].map((fill) => secretOf(24, fill));
  const url = `${receiver.url}/`;
  await api.post(LIST, { url, uid: "main", secret: keys[0] });
  const rotate = `${MAIN}/secret/rotate`;
  async function observeSignatures(observer = api) {
    await api.get(`${MAIN}/secret`);
    const [arrival] = await receiver.received(await api.post("/app/acme/msg", { eventType: "a", payload: {} }));
    observer.observe("The keys that verify", { verified: keys.map((key) => verifies(key, arrival)) });
  }
  await observeSignatures();
  await api.post(rotate, { key: keys[1], gracePeriodSeconds: 0 });
  await observeSignatures();
  await api.post(rotate, { key: keys[2] });
  await observeSignatures();
  await api.put(MAIN, { url, uid: "main" });
  await observeSignatures();
  await api.post(rotate, { key: keys[3], gracePeriodSeconds: 0 });
  await observeSignatures(api.listed("Rotating with no grace period", "verified"));
  for (const body of [{ key: "short" }, { gracePeriodSeconds: -1 }, { gracePeriodSeconds: 604_801 }])
    await api.post(rotate, body);
  await api.listed(ACCEPTED).post(rotate);

  await api.post(LIST, { url, uid: "second" });
  const { key } = await api.quietly().get(`${LIST}/second/secret`);
  api
    .listed("A generated secret", "length")
    .observe("A generated secret", { prefix: key.slice(0, 6), length: key.length });
  await api.post(`${LIST}/second/secret/rotate`, { key: null, gracePeriodSeconds: 604_800 });
  for (let count = 2; count <= 10; count++) await api.post(`${LIST}/second/secret/rotate`, {});
  await api.listed("An eleventh overlapping secret").post(`${LIST}/second/secret/rotate`, {});
}
