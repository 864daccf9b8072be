import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { beforeAll, describe, expect, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { launch, ROOT } from "../support/cli.js";
import { customer } from "../support/customer.js";
import { startApi, TOKEN } from "../support/http.js";
import { listen, startReceiver } from "../support/receiver.js";

const CACHE = `${ROOT}node_modules/.cache/interop`;
const CLASS_PATH = `${CACHE}/java-class-path`;
const JVM = ["-Dfile.encoding=UTF-8", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"];
const MAVEN_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath";

/** Each language's program makes the same calls, and prints the replies as its client has decoded them. */
const CLIENTS = [
  {
    language: "python",
    major: 2,
    install: ["python3", "-m", "pip", "install", "--quiet", "--target", `${CACHE}/python`, "-r", "requirements.txt"],
    command: () => ["python3", "client.py"],
  },
  {
    language: "go",
    major: 1,
    install: ["go", "build", "-buildvcs=false", "-o", `${CACHE}/go`, "."],
    command: () => [`${CACHE}/go`],
  },
  {
    language: "java",
    major: 1,
    install: ["mvn", "-q", "-B", MAVEN_GOAL, `-Dmdep.outputFile=${CLASS_PATH}`],
    command: () => ["java", ...JVM, "-cp", readFileSync(CLASS_PATH, "utf8"), "Client.java"],
  },
  {
    language: "rust",
    major: 2,
    install: ["cargo", "build", "--quiet", "--locked", "--target-dir", `${CACHE}/rust`],
    command: () => [`${CACHE}/rust/debug/interop`],
  },
];

const payloadOf = (n: number) => ({ n, name: "Zoë ☃" });
const refused = (status: number, code: string) => ({ status, body: { code, detail: expect.any(String) } });
const orders = (...numbers: number[]) => numbers.map((n) => ({ eventId: `order-${n}` }));

describe.each(CLIENTS)("Svix's $language client", ({ language, major, install, command }) => {
  const cwd = `${ROOT}test/interop/svix/${language}`;

  async function run(part: string, env: Record<string, string>) {
    const [program, ...args] = [...command(), part];
    const options = { cwd, env: { ...env, PYTHONPATH: `${CACHE}/python` } };
    const { code, stdout, stderr } = await launch(program, args, options).exited;
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }

  beforeAll(async () => {
    mkdirSync(CACHE, { recursive: true });
    const { code, stdout, stderr } = await launch(install[0], install.slice(1), { cwd, atEnd: () => {} }).exited;
    expect(code, stdout + stderr).toBe(0);
  }, 20 * 60_000);

  test("makes its main calls, and verifies a delivery", async () => {
    const { hooks, url } = await startApi();
    const { id: appId } = await hooks.apps.create({ uid: "acme", name: "Acme" });
    const poller = await hooks.endpoints.create("acme", { uid: "feed", kind: "poller" });
    // The second and third messages fail for good at their first attempt, so one can be resent and one recovered.
    const receiver = await startReceiver(({ id, text, response }) => {
      const first = receiver.arrivals.filter((each) => each.id === id).length === 1;
      return first && JSON.parse(text).n > 1 ? void response.writeHead(422).end("Not now") : 204;
    });
    // A program connects to this port to wait for the server, so that it needs no loop and no second HTTP client.
    const settling = createServer(async (socket) => {
      await drain(hooks);
      const { text: body, headers } = receiver.arrivals.at(-1)!;
      socket.end(JSON.stringify({ body, headers }));
    });
    const secret = `whsec_${randomBytes(24).toString("base64")}`;

    const seen = await run("main-calls", {
      SERVER_URL: url,
      TOKEN,
      APP: "acme",
      SECRET: secret,
      POLLER_TOKEN: poller.token!,
      RECEIVER_URL: `${receiver.url}/hook`,
      SETTLE_PORT: String((await listen(settling)).port),
    });

    const [third, second, first] = (await hooks.messages.list("acme")).data.map(({ id }) => id);
    const filter = { [major === 1 ? "filterTypes" : "eventTypes"]: ["invoice.paid"] };
    const endpoint = { id: expect.stringMatching(/^ep_/), uid: "main", url: `${receiver.url}/hook`, ...filter };
    const failure = { status: 2, responseStatusCode: 422, response: "Not now", endpointId: seen.endpoint.id };
    expect(seen).toMatchObject({
      app: { id: expect.stringMatching(/^app_/), uid: "other", name: "Zoë", metadata: { plan: "pro" } },
      appConflict: refused(409, "conflict"),
      appAgain: seen.app,
      appPatched: { id: seen.app.id, name: "Renamed", metadata: { plan: "pro" } },
      appPage1: { data: [{ id: appId }], done: false },
      appPage2: { data: [{ uid: "other" }], done: true },
      appGone: refused(404, "not_found"),

      type: { name: "invoice.paid", description: "Paid", schemas: { 1: { type: "object" } } },
      typeArchived: { name: "old", archived: true },
      types: { data: [{ name: "invoice.paid", description: "Settled" }], done: true },

      endpoint,
      endpointInvalid: { status: 422, body: { detail: [{ loc: ["body", "url"] }] } },
      endpointPatched: { ...endpoint, description: "Billing" },
      endpointGone: refused(404, "not_found"),
      headers: { headers: { "x-team": "billing", "x-region": "eu" }, sensitive: ["authorization"] },
      secret: { key: secret },
      secretRotated: { key: expect.stringMatching(/^whsec_/) },

      message: { id: first, eventId: "order-1", eventType: "invoice.paid" },
      messageAgain: seen.message,
      messageConflict: refused(409, "conflict"),
      messageRead: { id: second, payload: payloadOf(2) },
      messagePage1: { data: orders(3, 2), done: false },
      messagePage2: { data: orders(1), done: true },

      statsBefore: { success: 1, fail: 2, pending: 0, sending: 0 },
      failedAttempts: { data: [failure, failure] },
      attempt: { ...failure, id: seen.failedAttempts.data[0].id },
      attempts: {
        data: [
          { msgId: second, status: 0, responseStatusCode: 204, triggerType: 1 },
          { msgId: second, ...failure, triggerType: 0 },
        ],
      },
      recovery: { task: "endpoint.recover", status: "finished" },
      statsAfter: { success: 3, fail: 0, pending: 0, sending: 0 },
      attemptedMessages: { data: [third, second, first].map((id) => ({ id, status: 0 })) },
      attemptedEndpoints: { data: expect.arrayContaining([expect.objectContaining({ uid: "main", status: 0 })]) },
      // The delivery is checked with the old secret, with the new one, and with a changed body.
      verified: [true, true, false],

      poll1: { data: [{ payload: payloadOf(1) }, { payload: payloadOf(2) }], done: false },
      poll2: { data: [{ id: third, payload: payloadOf(3) }], done: true },

      portal: { url: `${url}/portal#token=${seen.portal.token}` },
      portalEndpoints: { data: [{ uid: "main" }, { uid: "feed" }] },
      portalElsewhere: refused(404, "not_found"),
      portalEnded: refused(401, "authentication_failed"),

      usage: {
        task: "application.stats",
        status: "finished",
        data: { appStats: expect.arrayContaining([{ appId, appUid: "acme", messageDestinations: 5 }]) },
      },
      subscribed: {
        task: "event-type.aggregate",
        status: "finished",
        data: {
          event_types: [
            { appId, explicitlySubscribedEventTypes: ["invoice.paid"], hasCatchAllEndpoint: true },
            { appId: seen.app.id, explicitlySubscribedEventTypes: [], hasCatchAllEndpoint: false },
          ],
        },
      },

      ...(major === 2 && {
        rotation: seen.secretRotated,
        pollerRotation: { key: await hooks.endpoints.getSecret("acme", "feed") },
        attemptStats: { success: 3, fail: 2, canceled: 0 },
      }),
    });
    expect(seen.secretRotated.key).not.toBe(secret);
    expect(receiver.arrivals.map(({ id }) => id).slice(3)).toEqual([second, third]);
    const { text, headers } = receiver.arrivals[4];
    expect(JSON.parse(text)).toEqual(payloadOf(3));
    expect(headers).toMatchObject({ "x-team": "billing", "x-region": "eu", authorization: "Bearer t" });
  });

  test("imports and exports an environment", async () => {
    const { hooks, url } = await startApi();
    const paid = { name: "invoice.paid", description: "Paid", schemas: { 1: { type: "object" } } };
    await hooks.eventTypes.create(paid);
    const { environment } = await run("environment", { SERVER_URL: url, TOKEN, APP: "none" });
    expect(environment).toMatchObject({ eventTypes: [paid, { name: "user.created", description: "Imported" }] });
  });

  test("reads pages with values that its models have no room for", async () => {
    const { hooks, url } = await startApi();
    const { app, publish, arrived } = await customer(hooks, { throttleRate: 100_000 });
    for (const rawPayload of ['{"n": 1}', "a;b"]) await publish({ type: "raw", payload: undefined, rawPayload });
    await publish({ type: "list", payload: [1] });
    await publish({ type: "other" });

    expect(await run("odd-values", { SERVER_URL: url, TOKEN, APP: app })).toEqual({
      payloads: [{ raw: "[1]" }, { raw: "a;b" }, { n: 1 }],
      throttleRate: 65_535,
    });
    const message = await hooks.messages.get(app, "order:1+a");
    expect([message.channels, await arrived()]).toEqual([["org:1+eu"], expect.arrayContaining([message.id])]);
    expect((await hooks.eventTypes.get("invoice.paid")).description).toBe(language);

    // The same program runs with a token from which payloads and secrets are hidden.
    const { token } = await hooks.tokens.create({ name: "limited", scopes: ["read", "write", "publish"] });
    const other = await customer(hooks);
    await other.publish({ type: "raw", payload: undefined, rawPayload: "a;b" });
    expect((await run("odd-values", { SERVER_URL: url, TOKEN: token, APP: other.app })).payloads).toEqual([{}]);
  });
});
