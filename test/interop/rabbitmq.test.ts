import { connect as connectTcp, type Socket } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { rabbitmq as destination } from "../../src/destinations/rabbitmq/destination.js";
import { rabbitmqInput } from "../../src/sending/inputs/kinds/rabbitmq.js";
import { flood, listen, numbered, openClient, readInput, withBrokerEndpoint } from "../support/broker-clients.js";
import { issue } from "../support/certificate.js";
import { share } from "../support/shared.js";
import { freePort } from "./brokers/process.js";
import { start } from "./brokers/rabbitmq.js";

// What is particular to RabbitMQ. brokers.test.ts has what every broker promises.

const broker: any = share(async (atEnd) => {
  const root = issue("root", {}, atEnd);
  const [server, client] = [issue("server", { by: root }, atEnd), issue("guest", { by: root }, atEnd)];
  const tlsPort = await freePort();
  const settings = [
    "max_message_size = 65536",
    `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
    `ssl_options.certfile = ${server.path}`,
    `ssl_options.keyfile = ${server.keyPath}`,
    `ssl_options.cacertfile = ${root.path}`,
    "ssl_options.verify = verify_peer",
    "ssl_cert_login_from = common_name",
    "auth_mechanisms.1 = PLAIN",
    "auth_mechanisms.2 = EXTERNAL",
  ];
  const started = await start({ settings: settings.join("\n"), plugins: ["rabbitmq_auth_mechanism_ssl"] });
  atEnd(started.stop);
  return { ...started, tlsPort, ca: root.cert, identity: client.key + client.cert };
});
const clientOf = (config: object) => openClient(destination, { uri: broker.uri, ...config });
const read = (config: object, accept?: (records: any[]) => unknown) => readInput(rabbitmqInput, config, accept);
const texts = (records: { body: Buffer }[]) => records.map(({ body }) => String(body));
const sendTo = async (config: object) => (await clientOf({ routingKey: "orders", ...config })).send("msg_1");
const outcomes = async (sends: Promise<unknown>[]) =>
  (await Promise.allSettled(sends)).map((result) => ("reason" in result ? String(result.reason) : "delivered"));

/** Passes connections on to the broker. After `takeOver`, the newest gets none of its answers, and the test may write its own. */
async function proxy() {
  const servers: Socket[] = [];
  const { port, sockets } = await listen((socket) => {
    const server = connectTcp(broker.port, "127.0.0.1").on("error", () => {});
    socket.on("close", () => server.destroy());
    servers.push(server);
    socket.pipe(server).pipe(socket);
  });
  const takeOver = () => {
    servers.at(-1)?.unpipe();
    return sockets.at(-1) as Socket;
  };
  return { uri: `amqp://127.0.0.1:${port}`, takeOver };
}

function frame(type: number, payload: Buffer) {
  const head = Buffer.from([type, 0, 1, 0, 0, 0, 0]);
  head.writeUInt32BE(payload.length, 3);
  return Buffer.concat([head, payload, Buffer.from([0xce])]);
}

describe("an endpoint", () => {
  test("sends a persistent message with its id and type, routed by that type", async () => {
    const { read } = await broker.target("invoices");
    await (await broker.bare()).channel.bindQueue("invoices", "amq.topic", "hooks.invoice.*");
    const config = { uri: broker.uri, exchange: "amq.topic", routingKey: "hooks.{type}" };
    const { publish, ended, attempts } = await withBrokerEndpoint({ kind: "rabbitmq", config });
    const id = await publish();
    await ended(id);
    const url = `amqp://127.0.0.1:${broker.port}/amq.topic/hooks.{type}`;
    expect(await attempts(id)).toMatchObject([{ succeeded: true, url }]);
    const properties = { deliveryMode: 2, messageId: id, type: "invoice.paid", contentType: "application/json" };
    expect(await read()).toMatchObject([{ properties }]);
  });

  test("fails each message that no queue takes, and no other", async () => {
    const { read } = await broker.target("routed");
    const { send } = await clientOf({ routingKey: "{type}" });
    const types = Array.from({ length: 60 }, (_, at) => (at % 3 ? "routed" : "unrouted"));
    const failure = "Error: The message was not routed: no queue has the name unrouted.";
    expect(await outcomes(types.map((type, at) => send(`msg_${at}`, { type })))).toEqual(
      types.map((type) => (type === "routed" ? "delivered" : failure)),
    );
    expect(await read()).toHaveLength(40);
  });

  test("fails a message that a full queue refuses", async () => {
    const { config } = await broker.target("full", { maxLength: 1, overflow: "reject-publish" });
    const { send } = await clientOf(config);
    await send("msg_1");
    await expect(send("msg_2")).rejects.toThrow("RabbitMQ did not take the message");
  });

  test("fails a message that is too large for good, and delivers those that shared its channel", async () => {
    const { config, read } = await broker.target("small");
    const { send } = await clientOf(config);
    const sizes = [10, 200_000, 11, 70_000, 65_536];
    const sends = sizes.map((size, at) => send(`msg_${at}`, { body: Buffer.alloc(size) }));
    sends.push(send("msg_5", { headers: { long: "x".repeat(70_000) } }));
    const tooLarge = expect.stringMatching(/^PermanentError: .* too large.* max_message_size is 65536/);
    const headers = expect.stringMatching(/^PermanentError: .* headers are too large/);
    expect(await outcomes(sends)).toEqual(["delivered", tooLarge, "delivered", tooLarge, "delivered", headers]);
    expect([...new Set((await read()).map(({ body }: any) => body.length))]).toEqual([10, 11, 65_536]);
  });

  test("retries while its exchange is missing, and delivers once it is there", async () => {
    const { read } = await broker.target("late");
    const { send, test } = await clientOf({ exchange: "late" });
    const missing = expect.stringMatching(/^Error: .*no exchange 'late'/);
    expect(await outcomes([send("msg_1"), send("msg_2")])).toEqual([missing, missing]);
    await expect(test()).rejects.toThrow("no exchange 'late'");
    const { channel } = await broker.bare();
    await channel.assertExchange("late", "fanout");
    await channel.bindQueue("late", "late", "");
    await test();
    await send("msg_1");
    expect(texts(await read())).toEqual(["msg_1"]);
  });

  test("is tested without a message, and says what is wrong", async () => {
    const { config, read } = await broker.target("tested");
    const { hooks } = await withBrokerEndpoint({ kind: "rabbitmq", config });
    const errorWith = async (config: any) =>
      (await hooks.endpoints.testConnection("acme", { endpoint: "main", config })).error?.message;
    expect(await errorWith({})).toBeUndefined();
    expect(await errorWith({ routingKey: "other" })).toMatch(/no queue 'other'/);
    expect(await errorWith({ uri: broker.uri.replace(":guest", ":hunter2") })).toMatch(/ACCESS_REFUSED/);
    expect(await errorWith({ uri: `${broker.uri}/other` })).toMatch(/refused the virtual host/);
    expect(await errorWith({ uri: `${broker.uri.replace(":guest", ":%67uest")}/%2F` })).toBeUndefined();
    expect(await read()).toEqual([]);

    for (const [changes, words] of [
      [{ uri: "amqps://127.0.0.2" }, /config.uri: 127.0.0.2 is not a public address/],
      [{ uri: "https://127.0.0.1" }, /must be like amqps/],
      [{ routingKey: null }, /must name a queue/],
      [{ routingKey: "é".repeat(128) }, /at most 255 bytes/],
      [{ ca: broker.ca }, /must start with amqps/],
    ] as const)
      await expect(hooks.endpoints.update("acme", "main", { config: changes })).rejects.toThrow(words);
  });

  test("names an alarm, sends nothing more during it, and goes on after it", async () => {
    const { config, read } = await broker.target("alarmed");
    const { send } = await clientOf(config);
    const limitMemory = (limit: string) => broker.control("set_vm_memory_high_watermark", "absolute", limit);
    onTestFinished(() => limitMemory("1GB"));
    await limitMemory("1MB");
    const blocked = "Error: RabbitMQ has blocked publishers, because it is low on memory.";
    await expect.poll(() => outcomes([send("msg_1")])).toEqual([blocked]);
    expect(await outcomes([send("msg_2")])).toEqual([blocked]);
    await limitMemory("1GB");
    await expect.poll(() => outcomes([send("msg_3")])).toEqual(["delivered"]);
    expect([...new Set(texts(await read()))]).toEqual(["msg_1", "msg_3"]);
  });
});

describe("a connection", () => {
  test("verifies the server's certificate and name, can sign in with its own, and never falls back from TLS", async () => {
    const { config, read } = await broker.target("secured");
    const good = { ...config, uri: `amqps://127.0.0.1:${broker.tlsPort}`, ca: broker.ca };
    await sendTo(good);
    await sendTo({ ...good, identity: broker.identity });
    await expect(sendTo({ ...good, ca: undefined })).rejects.toThrow(/self.signed|unable to verify/);
    await expect(sendTo({ ...good, uri: `amqps://other.test:${broker.tlsPort}` })).rejects.toThrow(/does not match/);
    await expect(sendTo({ ...good, uri: `amqps://127.0.0.1:${broker.port}` })).rejects.toThrow();
    expect(await read()).toHaveLength(2);
  });

  test("goes to no address that the guard refuses", async () => {
    const { port, sockets } = await listen(() => {}, "127.0.0.2");
    await expect(sendTo({ uri: `amqp://elsewhere.test:${port}` })).rejects.toThrow(/Blocked address/);
    expect(sockets).toEqual([]);
  });

  test.each([
    ["HTTP", "HTTP/1.1 400 Bad Request\r\n\r\n", /does not speak AMQP/],
    ["a heartbeat", Buffer.from([8, 0, 0, 0, 0, 0, 0, 0xce]), /does not speak AMQP/],
    ["a frame without end", Buffer.from([1, 0, 0, 3, 255, 255, 255]), /far more than it was asked for/],
  ])("ends when the server greets with %s", async (_, start, words) => {
    const { port } = await listen((socket) => {
      socket.write(start);
      void flood(socket, Buffer.alloc(65_536));
    });
    await expect(sendTo({ uri: `amqp://127.0.0.1:${port}` })).rejects.toThrow(words);
  });

  test.each<[string, (socket: Socket) => unknown, RegExp]>([
    ["hangs up", (socket) => socket.destroy(), /closed the connection|ECONNRESET|EPIPE/],
    [
      "confirms what was never sent",
      (socket) => socket.write(frame(1, Buffer.from("003c005000000000ffffff0000", "hex"))),
      /never sent/,
    ],
    [
      "returns a message without end",
      (socket) => {
        socket.write(frame(1, Buffer.from("003c00320138000000", "hex")));
        socket.write(frame(2, Buffer.from("003c000000000001000000000000", "hex")));
        return flood(socket, frame(3, Buffer.alloc(65_536)));
      },
      /far more than it was asked for/,
    ],
  ])("fails what waits when the server %s, and is made again", async (name, misbehave, words) => {
    const { config } = await broker.target(name);
    const { uri, takeOver } = await proxy();
    const { send } = await clientOf({ ...config, uri });
    await send("msg_1");
    const socket = takeOver();
    socket.once("data", () => misbehave(socket));
    await expect(send("msg_2")).rejects.toThrow(words);
    await send("msg_2");
  });
});

describe("an input", () => {
  test.each(["classic", "quorum"])("keeps ids and order after a failure and a crash, on a %s queue", async (type) => {
    const { config, produce, unacknowledged } = await broker.source(type, { arguments: { "x-queue-type": type } });
    await produce(numbered(600));
    const { channel } = await broker.bare();
    const firstIds: string[] = [];
    for (const crashes of [false, true]) {
      const failing = read(config, async (records) => {
        firstIds.push(records[0].id);
        await expect.poll(async () => (await channel.checkQueue(type)).messageCount).toBe(600 - 256);
        if (crashes) failing.crash();
        throw new Error("The database is down.");
      });
      await failing.ended;
      await expect.poll(() => channel.checkQueue(type)).toMatchObject({ consumerCount: 0, messageCount: 600 });
    }
    const reader = read(config);
    expect(await reader.bodies(600)).toEqual(texts(numbered(600)));
    expect(firstIds).toEqual([reader.accepted[0]?.id, reader.accepted[0]?.id]);
    expect(reader.lags[0]).toBeGreaterThan(300);
    expect(await reader.stop()).toBe("stopped");
    await expect.poll(() => channel.checkQueue(type)).toMatchObject({ consumerCount: 0 });
    expect(await unacknowledged()).toBe(0);
  });

  test("does not use up a quorum queue's deliveries while the database is down", async () => {
    const limited = { arguments: { "x-queue-type": "quorum", "x-delivery-limit": 1 } };
    const { config, produce } = await broker.source("limited", limited);
    await produce(numbered(1));
    let failures = 0;
    const accept = () => ++failures <= 3 && Promise.reject(new Error("The database is down."));
    expect(await read(config, accept).ended).toBe("The database is down.");
    await expect
      .poll(async () => (await broker.bare()).channel.checkQueue("limited"))
      .toMatchObject({ consumerCount: 0 });
    expect(await read(config, accept).bodies(1)).toEqual(["0"]);
  });

  test("takes a record for a repeat only if its message id, its body and its headers are all the same", async () => {
    const { config, produce } = await broker.source("reused");
    const record = { id: "a", key: "order-1", body: "1", headers: { "X-App": "acme", count: 2 } };
    const others = [{ body: "2" }, { headers: { "X-App": "globex", count: 2 } }, { id: "b" }, { id: undefined }];
    await produce([record, record, ...others.map((changes) => ({ ...record, ...changes }))]);
    const { accepted } = read(config);
    await expect.poll(() => accepted).toHaveLength(6);
    const ids = accepted.map(({ id }) => id);
    expect(ids.map((id) => id && ids.indexOf(id))).toEqual([0, 0, 2, 3, 4, null]);
    const headers = { "x-app": "acme", count: "2", "amqp-routing-key": "reused", "amqp-message-id": "a" };
    expect(accepted[0]).toMatchObject({ key: "order-1", position: "reused, message a", headers });
  });

  test("waits for another consumer to go, and says when its queue has gone", async () => {
    const { config } = await broker.source("single");
    const reader = read(config);
    await expect.poll(() => reader.lags).toContain(0);
    expect(await read(config).ended).toMatch(/has another consumer/);
    await (await broker.bare()).channel.deleteQueue("single");
    expect(await reader.ended).toMatch(/may have been deleted|no queue 'single'/);
    expect(await read(config).ended).toMatch(/no queue 'single'/);
  });
});
