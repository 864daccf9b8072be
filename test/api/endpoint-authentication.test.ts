import { randomBytes } from "node:crypto";
import { beforeEach, describe, expect, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { issue } from "../support/certificate.js";
import { runCli } from "../support/cli.js";
import { KEY, sqliteFile, tablesHolding, tempDatabase } from "../support/database.js";
import { caller } from "../support/http.js";
import { addEndpoint, EVENT, openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { emptied, ON_SQLITE, share, shareServer } from "../support/shared.js";

// Nothing is published to these URLs.
const [HERE, ELSEWHERE] = ["https://acme.example/in", "https://elsewhere.example/in"];
const MAIN = "/app/acme/endpoint/main";
const SHOWN = {
  grantType: "clientCredentials",
  authMethod: "clientSecretBasic",
  clientId: "webhooks",
  tokenUrl: "https://login.acme.example/token",
  scopes: ["events"],
  extraParams: { audience: "events-api" },
  extraHeaders: { "x-api-key": "********" },
} as const;
const OAUTH = { ...SHOWN, extraHeaders: { "x-api-key": "an-extra-key" }, clientSecret: "the-client-secret" };

const pki = share(async (atEnd) => {
  const root = issue("root", {}, atEnd);
  const client = issue("client", { by: root, days: 60 }, atEnd);
  return { root, client, mtls: { identity: client.key + client.cert, ca: root.cert } };
});
const api = emptied(shareServer({ publicUrl: "http://127.0.0.1" }));

beforeEach(async () => {
  await api.hooks.apps.create({ uid: "acme", name: "Acme" });
  await api.hooks.endpoints.create("acme", { uid: "main", url: HERE });
});

const asCustomer = async (options = {}) => caller(api.url, (await api.hooks.portal.access("acme", options)).token);

async function setBoth(call = api.call, path = MAIN) {
  const statuses = [await call("PUT", `${path}/oauth`, OAUTH), await call("PUT", `${path}/mtls`, pki.mtls)];
  expect(statuses.map(({ status }) => status)).toEqual([204, 204]);
}

const enabled = async (path = MAIN) =>
  Promise.all(["oauth", "mtls"].map(async (name) => (await api.call("GET", `${path}/${name}-config`)).json.enabled));

test.each([
  ["an application", async () => "/app/acme"],
  ["a source", async () => `/source/${(await api.hooks.sources.create({ name: "s", type: "generic-webhook" })).id}`],
  ["a group", async () => `/group/${(await api.call("PUT", "/group/shops", {})).json.id}`],
  ["the operator", async () => "/operational-webhook"],
])("an endpoint of %s takes both, and shows them without their secrets", async (_, owner) => {
  const base = `${await owner()}/endpoint`;
  const path = `${base}/${(await api.call("POST", base, { url: HERE, disabled: true })).json.id}`;
  await setBoth(api.call, path);
  const shown = {
    oauth: { ...SHOWN, secrets: ["clientSecret"] },
    mtls: {
      identity: { subject: "O=Acme, CN=client", expiresAt: expect.any(String) },
      ca: { subject: "O=Acme, CN=root", expiresAt: expect.any(String) },
    },
  };
  for (const [name, config] of Object.entries(shown)) {
    expect((await api.call("GET", `${path}/${name}`)).json).toEqual(config);
    expect((await api.call("GET", `${path}/${name}-config`)).json).toEqual({ enabled: true, config });
    expect((await api.call("DELETE", `${path}/${name}`)).status).toBe(204);
    expect((await api.call("GET", `${path}/${name}`)).status).toBe(404);
    expect((await api.call("GET", `${path}/${name}-config`)).json).toEqual({ enabled: false, config: null });
  }
});

test("a change is audited, and no secret is stored in the clear", async () => {
  await setBoth();
  const [mtls, oauth] = (await api.hooks.audit.list()).data;
  expect([oauth, mtls]).toMatchObject([
    { action: "endpoint.update", changes: { oauth: { old: null, new: { clientId: "webhooks" } } } },
    {
      action: "endpoint.update",
      changes: { mtls: { old: null, new: { identity: { subject: "O=Acme, CN=client" } } } },
    },
  ]);
  for (const secret of [OAUTH.clientSecret, "an-extra-key", "events-api", pki.client.key.split("\n")[2]])
    expect([secret, await tablesHolding(api.database, secret)]).toEqual([secret, []]);
});

test("an edit of the endpoint keeps both, and an edit of either keeps what it leaves out", async () => {
  await setBoth();
  await api.call("PUT", MAIN, { url: ELSEWHERE });
  expect((await api.call("PUT", `${MAIN}/oauth`, { ...SHOWN, scopes: [] })).status).toBe(204);
  await api.call("PUT", `${MAIN}/mtls`, { ca: null });
  const { id } = await api.hooks.endpoints.get("acme", "main");
  expect(await api.hooks.endpoints.credentials("acme", id)).toMatchObject({
    oauth: { ...OAUTH, scopes: [] },
    mtls: { identity: { key: pki.client.key }, ca: null },
  });
});

test.each<[string, object]>([
  ["clientSecret: is required again", { tokenUrl: ELSEWHERE, extraHeaders: {} }],
  ["clientSecret: is required again", { clientId: "another", extraHeaders: {} }],
  ["x-api-key: is masked", { tokenUrl: ELSEWHERE, clientSecret: "new" }],
  ["clientSecret: is required", { clientSecret: null }],
  ["refreshToken: is required", { grantType: "refreshToken" }],
  ["refreshToken: needs grantType", { refreshToken: "r" }],
  ["jwtParams: needs authMethod", { jwtParams: { secretBase64: "x" } }],
  ["secretBase64: has no private key", { authMethod: "clientSecretJwt", jwtParams: { secretBase64: "eA==" } }],
  ["tokenUrl: is not a URL", { tokenUrl: "login.acme.example" }],
  ["tokenUrl: must not hold a login", { tokenUrl: "https://a:b@login.acme.example" }],
  ["grant_type: is set by Hookwright", { extraParams: { grant_type: "password" } }],
  ["Authorization: is set by Hookwright", { extraHeaders: { Authorization: "x" } }],
  ["x-a: must be printable ASCII", { extraHeaders: { "x-a": "a\r\nb: c" } }],
])("a change of OAuth is refused with %j", async (message, changes) => {
  await setBoth();
  await expect(api.hooks.endpoints.setOauth("acme", "main", { ...SHOWN, ...changes } as any)).rejects.toThrow(message);
});

test("neither can be put where it would have no effect", async () => {
  const { endpoints } = api.hooks;
  await endpoints.create("acme", { uid: "feed", kind: "poller" });
  await expect(endpoints.setOauth("acme", "feed", OAUTH as any)).rejects.toThrow("only an HTTP endpoint");
  await endpoints.create("acme", { uid: "plain", url: "http://acme.example" });
  await expect(endpoints.setMtls("acme", "plain", pki.mtls)).rejects.toThrow("must use HTTPS");
  await setBoth();
  await expect(endpoints.update("acme", "main", { url: "http://acme.example" })).rejects.toThrow("must use HTTPS");
});

test.each([
  ["oauth", () => OAUTH],
  ["mtls", () => pki.mtls],
])(
  "a token that may not read secrets can set %s, and can then neither change it nor send it elsewhere",
  async (name, body) => {
    const call = caller(api.url, (await api.hooks.tokens.create({ name: "t", scopes: ["read", "write"] })).token);
    expect((await call("PUT", `${MAIN}/${name}`, body())).status).toBe(204);
    const refused = [
      await call("PATCH", MAIN, { url: ELSEWHERE }),
      await call("PATCH", `${MAIN}/transformation`, { code: "function handler(w) { return w; }" }),
      await call("PUT", `${MAIN}/oauth`, { ...OAUTH, tokenUrl: ELSEWHERE }),
      await call("PUT", `${MAIN}/mtls`, { ca: pki.client.cert }),
      await call("DELETE", `${MAIN}/${name}`),
    ];
    expect(refused.map(({ status }) => status)).toEqual(Array(5).fill(403));
    expect((await call("GET", `${MAIN}/oauth-config`)).text).not.toContain("events-api");
  },
);

describe("a customer", () => {
  test("sets both, and they follow the endpoint to another origin", async () => {
    const call = await asCustomer();
    await setBoth(call);
    expect((await call("PUT", `${MAIN}/oauth`, SHOWN)).status).toBe(204);
    await call("PATCH", MAIN, { url: ELSEWHERE });
    expect(await enabled()).toEqual([true, true]);
  });

  test("leaves the operator's behind at a move to another origin", async () => {
    const call = await asCustomer();
    await setBoth();
    await call("PUT", `${MAIN}/mtls`, { ca: null });
    await call("PATCH", MAIN, { url: `${HERE}/v2` });
    expect(await enabled()).toEqual([true, true]);
    await call("PATCH", MAIN, { url: ELSEWHERE });
    expect(await enabled()).toEqual([false, false]);
  });

  test("cannot make the operator's secrets their own by an edit", async () => {
    await setBoth();
    const { status, text } = await (await asCustomer())("PUT", `${MAIN}/oauth`, { ...SHOWN, extraHeaders: {} });
    expect([status, text]).toEqual([422, expect.stringContaining("the sender has set the stored one")]);
  });

  test("with a read-only link sees no extra value, and changes nothing", async () => {
    const call = await asCustomer({ readOnly: true });
    await setBoth();
    expect((await call("GET", `${MAIN}/oauth`)).json.extraParams).toEqual({ audience: "********" });
    expect((await call("DELETE", `${MAIN}/oauth`)).status).toBe(403);
  });
});

test("the identity and a rotated refresh token outlast rekey, and a copy to PostgreSQL", async () => {
  const tls = {
    key: pki.root.key,
    cert: pki.root.cert,
    ca: pki.root.cert,
    requestCert: true,
    rejectUnauthorized: true,
  };
  const server = await startReceiver(
    ({ response }, n) => void response.end(JSON.stringify({ access_token: `a${n + 1}`, refresh_token: `r${n + 1}` })),
  );
  const receiver = await startReceiver((_, n) => (n === 1 ? 401 : 204), tls);
  const from = sqliteFile();
  const first = await addEndpoint(await openInstance({ database: from, encryptionKey: KEY }), receiver);
  const refreshing = { grantType: "refreshToken", refreshToken: "r0", tokenUrl: server.url };
  await first.hooks.endpoints.setOauth("acme", "main", { ...OAUTH, ...refreshing } as any);
  await first.hooks.endpoints.setMtls("acme", "main", pki.mtls);
  await first.publish();
  await drain(first.hooks);
  await first.hooks.close();

  const [database, encryptionKey] = [ON_SQLITE ? from : await tempDatabase(), randomBytes(32).toString("base64")];
  const env = { HOOKWRIGHT_ENCRYPTION_KEY: KEY, HOOKWRIGHT_NEW_ENCRYPTION_KEY: encryptionKey };
  if (!ON_SQLITE) expect(await runCli(["copy", "--from", from, "--to", database], { env })).toMatchObject({ code: 0 });
  expect(await runCli(["rekey", "--database", database], { env })).toMatchObject({ code: 0 });
  const { hooks } = await openInstance({ database, encryptionKey });
  await hooks.publish("acme", EVENT);
  await drain(hooks);
  expect(server.arrivals.map(({ text }) => new URLSearchParams(text).get("refresh_token"))).toEqual(["r0", "r1"]);
  expect(receiver.arrivals.map(({ headers }) => headers.authorization)).toEqual([
    "Bearer a1",
    "Bearer a1",
    "Bearer a2",
  ]);
});
