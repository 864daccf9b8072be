import { Agent, get } from "node:http";
import { Svix } from "svix";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { newToken } from "../../src/access/issuing.js";
import { Authenticator } from "../../src/access/principals.js";
import { parseRoleMap } from "../../src/access/sign-in/role-map.js";
import { HookwrightError } from "../../src/domain/errors.js";
import { HOUR, MINUTE } from "../../src/domain/quantities.js";
import { FailureLimit, MAX_FAILURES_A_MINUTE } from "../../src/runtime/failure-limit.js";
import { MAX_WAITING } from "../../src/runtime/pacer.js";
import { startCountedServer, times } from "../support/counted-server.js";
import { TOKEN } from "../support/http.js";
import { addPoller } from "../support/pollers.js";
import { ON_SQLITE, share } from "../support/shared.js";

const PERSON = { subject: "support", name: "Support", email: null, groups: ["staff"] };
const SIGN_IN = {
  issuer: "http://127.0.0.1:1",
  clientId: "hookwright",
  clientSecret: "unused",
  roles: parseRoleMap("staff=viewer"),
  groupsClaim: "groups",
  scopes: null,
  sessionMs: HOUR,
};
const server = share((atEnd) => startCountedServer(atEnd, SIGN_IN));

const ask = (token: string, address = "192.0.2.1", path = "/whoami") =>
  server.api.inject({
    url: `/api/v1${path}`,
    headers: { authorization: `Bearer ${token}`, "x-forwarded-for": address },
  });
const statusesOf = (replies: { statusCode: number }[]) => [...new Set(replies.map(({ statusCode }) => statusCode))];
const limit = (address: string) => times(MAX_FAILURES_A_MINUTE + 2, () => ask(`wrong-${newToken()}`, address));
const warnings = (address: string) => server.logs.filter((line) => line.address === address);
const lookups = (calls: string[]) => calls.filter((name) => /byHash|sharedChecks/.test(name));

/** Each of these makes a token in the other process, so that the server has never seen it. */
const KINDS: Record<string, () => Promise<{ token: string; path?: string }>> = {
  "an API token": () => server.other.tokens.create({ name: "ci" }),
  "a portal token": async () => server.other.portal.access((await server.other.apps.create({ name: "Acme" })).id),
  "a session": async () => {
    const token = newToken("hws_") + newToken("");
    await server.other.sessions.start(token, PERSON, "viewer", SIGN_IN);
    return { token };
  },
  "a poller's token": async () => {
    const { app, token } = await addPoller(server.other);
    return { token, path: `/app/${app}/poller/feed` };
  },
};

describe("concurrent calls", () => {
  test.each(Object.keys(KINDS))("with %s make one lookup", async (kind) => {
    const { token, path } = await KINDS[kind]();
    // The clock stands still, so that a busy machine cannot spread the calls over more than the cache's time.
    const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now());
    const [replies, calls] = await server
      .counting(() => times(64, () => ask(token, undefined, path)))
      .finally(() => clock.mockRestore());
    expect([statusesOf(replies), lookups(calls).length]).toEqual([[200], 1]);
  });

  /** Starts a call whose lookup has read the token as valid, and does not return until `finish` is called. */
  async function withSlowLookup() {
    const { id, token } = await server.other.tokens.create({ name: "slow" });
    const { byHash } = server.store.tokens;
    let finish: (() => void) | undefined;
    vi.spyOn(server.store.tokens, "byHash").mockImplementationOnce(async (hash) => {
      const found = await byHash(hash);
      await new Promise<void>((resolve) => (finish = resolve));
      return found;
    });
    const first = ask(token).then(({ statusCode }) => statusCode);
    await expect.poll(() => finish, { interval: 1 }).toBeDefined();
    return { id, token, finish: () => finish?.() ?? first };
  }

  test("do not join a lookup that began before a revocation in this process", async () => {
    const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now());
    const { id, token, finish } = await withSlowLookup();
    await server.hooks.tokens.revoke(id);
    const { statusCode } = await ask(token).finally(() => clock.mockRestore());
    expect([statusCode, await finish(), (await ask(token)).statusCode]).toEqual([401, 200, 401]);
    vi.restoreAllMocks();
  });

  test("do not join a lookup that began 100 ms ago", async () => {
    const { id, token, finish } = await withSlowLookup();
    const began = performance.now();
    await server.other.tokens.revoke(id);
    await expect.poll(() => performance.now() - began).toBeGreaterThan(100);
    expect([(await ask(token)).statusCode, await finish()]).toEqual([401, 200]);
    vi.restoreAllMocks();
  });

  test("see at once that another process has rotated a poller's token", async () => {
    const { app, token } = await addPoller(server.other);
    const poll = async () => (await ask(token, undefined, `/app/${app}/poller/feed`)).statusCode;
    expect(await poll()).toBe(200);
    await server.other.endpoints.rotateSecret(app, "feed", { gracePeriodSeconds: 0 });
    expect(await poll()).toBe(401);
  });
});

test("requests that share a proxy's connection each keep their own token and address", async () => {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  onTestFinished(() => agent.destroy());
  const { app } = await addPoller(server.other);
  const stored = await server.other.tokens.create({ name: "proxied" });
  const callers = [
    [TOKEN, "HOOKWRIGHT_ADMIN_TOKEN", "192.0.2.20"],
    [TOKEN, "HOOKWRIGHT_ADMIN_TOKEN", "192.0.2.21"],
    [stored.token, "proxied", "192.0.2.21"],
  ];
  for (const [token, , address] of callers) {
    const options = { agent, headers: { authorization: `Bearer ${token}`, "x-forwarded-for": address } };
    await new Promise((resolve) =>
      get(`${server.url}/api/v1/app/${app}/endpoint/feed/secret`, options, (reply) =>
        reply.resume().on("end", resolve),
      ),
    );
  }
  const { data } = await server.other.audit.list({ app, action: "endpoint.secret.read" });
  expect(data.reverse().map(({ actor, address }) => [actor.name, address])).toEqual(callers.map((one) => one.slice(1)));
});

describe("these are not guessing:", () => {
  test("a lookup that the database fails, which is not remembered either", async () => {
    const [address, { token }] = ["192.0.2.2", await KINDS["an API token"]()];
    const down = vi.spyOn(server.store.tokens, "byHash");
    down.mockRejectedValue(new HookwrightError("store_unavailable", "The database is down."));
    for (let n = 0; n < 40; n++) expect((await ask(n === 39 ? token : newToken(), address)).statusCode).toBe(503);
    down.mockRestore();
    expect([(await ask(token, address)).statusCode, warnings(address)]).toEqual([200, []]);
  });

  test("a missing token, a 403, or one wrong token that is repeated, which costs one lookup", async () => {
    const [address, wrong] = ["192.0.2.3", newToken()];
    const { token } = await server.other.tokens.create({ name: "publisher", role: "publisher" });
    expect(statusesOf(await times(40, () => ask("", address)))).toEqual([401]);
    expect(statusesOf(await times(40, () => ask(token, address, "/token")))).toEqual([403]);
    const repeat = () => times(40, () => ask(wrong, address));
    const [replies, calls] = await server.counting(async () => [...(await repeat()), ...(await repeat())]);
    expect([statusesOf(replies), calls, warnings(address)]).toEqual([[401], ["tokens.byHash"], []]);
  });

  test("a poller's token at the wrong path, which works as soon as the path is its own", async () => {
    const { app, token } = await addPoller(server.other);
    const poll = () => ask(token, "192.0.2.4", `/app/${app}/poller/renamed`);
    expect(statusesOf(await times(40, poll))).toEqual([401]);
    await server.other.endpoints.update(app, "feed", { uid: "renamed" });
    expect([(await poll()).statusCode, warnings("192.0.2.4")]).toEqual([200, []]);
  });
});

test("a text that has no token's shape costs no lookup", async () => {
  const texts = ["wrong", "hwk_short", `${newToken()}!`, newToken("abc_")];
  const [replies, calls] = await server.counting(() => times(4, (n) => ask(texts[n], "192.0.2.5")));
  expect([statusesOf(replies), calls]).toEqual([[401], []]);
});

describe("from a guesser's address", () => {
  const address = "198.51.100.1";
  const guesses = new Set<string>();
  function guess(prefix: string, path?: string) {
    const token = newToken(prefix);
    guesses.add(token);
    return ask(token, address, path);
  }

  test("a burst of guesses gets few lookups, and one warning with no token in it", async () => {
    const [replies, calls] = await server.counting(() => times(300, () => guess("hwk_")));
    expect(statusesOf(replies).sort()).toEqual([401, 429]);
    expect(calls.length).toBeLessThan(40);
    expect(warnings(address)).toMatchObject([{ at: "api", msg: expect.stringContaining("is limited") }]);
    expect([...guesses].filter((token) => JSON.stringify(server.logs).includes(token.slice(4)))).toEqual([]);
  });

  test("further guesses share their lookups, and tokens that were never seen still get in", async () => {
    const valid = await Promise.all(Object.values(KINDS).map((make) => make()));
    const ended = await server.other.tokens.create({ name: "ended" });
    await server.other.tokens.revoke(ended.id);
    const paths = [
      valid[3].path,
      "/app/none/poller/none",
      "/app/%00/poller/%00",
      valid[3].path?.replace("feed", "%00"),
    ];
    const [[wrong, right, { statusCode }], calls] = await server.counting(() =>
      Promise.all([
        times(400, (n) => (n % 2 ? guess("hwp_", paths[(n >> 1) % 4]) : guess(["hwk_", "hwc_", "hws_"][n % 3]))),
        times(4, (n) => ask(valid[n].token, address, valid[n].path)),
        ask(ended.token, address),
      ]),
    );
    expect([statusesOf(wrong), statusesOf(right), statusCode]).toEqual([[429], [200], 401]);
    expect(lookups(calls).length).toBeLessThanOrEqual(8);
    expect(warnings(address)).toHaveLength(1);

    const [again, later] = await server.counting(() => ask(valid[0].token, address));
    expect([again.statusCode, later.includes("sharedChecks.storedHashes")]).toEqual([200, false]);
  });

  test("more guesses than may wait do not keep out a valid token", async () => {
    const { token } = await KINDS["a portal token"]();
    const [replies, calls] = await server.counting(() =>
      times(MAX_WAITING + 100, (n) => (n === 500 ? ask(token, address) : guess("hwc_"))),
    );
    expect([replies[500].statusCode, statusesOf(replies)]).toEqual([200, [429, 200]]);
    expect(lookups(calls).length).toBeLessThanOrEqual(5);
  });

  test.runIf(ON_SQLITE)("Svix's SDK can read the 429, and another address gets its 401", async () => {
    await limit("127.0.0.1");
    await expect(new Svix("guess", { serverUrl: server.url }).application.list()).rejects.toMatchObject({
      code: 429,
      headers: { "retry-after": "1" },
      body: { code: "rate_limited" },
    });
    expect((await ask(newToken(), "198.51.100.2")).statusCode).toBe(401);
  });
});

describe.runIf(ON_SQLITE)("the configured token, from a guesser's address,", () => {
  async function limited(adminToken: string) {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
    onTestFinished(() => void vi.useRealTimers());
    const authenticator = new Authenticator(server.hooks.holders, adminToken);
    const answers: string[] = [];
    const send = (token: string, connection = {}) =>
      void authenticator
        .authenticate(token, { address: "192.0.2.9", connection, poller: undefined, log: { warn() {} } })
        .then((outcome) => answers.push(typeof outcome === "string" ? outcome : "admin"));
    const after = async (ms: number) => {
      await vi.advanceTimersByTimeAsync(ms);
      return answers.splice(0);
    };
    for (let n = 0; n <= MAX_FAILURES_A_MINUTE; n++) send(`first-${n}`);
    await after(0);
    return { send, after };
  }

  test("is answered no sooner than a wrong guess, except on a connection that has just sent it", async () => {
    const door = await limited(TOKEN);
    const connection = {};
    door.send("guess");
    door.send(TOKEN, connection);
    expect([await door.after(999), await door.after(1)]).toEqual([[], ["limited", "admin"]]);
    door.send(TOKEN, connection);
    expect(await door.after(0)).toEqual(["admin"]);
    door.send("another guess", connection);
    door.send(TOKEN, connection);
    expect([await door.after(999), await door.after(1)]).toEqual([[], ["limited", "admin"]]);
  });

  test("is not locked out by more guesses than may wait", async () => {
    const door = await limited(TOKEN);
    for (let n = 0; n < MAX_WAITING; n++) door.send(n === 7 ? TOKEN : `guess-${n}`);
    expect(await door.after(0)).toEqual(Array(MAX_WAITING).fill("limited").with(7, "admin"));
    door.send(TOKEN);
    expect(await door.after(1000)).toEqual(["admin"]);
  });

  test("never waits if it is too long to guess", async () => {
    const long = TOKEN.repeat(2);
    const door = await limited(long);
    door.send(long);
    expect(await door.after(0)).toEqual(["admin"]);
  });
});

test.runIf(ON_SQLITE)("an IPv6 address is limited with its /64, until a minute after its last guess", () => {
  const [failures, warn] = [new FailureLimit("api"), vi.fn()];
  for (let n = 0; n <= MAX_FAILURES_A_MINUTE; n++) failures.fail(`2001:db8:0:1::${n + 1}`, { warn });
  expect(warn.mock.calls.map(([fields]) => fields.address)).toEqual(["2001:db8:0:1::/64"]);
  expect(["2001:db8:0:1:ffff::", "2001:db8:0:2::1"].map((each) => failures.mustWait(each))).toEqual([true, false]);
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + MINUTE);
  expect(failures.mustWait("2001:db8:0:1::1")).toBe(false);
  clock.mockRestore();
});

// These two come last, because one limits every address and the other closes the server.
test("guesses from many addresses share their lookups too", async () => {
  const from = (n: number) => `2001:db8:${n.toString(16)}::1`;
  await times(400, (n) => ask(`wrong-${n}`, from(n)));
  const { token } = await KINDS["an API token"]();
  const [replies, calls] = await server.counting(() => times(400, (n) => ask(n ? newToken() : token, from(400 + n))));
  expect(statusesOf(replies)).toEqual([200, 401]);
  expect(lookups(calls).length).toBeLessThanOrEqual(3);
  expect(server.logs.filter(({ msg }) => msg?.startsWith("many addresses"))).toHaveLength(1);
});

test("a request that waits does not hold up the server's closing", async () => {
  await ask("starts-an-interval");
  // No check comes due from here on, so only the closing can end the wait.
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const arrived = new Promise((resolve) => server.api.server.once("request", resolve));
  const options = { agent: new Agent({ keepAlive: true }), headers: { authorization: "Bearer waits" } };
  const status = new Promise((resolve) =>
    get(`${server.url}/api/v1/whoami`, options, (response) => resolve(response.resume().statusCode)),
  );
  await arrived;
  await server.api.close().finally(() => vi.useRealTimers());
  // The status depends on whether this address's own limit, from the earlier tests, has run out.
  expect([401, 429]).toContain(await status);
});
