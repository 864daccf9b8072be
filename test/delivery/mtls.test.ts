import { createPrivateKey } from "node:crypto";
import { createServer } from "node:http";
import { connect } from "node:net";
import type { TLSSocket } from "node:tls";
import { describe, expect, test } from "vitest";
import { type Issued, issue } from "../support/certificate.js";
import { caller, startApi } from "../support/http.js";
import { addEndpoint, EVENT, type Instance, openInstance } from "../support/instance.js";
import { type Answer, type Arrival, listen, startReceiver } from "../support/receiver.js";
import { emptied, ON_SQLITE, share, sharedInstance } from "../support/shared.js";

const DAY = 86_400_000;

const pki = share(async (atEnd) => {
  const root = issue("root", {}, atEnd);
  const middle = issue("middle", { by: root }, atEnd);
  const under = (name: string, by = root, days = 60) => issue(name, { by, days }, atEnd);
  const [server, one, two, deep] = [under("server"), under("one"), under("two"), under("deep", middle)];
  return { root, middle, server, one, two, deep, stranger: issue("stranger", {}, atEnd) };
});
const shared = emptied(sharedInstance());

const pemOf = ({ key, cert }: Issued) => key + cert;
const clientOf = ({ socket }: Arrival) => (socket as any).client as string | undefined;

/** A server that asks for a certificate, and notes the name in each one that its authority has signed. */
function startServer(answer: Answer = () => 204, more: object = {}) {
  const tls = {
    key: pki.server.key,
    cert: pki.server.cert,
    ca: pki.root.cert,
    requestCert: true,
    rejectUnauthorized: false,
  };
  const noting: Answer = (arrival, n) => {
    const socket = arrival.socket as TLSSocket;
    Object.assign(socket, { client: socket.authorized ? socket.getPeerCertificate().subject?.CN : undefined });
    return answer(arrival, n);
  };
  return startReceiver(noting, { ...tls, ...more });
}

async function withServer({ instance = shared as Instance, answer = undefined as Answer | undefined, tls = {} } = {}) {
  const context = await addEndpoint(instance, await startServer(answer, tls), { retrySchedule: [] });
  return {
    ...context,
    save: (input: object) => context.hooks.endpoints.setMtls("acme", "main", { ca: pki.root.cert, ...input }),
    send: async () => (await context.attempted(await context.publish(), 1))[0],
    clients: () => context.receiver.arrivals.map(clientOf),
  };
}

async function behindProxy() {
  const targets: string[] = [];
  const proxy = createServer().on("connect", ({ url = "" }, socket) => {
    targets.push(url);
    const upstream = connect(Number(url.split(":").at(-1)), "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    upstream.on("error", () => socket.destroy());
    socket.on("close", () => upstream.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  const instance = await openInstance({ egressProxy: `http://127.0.0.1:${(await listen(proxy)).port}` });
  await instance.hooks.start();
  return { instance, targets };
}

test.each([
  ["a socket", "directly"],
  ["a TLS session", "directly"],
  ["a socket", "through a proxy"],
  ["a TLS session", "through a proxy"],
])("%s never serves an endpoint with another identity or authority, %s", async (what, way) => {
  const proxied = way === "directly" ? undefined : await behindProxy();
  const closes = what === "a TLS session";
  const answer: Answer = ({ response }) => void response.writeHead(204, closes ? { connection: "close" } : {}).end();
  const { hooks, receiver } = await withServer({ answer, instance: proxied?.instance });
  const ca = pki.root.cert;
  const settings = {
    one: { identity: pemOf(pki.one), ca },
    two: { identity: pemOf(pki.two), ca },
    anonymous: { ca },
    distrusting: { identity: pemOf(pki.one), ca: pki.stranger.cert },
    "with-no-ca": { identity: pemOf(pki.one) },
    plain: null,
  };
  for (const [uid, mtls] of Object.entries(settings)) {
    await hooks.apps.create({ uid, name: uid });
    await hooks.endpoints.create(uid, { uid, url: receiver.url, retrySchedule: [] });
    if (mtls) await hooks.endpoints.setMtls(uid, uid, mtls);
  }
  const errors = [];
  for (const app of ["one", "two", "anonymous", "one", "two", "distrusting", "with-no-ca", "plain"]) {
    const { id } = await hooks.publish(app, EVENT);
    const attempts = async () => (await hooks.attempts.listByMessage(app, id)).data;
    await expect.poll(attempts).toHaveLength(1);
    errors.push((await attempts())[0].error?.code);
  }
  expect(errors).toEqual([...Array(5).fill(undefined), "tls", "tls", "tls"]);
  expect(receiver.arrivals.map(clientOf)).toEqual(["one", "two", undefined, "one", "two"]);
  expect(receiver.connections).toBe(closes ? 8 : 6);
  if (proxied) expect(proxied.targets).toHaveLength(receiver.connections);
});

test("a new identity applies at once, and so does removing both", async () => {
  const { hooks, save, send, clients } = await withServer();
  for (const client of [pki.one, pki.two]) {
    await save({ identity: pemOf(client) });
    await send();
  }
  await hooks.endpoints.deleteMtls("acme", "main");
  expect([(await send()).error?.code, clients()]).toEqual(["tls", ["one", "two"]]);
});

test("a server's demand for a certificate is explained", async () => {
  const { save, send } = await withServer({ tls: { rejectUnauthorized: true } });
  await save({});
  expect((await send()).error?.message).toMatch(/certificate required|refused the client's certificate/);
});

test("the authority may be the intermediate that signed the server's certificate", async () => {
  const { save, send } = await withServer({ tls: { key: pki.deep.key, cert: pki.deep.cert } });
  await save({ ca: pki.middle.cert });
  expect(await send()).toMatchObject({ statusCode: 204 });
});

test("neither the identity nor the authority follows a script to another origin", async () => {
  const { hooks, save, send } = await withServer();
  const other = await startServer();
  await save({ identity: pemOf(pki.one) });
  const code = `function handler(w) { w.url = "${other.url}"; return w; }`;
  await hooks.endpoints.patchTransformation("acme", "main", { code, enabled: true });
  expect([(await send()).error?.code, other.arrivals]).toEqual(["tls", []]);
});

describe.runIf(ON_SQLITE)("PEM", () => {
  test.each<[string, (pem: Record<"key" | "cert" | "middle", string>) => string]>([
    ["with the certificates first", ({ key, cert, middle }) => cert + middle + key],
    ["with the chain backwards", ({ key, cert, middle }) => key + middle + cert],
    ["with CRLF", ({ key, cert, middle }) => (key + cert + middle).replaceAll("\n", "\r\n")],
    [
      "with its line breaks spelled out",
      ({ key, cert, middle }) => JSON.stringify((key + cert + middle).replaceAll("\n", "\r\n")),
    ],
    ["on one line", ({ key, cert, middle }) => (key + cert + middle).replaceAll("\n", " ")],
    ["among other text", ({ key, cert, middle }) => `Bag Attributes\n  ${key}subject=deep\n${cert}\n${middle}Regards`],
    [
      "with a SEC 1 key",
      ({ key, cert, middle }) => createPrivateKey(key).export({ type: "sec1", format: "pem" }) + cert + middle,
    ],
  ])("works %s", async (_, paste) => {
    const { save, send, clients } = await withServer();
    await save({ identity: paste({ ...pki.deep, middle: pki.middle.cert }) });
    await send();
    expect(clients()).toEqual(["deep"]);
  });

  const encrypted = (type: "pkcs8" | "sec1") =>
    createPrivateKey(pki.one.key).export({ type, format: "pem", cipher: "aes-256-cbc", passphrase: "x" }) +
    pki.one.cert;

  test.each<[string, () => object]>([
    ["identity: has an encrypted private key", () => ({ identity: encrypted("pkcs8") })],
    ["identity: has an encrypted private key", () => ({ identity: encrypted("sec1") })],
    ["identity: has a private key that does not match", () => ({ identity: pki.one.key + pki.two.cert })],
    ["identity: has no private key", () => ({ identity: pki.one.cert })],
    ["identity: has no certificate", () => ({ identity: pki.one.key })],
    ["identity: has more than one private key", () => ({ identity: pki.two.key + pemOf(pki.one) })],
    ["identity: has a BEGIN line without its END", () => ({ identity: pemOf(pki.one).slice(0, -40) })],
    ["identity: has a private key that is damaged", () => ({ identity: pemOf(pki.one).replace(/\n.{64}/, "") })],
    ["identity: is required, unless ca", () => ({ ca: null })],
    ["ca: has a certificate that is damaged", () => ({ ca: pki.root.cert.replace(/\n.{64}/, "") })],
    ["ca: has a private key", () => ({ ca: pemOf(pki.root) })],
    ["ca: has no certificate", () => ({ ca: "/etc/ssl/ca.pem" })],
  ])("is refused with %j", async (message, input) => {
    const { hooks, save } = await withServer();
    await expect(save(input())).rejects.toThrow(message);
    expect(await hooks.endpoints.getMtls("acme", "main")).toBeNull();
  });

  test("is refused before and after its time", async () => {
    const { save, clock } = await withServer({ instance: await openInstance() });
    clock.jump(61 * DAY);
    await expect(save({ identity: pemOf(pki.one) })).rejects.toThrow("identity: has a certificate that expired on");
    clock.jump(-62 * DAY);
    await expect(save({})).rejects.toThrow("ca: has a certificate that is not valid until");
  });
});

test("a token server is shown the identity, unless a customer has chosen it and the identity is the operator's", async () => {
  const api = await startApi({ publicUrl: "http://127.0.0.1" });
  const { hooks, save, send } = await withServer({ instance: api });
  const server = await startServer(({ response }) => void response.end('{"access_token":"t"}'));
  const client = { grantType: "clientCredentials", authMethod: "clientSecretPost", clientId: "id" } as const;
  const oauth = { ...client, tokenUrl: server.url, clientSecret: "a-secret" };
  await save({ identity: pemOf(pki.one) });
  await hooks.endpoints.setOauth("acme", "main", oauth);
  await send();
  await caller(api.url, (await hooks.portal.access("acme")).token)("PUT", "/app/acme/endpoint/main/oauth", oauth);
  await send();
  expect(server.arrivals.map(clientOf)).toEqual(["one", undefined]);
});

test("a certificate needs attention from 30 days before its end, until it is replaced", async () => {
  const { hooks, clock, save } = await withServer({ instance: await openInstance() });
  const attention = async () => (await hooks.overview.get()).attention;
  await save({ identity: pemOf(pki.one) });
  await hooks.endpoints.update("acme", "main", { description: "An edit keeps the date." });
  clock.jump(29 * DAY);
  expect(await attention()).toEqual([]);

  clock.jump(2 * DAY);
  const day = (await hooks.endpoints.getMtls("acme", "main"))?.identity?.expiresAt.toISOString().slice(0, 10);
  const detail = `A certificate for its mutual TLS expires on ${day}.`;
  const item = { kind: "certificate_expiring", owner: { uid: "acme" }, endpoint: { uid: "main" }, detail };
  expect(await attention()).toMatchObject([item]);
  await save({ identity: pemOf(pki.root) });
  expect(await attention()).toEqual([]);

  clock.jump(60 * DAY);
  expect(await attention()).toMatchObject([{ detail: expect.stringContaining("expired on") }]);
  await hooks.endpoints.deleteMtls("acme", "main");
  expect(await attention()).toEqual([]);
});

test("the certificate of an operational endpoint needs attention too", async () => {
  const { hooks, clock } = await openInstance();
  const { endpoints } = hooks.operations.owned;
  const { id } = await endpoints.create("main", { url: (await startServer()).url });
  await endpoints.setMtls("main", id, { ca: pki.root.cert });
  clock.jump(61 * DAY);
  expect((await hooks.overview.get()).attention).toMatchObject([{ owner: null, detail: expect.stringContaining(id) }]);
  await endpoints.delete("main", id);
  expect((await hooks.overview.get()).attention).toEqual([]);
});
