import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { parseNetwork } from "../../src/destinations/address-guard.js";
import { Connections } from "../../src/destinations/http/connections.js";
import { createDial } from "../../src/destinations/http/connector.js";
import { Exchange } from "../../src/destinations/http/exchange.js";
import { makeCertificate } from "../support/certificate.js";
import { serve } from "../support/cli.js";
import { tempDatabase } from "../support/database.js";
import { openInstance, withEndpoint } from "../support/instance.js";
import { hang, listen, startReceiver } from "../support/receiver.js";
import { ON_SQLITE, shareEndpoints } from "../support/shared.js";

const withSharedEndpoint = shareEndpoints();

const QUICK = { retrySchedule: ["10ms"] };
const errorCodes = (attempts: any[]) => attempts.map(({ error }) => error?.code ?? null);

describe("what the log says", () => {
  test("a response's status, size and text, a NUL included", async () => {
    const { publish, ended, attempts, receiver } = await withSharedEndpoint({
      answer: ({ response }) => response.writeHead(422).end("no\0 é"),
    });
    const id = await publish({ payload: { text: "a\0b" } });
    expect(await ended(id)).toMatchObject({ status: "failed", reason: "rejected" });
    expect(await attempts(id)).toMatchObject([
      {
        statusCode: 422,
        succeeded: false,
        response: "no\0 é",
        error: null,
        url: receiver.url,
        payloadBytes: receiver.arrivals[0].body.length,
      },
    ]);
  });

  test("DNS fails once, and the retry arrives", async () => {
    let asked = 0;
    const resolver = async () =>
      asked++ ? ["127.0.0.1"] : Promise.reject(Object.assign(new Error(), { code: "ESERVFAIL" }));
    const { hooks, receiver, publish, ended, attempts } = await withEndpoint({ options: { ...QUICK, resolver } });
    await hooks.endpoints.update("acme", "main", { url: `http://hooks.example:${receiver.port}/in?a=1#b` });
    const id = await publish();
    expect((await ended(id)).status).toBe("delivered");
    expect((await attempts(id))[0].error).toEqual({
      code: "dns",
      message: "The DNS lookup of hooks.example failed: ESERVFAIL.",
    });
    expect(receiver.arrivals).toMatchObject([{ path: "/in?a=1", headers: { host: `hooks.example:${receiver.port}` } }]);
  });

  test("a new connection is reset once, and the retry arrives", async () => {
    const { publish, ended, attempts } = await withSharedEndpoint({
      endpoint: QUICK,
      answer: ({ socket }, i) => (i ? 200 : socket.resetAndDestroy()),
    });
    const id = await publish();
    await ended(id);
    expect(errorCodes(await attempts(id))).toEqual(["connection_reset", null]);
  });

  test("a refused connection, and an answer that is not HTTP", async () => {
    const { hooks, publish, attempted } = await withSharedEndpoint();
    const server = createServer((socket) => socket.once("data", () => socket.end("220 mail ready\r\n\r\n")));
    await hooks.endpoints.update("acme", "main", { url: `http://127.0.0.1:${(await listen(server)).port}` });
    expect((await attempted(await publish(), 1))[0].error?.code).toBe("invalid_response");
    await once(server.close(), "close");
    expect((await attempted(await publish(), 1))[0].error?.code).toBe("connection_refused");
  });

  test("a timeout, which also closes the socket", async () => {
    const { publish, attempted, receiver } = await withSharedEndpoint({
      answer: hang,
      endpoint: { requestTimeout: "200ms" },
    });
    const [attempt] = await attempted(await publish(), 1);
    expect(attempt).toMatchObject({
      statusCode: 0,
      error: { code: "timeout", message: expect.stringContaining("200ms") },
    });
    expect(attempt.durationMs).toBeGreaterThan(150);
    await expect.poll(() => receiver.sockets.size).toBe(0);
  });

  test("a name that resolves to an address that is not allowed, which is never dialled", async () => {
    const { hooks, receiver, publish, attempted } = await withEndpoint({
      endpoint: { url: "https://hooks.example" },
      options: { allowNetwork: [], resolver: async () => ["127.0.0.1"] },
    });
    await hooks.endpoints.update("acme", "main", { url: `https://hooks.example:${receiver.port}` });
    expect((await attempted(await publish(), 1))[0].error?.code).toBe("blocked_address");
    expect(receiver.connections).toBe(0);
  });

  test("an address that was allowed when it was registered, and is no longer", async () => {
    const before = await withEndpoint({ start: false });
    const id = await before.publish();
    await (await openInstance({ database: before.database, allowNetwork: [] })).hooks.start();
    expect((await before.attempted(id, 1))[0].error?.code).toBe("blocked_address");
    expect(before.receiver.connections).toBe(0);
  });
});

describe("responses are bounded", () => {
  test("of an endless flood, 16 KiB is kept", async () => {
    const { publish, attempted, receiver } = await withSharedEndpoint({
      answer: ({ response }) => {
        const pour = () => response.write("x".repeat(100_000));
        response.writeHead(500).on("drain", pour);
        pour();
      },
    });
    expect((await attempted(await publish(), 1))[0]).toMatchObject({ statusCode: 500, response: "x".repeat(16_384) });
    await expect.poll(() => receiver.sockets.size).toBe(0);
  });

  test("a body that drips for ever ends at the timeout, and its status decides", async () => {
    const { publish, ended, attempts } = await withSharedEndpoint({
      endpoint: { requestTimeout: "1s" },
      answer: ({ response }) => {
        const drip = setInterval(() => response.write("."), 20);
        response.on("close", () => clearInterval(drip)).write(".");
      },
    });
    const id = await publish();
    expect((await ended(id)).status).toBe("delivered");
    expect(await attempts(id)).toMatchObject([{ statusCode: 200, error: { code: "timeout" } }]);
  });

  test("a redirect is a failure, and is not followed", async () => {
    const elsewhere = await startReceiver();
    const { publish, ended } = await withSharedEndpoint({
      endpoint: QUICK,
      answer: ({ response }) => response.writeHead(307, { location: elsewhere.url }).end(),
    });
    expect(await ended(await publish())).toMatchObject({ status: "failed", reason: "exhausted" });
    expect(elsewhere.connections).toBe(0);
  });

  test("interim responses come before the real one", async () => {
    const { publish, attempted } = await withSharedEndpoint({
      answer: ({ response }) => {
        response.writeEarlyHints({ link: "</a>; rel=preload" });
        return 201;
      },
    });
    expect((await attempted(await publish(), 1))[0].statusCode).toBe(201);
  });
});

describe("connections", () => {
  test("are kept alive, and one that the peer closes as it is reused costs no retry step", async () => {
    const { publish, ended, receiver } = await withSharedEndpoint({
      endpoint: { retrySchedule: [] },
      answer: ({ socket }, index) => (index === 2 ? socket.destroy() : 200),
    });
    await ended(await publish());
    await ended(await publish());
    expect(receiver.connections).toBe(1);
    const id = await publish();
    expect((await ended(id)).status).toBe("delivered");
    expect(receiver.connections).toBe(2);
  });

  test("that the peer resets after a while are in the log, like any request that it may have seen", async () => {
    const { publish, ended, attempts } = await withSharedEndpoint({
      endpoint: QUICK,
      answer: ({ socket }, index) => (index === 1 ? setTimeout(() => socket.resetAndDestroy(), 200) : 200),
    });
    await ended(await publish());
    const id = await publish();
    await ended(id);
    expect(errorCodes(await attempts(id))).toEqual(["connection_reset", null]);
  });

  test.each(["handshake", "proxy"])("that still wait for a %s are closed with the instance", async (stage) => {
    const { port, sockets } = await listen(createServer((socket) => socket.resume()));
    const options = stage === "proxy" ? { egressProxy: `http://127.0.0.1:${port}` } : {};
    const { hooks, publish } = await withEndpoint({ options, endpoint: { url: `https://127.0.0.1:${port}` } });
    await publish();
    await expect.poll(() => sockets.size).toBe(1);
    await hooks.close({ grace: "0s" });
    // Well before the connector's own five seconds would close it.
    await expect.poll(() => sockets.size, { timeout: 3000 }).toBe(0);
  });

  test("are not shared by at-most-once requests, which are never repeated", async () => {
    const { publish, ended, receiver } = await withSharedEndpoint({
      endpoint: { guarantee: "at-most-once" },
      answer: ({ socket }, index) => (index === 1 ? socket.destroy() : 200),
    });
    await ended(await publish());
    expect(await ended(await publish())).toMatchObject({ status: "failed", reason: "at_most_once" });
    expect([receiver.connections, receiver.arrivals.length]).toEqual([2, 2]);
  });

  test("that are idle are bounded over all origins", async () => {
    const policy = { allowNetwork: [parseNetwork("127.0.0.1")], allowHttp: false };
    const connections = new Connections(createDial({ policy, proxy: null, resolve: async () => [] }), 3);
    const receivers = await Promise.all(Array.from({ length: 8 }, () => startReceiver()));
    for (const { url } of receivers) {
      const request = {
        origin: url,
        path: "/",
        headers: [],
        body: Buffer.from("{}"),
        timeoutMs: 10_000,
        fresh: false,
      };
      await new Promise((done) => new Exchange(request, connections, done).dispatch());
    }
    await expect.poll(() => receivers.map(({ sockets }) => sockets.size)).toEqual([0, 0, 0, 0, 0, 1, 1, 1]);
    connections.close({ code: "interrupted", message: "" });
    await expect.poll(() => receivers.some(({ sockets }) => sockets.size > 0)).toBe(false);
  });
});

/** Tunnels only to loopback. */
async function startProxy(login?: string) {
  const targets: string[] = [];
  const server = createHttpServer().on("connect", (request, socket) => {
    targets.push(request.url!);
    if (login && request.headers["proxy-authorization"] !== `Basic ${btoa(login)}`)
      return void socket.end("HTTP/1.1 407 No\r\n\r\n");
    const upstream = connect(Number(request.url!.split(":").at(-1)), "127.0.0.1", () =>
      socket.write("HTTP/1.1 200 OK\r\n\r\n"),
    );
    upstream.on("error", () => socket.destroy());
    socket
      .on("close", () => upstream.destroy())
      .pipe(upstream)
      .pipe(socket);
  });
  return { targets, host: `127.0.0.1:${(await listen(server)).port}` };
}

describe("through an egress proxy", () => {
  test("CONNECT names the checked address, and a refused name never reaches the proxy", async () => {
    const proxy = await startProxy("user:p@ss");
    const resolver = async (name: string) => [name === "good.example" ? "127.0.0.1" : "127.0.0.2"];
    const { hooks, receiver, publish, attempted } = await withEndpoint({
      options: { egressProxy: `http://user:p%40ss@${proxy.host}`, resolver },
    });
    await hooks.endpoints.update("acme", "main", { url: `http://good.example:${receiver.port}` });
    expect((await attempted(await publish(), 1))[0].statusCode).toBe(204);
    expect(receiver.arrivals[0].headers).not.toHaveProperty("proxy-authorization");
    await hooks.endpoints.update("acme", "main", { url: `http://bad.example:${receiver.port}` });
    expect((await attempted(await publish(), 1))[0].error?.code).toBe("blocked_address");
    expect(proxy.targets).toEqual([`127.0.0.1:${receiver.port}`]);
  });

  test("the proxy's refusal is not taken for the endpoint's", async () => {
    const proxy = await startProxy("user:pass");
    const { publish, attempted, receiver } = await withEndpoint({ options: { egressProxy: `http://${proxy.host}` } });
    expect((await attempted(await publish(), 1))[0]).toMatchObject({
      statusCode: 0,
      error: { code: "proxy", message: expect.stringContaining("407") },
    });
    expect(receiver.connections).toBe(0);
  });
});

const WAYS = ON_SQLITE ? ["directly", "through a proxy"] : ["directly"];

test.each(WAYS)("TLS is verified %s, even if the environment says not to", async (way) => {
  const trusted = makeCertificate("localhost");
  const [good, stranger, plain] = [
    await startReceiver(undefined, trusted),
    await startReceiver(undefined, makeCertificate("localhost")),
    await startReceiver(),
  ];
  const flags = way === "directly" ? [] : ["--egress-proxy", `http://${(await startProxy()).host}`];
  const { call } = await serve(await tempDatabase(), flags, {
    NODE_EXTRA_CA_CERTS: trusted.path,
    NODE_TLS_REJECT_UNAUTHORIZED: "0",
  });
  await call("POST", "/app", { uid: "acme", name: "Acme" });
  const urls = [
    `https://localhost:${good.port}`,
    `https://127.0.0.1:${good.port}`,
    `https://localhost:${stranger.port}`,
    `https://localhost:${plain.port}`,
  ];
  for (const url of urls) await call("POST", "/app/acme/endpoint", { url, retrySchedule: [] });
  const { id } = (await call("POST", "/app/acme/msg", { eventType: "a", payload: {} })).json;

  const attempts = async () => (await call("GET", `/app/acme/attempt/msg/${id}`)).json.data;
  await expect.poll(attempts).toHaveLength(4);
  const all = await attempts();
  expect(errorCodes(urls.map((url) => all.find((attempt: any) => attempt.url === url)))).toEqual([
    null,
    "tls",
    "tls",
    "tls",
  ]);
  expect([good.arrivals.length, stranger.arrivals.length]).toEqual([1, 0]);
  expect((good.arrivals[0].socket as any).servername).toBe("localhost");
});
