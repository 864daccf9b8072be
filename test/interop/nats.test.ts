import { connect as connectTcp } from "node:net";
import { TLSSocket } from "node:tls";
import { getResolveFn, nkeys } from "@nats-io/transport-node";
import { describe, expect, onTestFinished, test } from "vitest";
import { nats as destination } from "../../src/destinations/nats/destination.js";
import { natsInput } from "../../src/sending/inputs/kinds/nats.js";
import { flood, listen, numbered, openClient, readInput, withBrokerEndpoint } from "../support/broker-clients.js";
import { makeCertificate } from "../support/certificate.js";
import { share } from "../support/shared.js";
import { start } from "./brokers/nats.js";

// What is particular to NATS. brokers.test.ts has what every broker promises.

const broker: any = share(async (atEnd) => {
  const started = await start({ settings: "max_payload: 65536" });
  atEnd(started.stop);
  return started;
});
const clientOf = (config: object, endpointId?: string) => openClient(destination, config, endpointId);
const read = (config: object, accept?: (records: any[]) => unknown) => readInput(natsInput, config, accept);
const texts = (records: { body: Buffer }[]) => records.map(({ body }) => String(body));

async function startWith(settings: string) {
  const started = await start({ settings });
  onTestFinished(started.stop);
  return started;
}
/** The client got as far as publishing, so the server had let it in. */
const SIGNED_IN = /No JetStream stream/;
const sendTo = async (config: object) => (await clientOf({ subject: "orders", ...config })).send("msg_1");

describe("an endpoint", () => {
  test("sends the message's id for deduplication, and logs its place in the stream", async () => {
    const { config, read } = await broker.target("first");
    const subject = "first.{type}";
    const { publish, ended, attempts, hooks } = await withBrokerEndpoint({
      kind: "nats",
      config: { ...config, subject },
    });
    const id = await publish();
    await ended(id);
    const url = `${config.servers}/${subject}`;
    expect(await attempts(id)).toMatchObject([{ succeeded: true, response: "first:1", url }]);
    expect(await read()).toMatchObject([{ headers: { "nats-msg-id": id } }]);
    expect((await (await broker.bare()).jsm.streams.getMessage("first", { seq: 1 })).subject).toBe(
      "first.invoice.paid",
    );
    expect(await hooks.endpoints.testConnection("acme", { endpoint: "main" })).toEqual({ error: null });
  });

  test("stores a retry once, and another endpoint's copy of the same message too", async () => {
    const { config, read } = await broker.target("shared");
    const [one, other] = [await clientOf(config, "ep_1"), await clientOf({ ...config, subject: "shared.b" }, "ep_2")];
    const places = [];
    for (const client of [one, other, one, other]) places.push(await client.send("msg_1"));
    expect(places).toEqual(["shared:1", "shared:2", "shared:1", "shared:2"]);
    expect((await read()).map(({ headers }: any) => headers["nats-msg-id"])).toEqual(["msg_1", "msg_1.ep_2"]);
  });

  test("stores its copy when the earlier one has gone, so that nobody can say whose it was", async () => {
    const { config, read } = await broker.target("consumed");
    await (await clientOf(config, "ep_1")).send("msg_1");
    await (await broker.bare()).jsm.streams.deleteMessage("consumed", 1);
    expect(await (await clientOf(config, "ep_2")).send("msg_1")).toBe("consumed:2");
    expect(await read()).toHaveLength(1);
  });

  test("fails while the stream is full, and stores the message once there is room", async () => {
    const { config, read } = await broker.target("full", { max_msgs: 1, discard: "new" });
    const { send } = await clientOf(config);
    await send("msg_1");
    for (const _ of [1, 2, 3]) await expect(send("msg_2")).rejects.toThrow(/maximum messages exceeded/);
    await (await broker.bare()).jsm.streams.purge("full");
    await send("msg_2");
    expect(texts(await read())).toEqual(["msg_2"]);
  });

  test("fails when no stream takes the subject, even if a subscriber answers", async () => {
    const client = await clientOf({ servers: `127.0.0.1:${broker.port}`, subject: "nowhere" });
    await expect(client.test()).rejects.toThrow("No JetStream stream takes the subject nowhere");
    await expect(client.send("msg_1")).rejects.toThrow("No JetStream stream takes the subject nowhere");
    const { connection } = await broker.bare();
    const answers = ["{}", "thanks"];
    connection.subscribe("nowhere", { max: 2, callback: (_: unknown, message: any) => message.respond(answers.pop()) });
    await connection.flush();
    for (const _ of [1, 2])
      await expect(client.send("msg_1")).rejects.toThrow("Something other than a JetStream stream");
  });

  test("fails a message for good if it is over the server's or the stream's limit, and no other", async () => {
    const { config, read } = await broker.target("small", { max_msg_size: 2000 });
    const { send } = await clientOf(config);
    const sizes = [10, 65_530, 3000, 10];
    const results = await Promise.allSettled(sizes.map((size, at) => send(`msg_${at}`, { body: Buffer.alloc(size) })));
    const tooLarge = (words: RegExp) => ({ reason: { name: "PermanentError", message: expect.stringMatching(words) } });
    expect(results).toMatchObject([
      { value: "small:1" },
      tooLarge(/too large.*max_payload is 65536/),
      tooLarge(/too large for the stream/),
      { value: "small:2" },
    ]);
    expect(await read()).toHaveLength(2);
  });

  test("lets neither a forwarded header nor an event's type give the server an order", async () => {
    const { config, read } = await broker.target("orders", { allow_rollup_hdrs: true });
    const { send } = await clientOf({ ...config, subject: "orders.{type}" });
    await send("msg_1");
    await send("msg_2", { type: "a b..>", headers: { "nats-rollup": "all", "x-note": "Nats-Rollup: all" } });
    expect(texts(await read())).toEqual(["msg_1", "msg_2"]);
    expect((await (await broker.bare()).jsm.streams.getMessage("orders", { seq: 2 })).subject).toBe("orders.a_b._._");
  });

  test("goes on over a new connection after very many messages, and fails none", async () => {
    const { config } = await broker.target("x".repeat(200), { storage: "memory", max_msgs: 10 });
    const proxy = await listen((socket) => {
      const server = connectTcp(broker.port, "127.0.0.1").on("error", () => {});
      socket.pipe(server).pipe(socket);
    });
    const { send } = await clientOf({ ...config, servers: `127.0.0.1:${proxy.port}` });
    const lane = async (name: number) => {
      for (let count = 0; count < 100; count++) await send(`msg_${name}_${count}`);
    };
    await Promise.all(Array.from({ length: 200 }, (_, name) => lane(name)));
    await expect.poll(() => proxy.sockets.map(({ destroyed }) => destroyed)).toEqual([true, false]);
  });

  test("refuses a bad configuration when it is saved", async () => {
    const { config } = await broker.target("checked");
    const { hooks } = await withBrokerEndpoint({ kind: "nats", config });
    for (const [changes, words] of [
      [{ servers: `${config.servers}, tls://127.0.0.2` }, /config.servers: 127.0.0.2 is not a public address/],
      [{ servers: ["nats://me:hunter2@127.0.0.1"] }, /must hold no login/],
      [{ servers: "ws://127.0.0.1" }, /must be addresses such as/],
      [{ servers: " , " }, /must name from 1 to 10/],
      [{ subject: "orders.*" }, /no spaces or wildcards/],
      [{ subject: "$JS.API.STREAM.PURGE.checked" }, /must not start with/],
      [{ user: "me", token: "hunter2" }, /only one of/],
      [{ creds: "/etc/nats/user.creds" }, /not its path/],
      [{ ca: "not PEM" }, /config.ca/],
      [{ identity: String(makeCertificate("me", "ec").cert) }, /config.identity/],
    ] as const)
      await expect(hooks.endpoints.update("acme", "main", { config: changes })).rejects.toThrow(words);
  });
});

describe("signing in", () => {
  test("works with a password or an NKey, and says when it is refused", async () => {
    const pair = nkeys.createUser();
    const publisher = `{ user: publisher, password: hunter2, permissions: { publish: ["orders"] } }`;
    const { port } = await startWith(`authorization { users: [${publisher}, { nkey: ${pair.getPublicKey()} }] }`);
    const login = { servers: `127.0.0.1:${port}`, user: "publisher", password: "hunter2" };
    await expect(sendTo(login)).rejects.toThrow(SIGNED_IN);
    await expect((await clientOf({ ...login, subject: "orders" })).test()).resolves.toBeUndefined();
    await expect(sendTo({ ...login, subject: "other" })).rejects.toThrow(/Permissions Violation/);
    await expect(sendTo({ ...login, password: "wrong" })).rejects.toThrow(/Authorization Violation/);
    await expect(sendTo({ servers: login.servers, nkey: String(Buffer.from(pair.getSeed())) })).rejects.toThrow(
      SIGNED_IN,
    );
  });

  test("works with a token", async () => {
    const { port } = await startWith("authorization { token: hunter2 }");
    await expect(sendTo({ servers: `127.0.0.1:${port}`, token: "hunter2" })).rejects.toThrow(SIGNED_IN);
    await expect(sendTo({ servers: `127.0.0.1:${port}` })).rejects.toThrow(/Authorization Violation/);
  });

  test("works with a credentials file, as a form sends it", async () => {
    const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
    const user = nkeys.createUser();
    const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");
    function jwt(issuer: any, subject: any, nats: object) {
      const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...nats, version: 2 } };
      const signed = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode(claims)}`;
      return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
    }
    const unlimited = { subs: -1, data: -1, payload: -1 };
    const limits = { ...unlimited, conn: -1, imports: -1, exports: -1, wildcards: true };
    const known = [system, account].map(
      (each) => `${each.getPublicKey()}: "${jwt(operator, each, { type: "account", limits })}"`,
    );
    const { port } = await startWith(
      `operator: "${jwt(operator, operator, { type: "operator" })}"\nsystem_account: ${system.getPublicKey()}\n` +
        `resolver: MEMORY\nresolver_preload { ${known.join(", ")} }`,
    );
    const creds = [
      ...[
        "-----BEGIN NATS USER JWT-----",
        jwt(account, user, { type: "user", ...unlimited }),
        "------END NATS USER JWT------",
      ],
      ...["", "-----BEGIN USER NKEY SEED-----", Buffer.from(user.getSeed()), "------END USER NKEY SEED------"],
    ].join("\r\n");
    await expect(sendTo({ servers: `127.0.0.1:${port}`, creds })).rejects.toThrow(SIGNED_IN);
  });
});

describe("a connection", () => {
  test("verifies the server's certificate and name, and shows its own", async () => {
    const [server, client] = [makeCertificate("nats.test", "ec"), makeCertificate("client", "ec")];
    const files = `cert_file: "${server.path}", key_file: "${server.keyPath}", ca_file: "${client.path}"`;
    const { port } = await startWith(`tls { ${files}, verify: true, timeout: 20 }`);
    const good = {
      servers: `tls://nats.test:${port}`,
      ca: String(server.cert),
      identity: `${client.key}${client.cert}`,
    };
    await expect(sendTo(good)).rejects.toThrow(SIGNED_IN);
    await expect(sendTo({ ...good, ca: undefined })).rejects.toThrow(/self.signed/);
    for (const host of ["other.test", "127.0.0.1"])
      await expect(sendTo({ ...good, servers: `tls://${host}:${port}` })).rejects.toThrow(/does not match/);
    await expect(sendTo({ ...good, identity: undefined })).rejects.toThrow(/certificate|closed|ECONNRESET|EPIPE/);
  });

  test("can start with TLS", async () => {
    const { key, cert } = makeCertificate("nats.test", "ec");
    const proxy = await listen((socket) => {
      const secured = new TLSSocket(socket, { isServer: true, key, cert }).on("error", () => {});
      secured.pipe(connectTcp(broker.port, "127.0.0.1").on("error", () => {})).pipe(secured);
    });
    const { config } = await broker.target("proxied");
    const servers = `tls://nats.test:${proxy.port}`;
    expect(await sendTo({ ...config, servers, ca: String(cert), tlsFirst: true })).toBe("proxied:1");
  });

  test("sends nothing to a server that does not offer the TLS that was asked for", async () => {
    const { port, sockets } = await listen((socket) => socket.resume().write('INFO {"version":"2.9.10"}\r\n'));
    await expect(sendTo({ servers: `tls://127.0.0.1:${port}`, token: "hunter2" })).rejects.toThrow(/TLS is required/);
    await expect.poll(() => sockets[0]?.destroyed).toBe(true);
    expect(sockets[0]?.bytesRead).toBe(0);
  });

  test("goes to no address that the guard refuses, whether it is given or advertised", async () => {
    const refused = await listen(() => {}, "127.0.0.2");
    await expect(sendTo({ servers: `elsewhere.test:${refused.port}` })).rejects.toThrow(/Blocked address/);
    const advertising = await listen((socket) => {
      socket.write(`INFO ${JSON.stringify({ version: "2.9.10", connect_urls: [`127.0.0.2:${refused.port}`] })}\r\n`);
      socket.on("data", (data) =>
        data.includes("PUB") ? socket.end() : data.includes("PING") && socket.write("PONG\r\n"),
      );
    });
    const { send } = await clientOf({ servers: `127.0.0.1:${advertising.port}`, subject: "orders" });
    for (const _ of [1, 2]) await expect(send("msg_1")).rejects.toThrow("The server closed the connection.");
    expect([advertising.sockets.length, refused.sockets.length]).toEqual([2, 0]);
  });

  test("passes over a server that hangs, and leaves the host's own NATS client alone", async () => {
    const { config } = await broker.target("second");
    const hostsResolver = getResolveFn();
    const silent = await listen((socket) => socket.resume());
    expect(await sendTo({ ...config, servers: [`127.0.0.1:${silent.port}`, config.servers] })).toBe("second:1");
    expect(silent.sockets[0]?.destroyed).toBe(true);
    expect([typeof hostsResolver, getResolveFn()]).toEqual(["function", hostsResolver]);
  });

  const GREETED = 'INFO {"version":"2.9.10"}\r\n';
  test.each([
    ["is not NATS", "HTTP/1.1 400 Bad Request\r\n\r\n", /does not speak the NATS protocol/],
    ["greets with no version", "INFO null\r\n", /does not speak the NATS protocol/],
    ["goes on with nonsense", `${GREETED}PONG\r\n?`, /does not speak the NATS protocol/],
    ["greets without end", "INFO ", /far more than it was asked for/],
    ["sends a line without end", `${GREETED}PONG\r\nMSG `, /does not speak the NATS protocol/],
    ["sends a huge message", `${GREETED}PONG\r\nMSG a 1 60000000\r\n`, /far more than it was asked for/],
  ])("ends when the server %s", async (_, start, words) => {
    let flooding: Promise<number> | undefined;
    const { port } = await listen((socket) => {
      const greeting = start.startsWith(GREETED) ? GREETED : "";
      const goOn = () => {
        socket.write(start.slice(greeting.length));
        flooding = flood(socket, Buffer.alloc(65_536, "x"));
      };
      socket.write(greeting);
      if (greeting) socket.once("data", goOn);
      else goOn();
    });
    await expect(sendTo({ servers: `127.0.0.1:${port}` })).rejects.toThrow(words);
    expect(await flooding).toBeLessThan(32 * 2 ** 20);
  });
});

describe("an input", () => {
  test.each(["limits", "workqueue", "interest"])(
    "keeps the order after a crash, on a stream with %s retention",
    async (retention) => {
      const { config, produce, unacknowledged } = await broker.source(retention, { retention });
      const dying = read(config, () => {
        dying.crash();
        throw new Error("gone");
      });
      await expect.poll(() => dying.lags).toContain(0);
      await produce(numbered(20));
      await dying.ended;
      await produce(numbered(600, 20));
      expect(await read(config).bodies(620)).toEqual(texts(numbered(620)));
      await expect.poll(unacknowledged).toBe(0);
    },
  );

  test("keeps the order when another client takes records and dies", async () => {
    const { config, produce } = await broker.source("stolen");
    const reader = read(config);
    await expect.poll(() => reader.lags).toContain(0);
    const { connection } = await broker.bare();
    const taken: unknown[] = [];
    connection.subscribe("thief", { callback: (_: unknown, message: unknown) => taken.push(message) });
    connection.publish("$JS.API.CONSUMER.MSG.NEXT.stolen.hookwright-inp_1", "1", { reply: "thief" });
    await connection.flush();
    await produce(numbered(200));
    await expect.poll(() => taken).toHaveLength(1);
    expect(await reader.bodies(200)).toEqual(texts(numbered(200)));
  });

  test("holds a bounded number of records, and acknowledges none that was not accepted", async () => {
    const { config, produce, unacknowledged } = await broker.source("backlog");
    await produce(numbered(2000));
    const { jsm } = await broker.bare();
    const failing = read(config, async () => {
      await expect
        .poll(async () => (await jsm.consumers.info("backlog", "hookwright-inp_1")).num_ack_pending)
        .toBe(256);
      throw new Error("The database is down.");
    });
    expect(await failing.ended).toBe("The database is down.");
    expect(failing.lags[0]).toBe(2000);
    expect((await jsm.consumers.info("backlog", "hookwright-inp_1")).ack_floor.stream_seq).toBe(0);
    const reader = read(config);
    expect(await reader.bodies(2000)).toEqual(texts(numbered(2000)));
    expect(await reader.stop()).toBe("stopped");
    await expect.poll(unacknowledged).toBe(0);
  });

  test("gives a record the same id when it comes again, and another in a stream that was made again", async () => {
    const first = await broker.source("remade");
    await first.produce([{ id: "a", key: "order-1", body: "1", headers: { "X-App": "acme" } }]);
    let refused: any;
    await read(first.config, (records) => {
      [refused] = records;
      throw new Error("The database is down.");
    }).ended;
    const reader = read(first.config);
    await reader.bodies(1);
    expect(reader.accepted).toEqual([refused]);
    expect(refused).toMatchObject({
      position: "remade@1",
      key: "order-1",
      headers: { "x-app": "acme", "nats-subject": "remade" },
    });

    await (await broker.bare()).jsm.streams.delete("remade");
    expect(await reader.ended).toMatch(/deleted|not found/);
    await (await broker.source("remade")).produce([{ id: "a", body: "1" }]);
    const next = read(first.config);
    await next.bodies(1);
    expect(next.accepted[0]).toMatchObject({ position: "remade@1", id: expect.not.stringMatching(refused.id) });
  });

  test("reads only new records of one subject, and follows a change of that subject", async () => {
    const { config } = await broker.source("some");
    const { js } = await broker.bare();
    await js.publish("some.a", "old");
    for (const subject of ["some.a", "some.b"]) {
      const reader = read({ ...config, subject, startAt: "new", keyHeader: "Nats-Subject" });
      await expect.poll(() => reader.lags).toContain(0);
      for (const each of ["some.other", subject]) await js.publish(each, each);
      await reader.bodies(1);
      await reader.stop();
      expect(reader.accepted).toMatchObject([{ key: subject, body: Buffer.from(subject) }]);
    }
  });

  test("needs only the permissions that the manual lists", async () => {
    const calls = ["INFO", "CREATE", "MSG.NEXT"].map((call) => `$JS.API.CONSUMER.${call}.allowed.>`);
    const permissions = JSON.stringify({ publish: [...calls, "$JS.ACK.>"], subscribe: ["_INBOX.>"] });
    const users = `{ user: admin, password: a }, { user: reader, password: b, permissions: ${permissions} }`;
    const guarded = await startWith(`authorization { users: [${users}] }\nno_auth_user: admin`);
    const { config, produce, unacknowledged } = await guarded.source("allowed");
    await produce(numbered(2));
    expect(await read({ ...config, user: "reader", password: "b" }).bodies(2)).toEqual(["0", "1"]);
    await expect.poll(unacknowledged).toBe(0);
  });

  test("reads through a named consumer, unless that could lose records", async () => {
    const { config, produce } = await broker.source("named");
    await produce(numbered(2));
    const { jsm } = await broker.bare();
    await jsm.consumers.add("named", { durable_name: "good", ack_policy: "explicit" });
    await jsm.consumers.add("named", { durable_name: "lossy", ack_policy: "explicit", max_deliver: 3 });
    expect(await read({ ...config, consumer: "good" }).bodies(2)).toEqual(["0", "1"]);
    expect(await read({ ...config, consumer: "lossy" }).ended).toMatch(/no limit on deliveries/);
    expect(await read({ ...config, stream: "missing" }).ended).toMatch(/stream not found/);
  });
});
