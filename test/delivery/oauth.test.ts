import { describe, expect, test } from "vitest";
import type { EndpointChanges, Options } from "../../src/index.js";
import { sql, tablesHolding } from "../support/database.js";
import { addEndpoint, type Instance, openInstance } from "../support/instance.js";
import { startTokenServer } from "../support/oidc.js";
import { type Answer, type Arrival, hang, startReceiver } from "../support/receiver.js";
import { emptied, ON_SQLITE, share, sharedInstance } from "../support/shared.js";

const [SECRET, MINUTE] = ["the-client-secret", 60_000];
const CLIENT = { grantType: "clientCredentials", authMethod: "clientSecretBasic", clientId: "id" } as const;
const REFRESHING = { grantType: "refreshToken", refreshToken: "refresh-0" } as const;

const provider = share(startTokenServer);
const shared = emptied(sharedInstance());

const json = ({ response }: Arrival, body: object, status = 200) =>
  void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
const granting: Answer = (arrival, n) => json(arrival, { access_token: `access-${n + 1}`, expires_in: 600 });
const rotating: Answer = (arrival, n) =>
  json(arrival, { access_token: `access-${n + 1}`, refresh_token: `refresh-${n + 1}`, expires_in: 600 });

interface Setup {
  answer?: Answer;
  grant?: Answer;
  oauth?: object;
  endpoint?: EndpointChanges;
  instance?: Instance;
}

/** An endpoint whose token server is a receiver, so that a test can make it misbehave. */
async function withOauth({ answer, grant = granting, oauth, endpoint, instance = shared }: Setup = {}) {
  const [receiver, server] = [await startReceiver(answer), await startReceiver(grant)];
  const context = await addEndpoint(instance, receiver, { retrySchedule: [], ...endpoint });
  const save = (changes: object = {}) =>
    context.hooks.endpoints.setOauth("acme", "main", {
      ...CLIENT,
      tokenUrl: `${server.url}/token`,
      clientSecret: SECRET,
      ...oauth,
      ...changes,
    });
  await save();
  return {
    ...context,
    server,
    save,
    logins: () => receiver.arrivals.map(({ headers }) => headers.authorization),
    spent: () => server.arrivals.map(({ text }) => new URLSearchParams(text).get("refresh_token")),
    /** Sends one message, and gives its attempts. Resuming first keeps an earlier failure from delaying it. */
    async send() {
      for (const paused of [true, false]) await context.hooks.endpoints.update("acme", "main", { paused });
      const id = await context.publish();
      await context.ended(id);
      return context.attempts(id);
    },
  };
}

async function started(options?: Options) {
  const instance = await openInstance(options);
  await instance.hooks.start();
  return instance;
}

const checking: Answer = async ({ headers }) => ((await provider.tokenIn(headers.authorization)) ? 204 : 401);
const atProvider = (clientId: string) => ({
  clientId,
  tokenUrl: provider.tokenUrl,
  clientSecret: provider.clientSecret,
});

describe("with a real provider", () => {
  const key = (format: "pem" | "der") => Buffer.from(provider.privateKey.export({ type: "pkcs8", format } as any));
  const signed = (secretBase64: string) => ({ jwtParams: { secretBase64, secretId: "key-1" }, clientSecret: null });

  test.runIf(ON_SQLITE).each([
    ["Basic", "clientSecretBasic", "client_secret_basic", () => ({})],
    ["POST", "clientSecretPost", "client_secret_post", () => ({})],
    ["a JWT from its secret", "clientSecretJwt", "client_secret_jwt", () => ({})],
    [
      "a JWT from a PEM key in base64",
      "clientSecretJwt",
      "private_key_jwt",
      () => signed(key("pem").toString("base64")),
    ],
    ["a JWT from a DER key", "clientSecretJwt", "private_key_jwt", () => signed(key("der").toString("base64"))],
    ["a JWT from a pasted key", "clientSecretJwt", "private_key_jwt", () => signed(key("pem").toString())],
  ])("a client gets a token by %s", async (_, authMethod, clientId, more) => {
    const oauth = { ...atProvider(clientId), authMethod, scopes: ["events:write"], ...more() };
    const { send, logins } = await withOauth({ answer: checking, oauth });
    expect(await send()).toMatchObject([{ statusCode: 204 }]);
    expect(await provider.tokenIn(logins()[0])).toMatchObject({ clientId, scope: "events:write" });
  });

  test("a refusal is an attempt with the server's reason, and nothing is sent", async () => {
    const { send, logins } = await withOauth({ oauth: { ...atProvider("client_secret_basic"), clientSecret: SECRET } });
    const message = "No OAuth token. The token server answered 401: invalid_client: client authentication failed.";
    expect(await send()).toMatchObject([{ statusCode: 0, error: { code: "oauth_error", message } }]);
    expect(logins()).toEqual([]);
  });

  test("two nodes share each rotation of a refresh token, while the endpoint is being edited", async () => {
    const first = await started();
    const second = await started({ database: first.database, clock: first.clock });
    const refreshToken = await provider.consent("client_secret_basic");
    const oauth = { ...atProvider("client_secret_basic"), ...REFRESHING, refreshToken };
    const revoked = new Set<string>();
    const answer: Answer = (arrival, n) => (revoked.has(arrival.headers.authorization) ? 401 : checking(arrival, n));
    const { hooks, publishMany, stats, logins } = await withOauth({ answer, oauth, instance: first });
    const before = { ...provider.counts };
    for (let round = 1; round <= 4; round++) {
      await Promise.all([
        publishMany(5),
        second.hooks.publishBatch("acme", Array(5).fill({ type: "a", payload: {} })),
        hooks.endpoints.patchHeaders("acme", "main", { [`x-round-${round}`]: "yes" }),
      ]);
      await expect.poll(stats).toMatchObject({ delivered: 10 * round });
      revoked.add(logins().at(-1) as string);
    }
    expect(provider.counts).toEqual({ granted: before.granted + 4, refused: before.refused });
    expect(Object.keys((await hooks.endpoints.getHeaders("acme", "main")).headers)).toHaveLength(4);
  });
});

test("one token serves all requests until near its end, and no user's change is recorded for it", async () => {
  const { hooks, clock, publishMany, publish, stats, receiver, logins } = await withOauth({
    instance: await started(),
  });
  const state = async () => [await hooks.endpoints.get("acme", "main"), await hooks.audit.list()];
  const before = await state();
  await publishMany(20);
  await expect.poll(stats).toMatchObject({ delivered: 20 });
  expect(await state()).toEqual(before);
  for (const [minutes, count] of [
    [8, 21],
    [1.5, 22],
  ]) {
    clock.jump(minutes * MINUTE);
    await publish();
    await receiver.received(count);
  }
  expect(logins()).toEqual([...Array(21).fill("Bearer access-1"), "Bearer access-2"]);
});

test("the request for a token has the scopes and the extras, and the token replaces another login", async () => {
  const oauth = { scopes: ["a", "b"], extraParams: { audience: "x&y" }, extraHeaders: { "X-Tenant": "7" } };
  const { send, server, logins } = await withOauth({ oauth, endpoint: { headers: { Authorization: "old" } } });
  await send();
  expect(server.arrivals).toMatchObject([
    {
      path: "/token",
      text: "audience=x%26y&grant_type=client_credentials&scope=a+b",
      headers: { "x-tenant": "7", authorization: `Basic ${btoa(`id:${SECRET}`)}` },
    },
  ]);
  expect(logins()).toEqual(["Bearer access-1"]);
});

describe("a 401", () => {
  test("gets one new token and one repeat, with no retry step", async () => {
    const { send, logins } = await withOauth({ answer: () => 401 });
    expect(await send()).toMatchObject([{ statusCode: 401 }, { statusCode: 401 }]);
    expect(logins()).toEqual(["Bearer access-1", "Bearer access-2"]);
  });

  test("to 50 requests at once costs one fetch", async () => {
    const { publishMany, stats, receiver, server } = await withOauth({ endpoint: { maxInFlight: 50 } });
    // An endpoint must succeed for a while before it is sent so many at once.
    await publishMany(100);
    await expect.poll(stats).toMatchObject({ delivered: 100 });
    receiver.answer = ({ headers }) => (headers.authorization === "Bearer access-1" ? undefined : 204);
    await publishMany(50);
    const held = (await receiver.received(150)).slice(100);
    for (const { response } of held.splice(0, 40)) response.writeHead(401).end();
    // The last ten are refused after the new token has come.
    await receiver.received(190);
    for (const { response } of held) response.writeHead(401).end();
    await expect.poll(stats).toMatchObject({ delivered: 150 });
    expect(server.arrivals).toHaveLength(2);
  });

  test("is not repeated at most once, but the next message has a new token", async () => {
    const { send, logins } = await withOauth({
      answer: (_, n) => (n ? 204 : 401),
      endpoint: { guarantee: "at-most-once", retrySchedule: null },
    });
    expect([await send(), await send()]).toMatchObject([[{ statusCode: 401 }], [{ statusCode: 204 }]]);
    expect(logins()).toEqual(["Bearer access-1", "Bearer access-2"]);
  });
});

describe.runIf(ON_SQLITE)("a sloppy token server", () => {
  const saying =
    (status: number, body: string): Answer =>
    ({ response }) =>
      void response.writeHead(status).end(body);

  test.each([
    ["no expires_in", '{"access_token":"t"}'],
    ["expires_in as a string, and a lower-case type", '{"access_token":"t","expires_in":"600","token_type":"bearer"}'],
    ["an expires_in that is no number", '{"access_token":"t","expires_in":{"toString":1,"valueOf":1}}'],
    ["a byte order mark", '\ufeff{"access_token":"t"}'],
    ["a form", "access_token=t&token_type=bearer"],
    ["more than the attempt log keeps", JSON.stringify({ id_token: "x".repeat(30_000), access_token: "t" })],
  ])("is understood when it answers with %s", async (_, body) => {
    const { send, logins, server } = await withOauth({ grant: saying(200, body) });
    await send();
    await send();
    expect([logins(), server.arrivals.length]).toEqual([["Bearer t", "Bearer t"], 1]);
  });

  test.each<[string, Answer, string]>([
    ["an error page", saying(502, "<html><h1>Bad\n gateway</h1></html>"), "answered 502: Bad gateway."],
    ["200 with an error", saying(200, '{"error":"invalid_scope"}'), "answered 200: invalid_scope."],
    ["200 with a page", saying(200, "<p>Your token is abcdefgh</p>"), "answered 200 with no access_token."],
    ["null", saying(200, "null"), "answered 200 with no access_token."],
    ["a line break in the token", saying(200, '{"access_token":"a\\nb"}'), "cannot be sent in a header."],
    ["a redirect", ({ response }) => void response.writeHead(307, { location: "/other" }).end(), "answered 307."],
    ["a huge reply", saying(200, `{"access_token":"${"x".repeat(2_000_000)}"}`), "was over 64KiB."],
    ["silence", hang, "the token server did not answer within 1s."],
    ["a reset", ({ socket }) => void socket.destroy(), "The token server closed or reset the connection"],
  ])("fails the attempt when it answers with %s", async (_, grant, reason) => {
    const { send, logins, server } = await withOauth({ grant, endpoint: { requestTimeout: "1s" } });
    expect(await send()).toMatchObject([{ error: { code: "oauth_error", message: expect.stringContaining(reason) } }]);
    expect([logins(), server.arrivals.length]).toEqual([[], 1]);
  });
});

test("the token URL passes the address guard, when it is saved and when it is dialled", async () => {
  const instance = await started({ resolver: async () => ["127.0.0.2"] });
  const { save, send, server } = await withOauth({ instance });
  await expect(save({ tokenUrl: `http://127.0.0.2:${server.port}` })).rejects.toThrow(/tokenUrl/);
  await save({ tokenUrl: `http://login.example:${server.port}` });
  expect(await send()).toMatchObject([
    { error: { code: "oauth_error", message: expect.stringContaining("Blocked address") } },
  ]);
});

test("no secret is stored in the clear, even if both servers repeat it", async () => {
  const secrets = [SECRET, btoa(`id:${SECRET}`), "access-1", "refresh-0", "refresh-1", "an-extra-key"];
  const { send, server, save, database, logs } = await withOauth({
    oauth: { ...REFRESHING, extraHeaders: { "x-team": "an-extra-key" } },
    grant: rotating,
    answer: ({ response, headers }) => void response.writeHead(500).end(`${headers.authorization} ${SECRET} refresh-1`),
  });
  expect(String((await send())[0].response)).toBe("******** ******** ********");
  server.answer = ({ response, headers, text }) =>
    void response.writeHead(400).end(`${text} ${Object.values(headers)} ${SECRET}`);
  await save({ scopes: ["more"] });
  expect((await send())[0].error?.message).toContain("refresh_token=********");
  for (const secret of secrets) {
    expect([secret, await tablesHolding(database, secret)]).toEqual([secret, []]);
    expect(JSON.stringify(logs)).not.toContain(secret);
  }
});

test("a script takes the token to another path, and not to another origin", async () => {
  const { hooks, send, receiver, logins } = await withOauth();
  const other = await startReceiver();
  for (const { url } of [receiver, other]) {
    const code = `function handler(w) { w.url = "${url}/moved"; return w; }`;
    await hooks.endpoints.patchTransformation("acme", "main", { code, enabled: true });
    await send();
  }
  expect([logins(), other.arrivals.map(({ headers }) => headers.authorization)]).toEqual([
    ["Bearer access-1"],
    [undefined],
  ]);
});

test("a script's own login is sent in place of a token", async () => {
  const { hooks, send, server, logins } = await withOauth();
  const code = 'function handler(w) { w.headers.Authorization = "its own"; return w; }';
  await hooks.endpoints.patchTransformation("acme", "main", { code, enabled: true });
  await send();
  expect([logins(), server.arrivals]).toEqual([["its own"], []]);
});

describe("a refresh token", () => {
  test("of a public client is sent with no secret", async () => {
    const oauth = { ...REFRESHING, authMethod: "clientSecretPost", clientSecret: null };
    const { send, server } = await withOauth({ oauth });
    await send();
    expect(server.arrivals).toMatchObject([{ text: "grant_type=refresh_token&refresh_token=refresh-0&client_id=id" }]);
  });

  test("that is on its way when the instance closes is waited for, and stored", async () => {
    const first = await started();
    const { publish, server, receiver, spent } = await withOauth({ oauth: REFRESHING, grant: hang, instance: first });
    await publish();
    const [asked] = await server.received(1);
    const closed = first.hooks.close();
    server.answer = rotating;
    rotating(asked, 0);
    await closed;
    receiver.answer = ({ headers }) => (headers.authorization === "Bearer access-1" ? 401 : 204);
    await (await started({ database: first.database })).hooks.publish("acme", { type: "a", payload: {} });
    await expect.poll(spent).toEqual(["refresh-0", "refresh-1"]);
  });

  test("is stored before its access token is used, so that another node goes on from it", async () => {
    const first = await started();
    const { publish, receiver, spent } = await withOauth({
      oauth: REFRESHING,
      grant: rotating,
      answer: hang,
      instance: first,
    });
    await publish();
    await receiver.received(1);
    receiver.answer = ({ headers }) => (headers.authorization === "Bearer access-1" ? 401 : 204);
    await (await started({ database: first.database })).hooks.publish("acme", { type: "a", payload: {} });
    await expect.poll(spent).toEqual(["refresh-0", "refresh-1"]);
  });

  test("outlasts a save that gives the first one again", async () => {
    const { send, save, spent } = await withOauth({ oauth: REFRESHING, grant: rotating });
    await send();
    await save({ scopes: ["more"] });
    await send();
    expect(spent()).toEqual(["refresh-0", "refresh-1"]);
  });

  test("is kept from an answer that comes after the attempt has timed out, and after an edit", async () => {
    const setup = { oauth: REFRESHING, grant: hang, endpoint: { requestTimeout: "1s" } };
    const { send, save, server, spent, logins } = await withOauth(setup);
    expect(await send()).toMatchObject([{ error: { code: "oauth_error" } }]);
    await save({ scopes: ["more"], refreshToken: undefined });
    const sent = send();
    server.answer = rotating;
    rotating(server.arrivals[0], 0);
    await sent;
    // The first access token was for the old scopes.
    expect([spent(), logins()]).toEqual([["refresh-0", "refresh-1"], ["Bearer access-2"]]);
  });

  test("that a user gives is not overwritten by the answer for the one before", async () => {
    const { publish, ended, send, save, server, spent } = await withOauth({ oauth: REFRESHING, grant: hang });
    const id = await publish();
    const [asked] = await server.received(1);
    await save({ refreshToken: "the-users" });
    server.answer = rotating;
    rotating(asked, 0);
    await ended(id);
    await send();
    expect(spent()).toEqual(["refresh-0", "the-users"]);
  });

  test("is not sent by a second node while the first has no answer, nor after that", async () => {
    const first = await started();
    const { publish, server, spent } = await withOauth({ oauth: REFRESHING, grant: hang, instance: first });
    await publish();
    await server.received(1);
    // To the database, the first node is now one that has crashed.
    const { hooks, clock } = await started({ database: first.database });
    const { id } = await hooks.publish("acme", { type: "a", payload: {} });
    clock.jump(MINUTE);
    const attempts = async () => (await hooks.attempts.listByMessage("acme", id)).data;
    await expect.poll(attempts).toContainEqual(
      expect.objectContaining({
        error: { code: "oauth_error", message: expect.stringContaining("may have been spent") },
      }),
    );
    expect(spent()).toEqual(["refresh-0"]);
  });

  test.runIf(ON_SQLITE)("is kept through a fault of the database, and its access token waits for that", async () => {
    const setup = { oauth: REFRESHING, grant: hang, instance: await started() };
    const { database, publish, ended, send, server, spent, logins } = await withOauth(setup);
    const id = await publish();
    const [asked] = await server.received(1);
    const fault = "BEFORE UPDATE OF sealed ON hookwright_endpoints BEGIN SELECT RAISE(ABORT, 'full'); END";
    await sql(database, `CREATE TRIGGER fault ${fault}`);
    rotating(asked, 0);
    expect([(await ended(id)).status, logins()]).toEqual(["failed", []]);
    await sql(database, "DROP TRIGGER fault");
    await send();
    expect([spent(), logins()]).toEqual([["refresh-0"], ["Bearer access-1"]]);
  });

  const reset: Answer = ({ socket }) => void socket.destroy();

  test("is sent again after a refusal, and after a lost answer", async () => {
    const grants: Answer[] = [() => 503, reset, rotating];
    const { send, spent } = await withOauth({ oauth: REFRESHING, grant: (arrival, n) => grants[n](arrival, n) });
    await send();
    await send();
    expect(await send()).toMatchObject([{ statusCode: 204 }]);
    expect(spent()).toEqual(Array(3).fill("refresh-0"));
  });

  test("is sent again after a failure to connect", async () => {
    const addresses = [[], ["127.0.0.1"]];
    const instance = await started({ resolver: async () => addresses.shift() as string[] });
    const { send, save, server } = await withOauth({ oauth: REFRESHING, grant: rotating, instance });
    await save({ tokenUrl: `http://login.example:${server.port}` });
    expect([await send(), await send()]).toMatchObject([[{ error: { code: "oauth_error" } }], [{ statusCode: 204 }]]);
  });
});
