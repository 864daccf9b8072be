import assert from "node:assert/strict";
import { generateKeyPairSync, verify } from "node:crypto";
import { client } from "./client.js";
import { normalised } from "./differences.js";
import { numbered, secretOf, UNICODE, verifies } from "./fixtures.js";
import { startReceiver } from "./servers.js";

// The import asks for pages of 250, so each list here has a second page.
const MANY = 255;
const ACME = "/app/acme";

const pair = generateKeyPairSync("ed25519");
const { d, x } = pair.privateKey.export({ format: "jwk" });
const PRIVATE_KEY = `whsk_${Buffer.concat([d, x].map((half) => Buffer.from(half, "base64url"))).toString("base64")}`;

async function fill(api, url) {
  async function must(method, path, body) {
    const reply = await api[method](path, body);
    assert(!reply.detail, `Svix refused ${method} ${path}: ${JSON.stringify(reply)}`);
  }
  const schemas = { 1: { type: "object", title: UNICODE, examples: [{ n: 1 }] }, 2: { required: ["n"] } };
  for (const type of [
    { name: "invoice.paid", description: `${UNICODE}\nA second line`, schemas },
    { name: "Invoice_Paid", featureFlag: "beta", deprecated: true },
    { name: "retired", schemas },
    ...numbered(MANY, "type.").map((name) => ({ name })),
  ])
    await must("post", "/event-type", { description: "", ...type });
  for (const app of [
    { name: UNICODE, uid: "acme", throttleRate: 500, metadata: { [UNICODE]: UNICODE, empty: "" } },
    { name: "No uid", rateLimit: 65_535 },
    ...["many", "deleted", ...numbered(MANY, "customer-")].map((uid) => ({ name: uid, uid })),
  ])
    await must("post", "/app", app);
  for (const uid of numbered(MANY, "e")) await must("post", "/app/many/endpoint", { url: `${url}/${uid}`, uid });

  for (const [uid, fields] of Object.entries({
    plain: { description: UNICODE, metadata: { team: UNICODE }, throttleRate: 50, version: 3 },
    longest: { secret: secretOf(75) },
    rotated: { secret: secretOf(24) },
    filtered: { filterTypes: ["invoice.paid", "retired"] },
    channels: { channels: ["eu", "uk"] },
    disabled: { disabled: true },
    login: { url: `${url.replace("//", "//me:p%40ss@")}/login?é=a b` },
    ed25519: { secret: PRIVATE_KEY },
    ...{ headers: {}, sensitive: {}, deleted: {} },
  }))
    await must("post", `${ACME}/endpoint`, { url: `${url}/${uid}`, uid, ...fields });
  await must("post", `${ACME}/endpoint/rotated/secret/rotate`, {});
  await must("put", `${ACME}/endpoint/headers/headers`, { headers: { "X-Team": "a", "X-Secret": "b", "x-empty": "" } });
  await must("put", `${ACME}/endpoint/sensitive/headers`, { headers: { Authorization: "Bearer 1", "X-Team": "b" } });
  await must("patch", `${ACME}/endpoint/headers/headers`, { headers: { "x-team": "another spelling" } });
  await must("put", "/event-type/no name for us", { description: "" });
  for (const path of [`${ACME}/endpoint/deleted`, "/app/deleted", "/event-type/retired"]) await must("delete", path);
}

async function listAll(api, list, key) {
  const items = [];
  for (let page = { done: false }; !page.done; items.push(...page.data))
    page = await api.quietly().get(`${list}limit=250${page.iterator ? `&iterator=${page.iterator}` : ""}`);
  return items.toSorted((a, b) => (a[key] < b[key] ? -1 : 1));
}

function signedWith(key, arrival) {
  if (!key.startsWith("whpk_")) return verifies(key, arrival);
  // Svix's SDK verifies no Ed25519 signature.
  const { "svix-id": id, "svix-timestamp": time, "svix-signature": signatures } = arrival.headers;
  const signed = Buffer.from(`${id}.${time}.${arrival.body}`);
  return signatures.split(" ").some((one) => verify(null, signed, pair.publicKey, Buffer.from(one.slice(4), "base64")));
}

/** Reads everything from one server, and publishes through it. Each request must verify under the secret that Svix shows. */
async function transcriptOf(server, atSvix, receiver) {
  const transcript = [];
  const api = client({ ...server, transcript });
  for (const [list, key] of [
    ["/event-type?include_archived=true&with_content=true&", "name"],
    ["/app?", "id"],
    [`${ACME}/endpoint?`, "id"],
    ["/app/many/endpoint?", "id"],
  ]) {
    const items = await listAll(api, list, key);
    // Ids and creation times are imported, so they are given in forms that are compared exactly.
    const exact = ({ id, createdAt }) => ({ idText: id?.replace("_", " "), createdMs: Date.parse(createdAt) });
    api.observe(
      `Every page of ${list}`,
      items.map((item) => ({ ...item, ...exact(item) })),
    );
  }
  for (const [app, fields, count] of [
    [ACME, { eventType: "invoice.paid", channels: ["eu"] }, 9],
    [ACME, { eventType: "type.1" }, 7],
    [ACME, { eventType: "retired" }, 8],
    ["/app/many", { eventType: "type.1" }, MANY],
  ]) {
    const message = await api.post(`${app}/msg`, { ...fields, payload: { name: UNICODE } });
    for (const arrival of await receiver.received(message, count)) {
      const { path, headers, body } = arrival;
      const { key } = await atSvix.get(`${app}/endpoint${path.split("?")[0]}/secret`);
      assert(signedWith(key, arrival), `The request from ${server.url} to ${path} does not verify.`);
      const custom = Object.entries(headers).filter(([name]) => /^(x-|authorization)/.test(name));
      if (app === ACME) api.observe(`The request to ${path}`, { path, body, headers: Object.fromEntries(custom) });
    }
  }
  return normalised(transcript, receiver.url);
}

/** Fills Svix, imports from it as the manual says, and gives a transcript of each server. */
export async function compareAfterImport(svix, hookwright) {
  const [atSvix, here, receiver] = [client(svix), client(hookwright), await startReceiver()];
  try {
    await fill(atSvix, receiver.url);
    const first = await hookwright.importFrom(svix);
    const codes = first.findings.map(({ code }) => code).sort();
    assert.deepEqual(codes, ["invalid", "private_key", "repeated_header", "sensitive_header"], JSON.stringify(first));
    await atSvix.delete("/event-type/no name for us?expunge=true");
    await atSvix.patch(`${ACME}/endpoint/headers/headers`, { headers: { "X-Team": null } });
    await here.patch(`${ACME}/endpoint/sensitive/headers`, { headers: { Authorization: "Bearer 1" } });
    await here.patch(`${ACME}/endpoint/sensitive`, { paused: false });
    await here.patch(`${ACME}/endpoint/ed25519`, { secret: PRIVATE_KEY, paused: false });

    await atSvix.post(`${ACME}/endpoint/plain/secret/rotate`, {});
    await atSvix.patch(ACME, { name: "Renamed" });
    const second = await hookwright.importFrom(svix);
    const updated = [second.applications.updated, second.endpoints.updated, second.eventTypes.updated];
    assert.deepEqual([second.status, ...updated], ["complete", 1, 1, 0], JSON.stringify(second));
    return [await transcriptOf(svix, atSvix, receiver), await transcriptOf(hookwright, atSvix, receiver)];
  } finally {
    receiver.close();
  }
}
