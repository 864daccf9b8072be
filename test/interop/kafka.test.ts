import { execFile, execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parseNetwork } from "../../src/destinations/address-guard.js";
import { createNetwork, type Network } from "../../src/destinations/network.js";
import type { Options } from "../../src/index.js";
import type { InputRecord, InputTools } from "../../src/sending/inputs/input-kind.js";
import { kafkaInput } from "../../src/sending/inputs/kinds/kafka.js";
import { tempFolder } from "../support/folder.js";
import { addEndpoint, EVENT, openInstance } from "../support/instance.js";
import { share } from "../support/shared.js";
import { start } from "./brokers/kafka.js";

// What is particular to Kafka. brokers.test.ts has the promises that every broker keeps.

vi.setConfig({ hookTimeout: 600_000, testTimeout: 120_000 });
const soon = <Value>(get: () => Value) => expect.poll(get, { timeout: 40_000 });
const USER = { name: "hookwright", password: "correct-horse" };

function certificate(folder: string, name: string) {
  const [key, cert] = [join(folder, `${name}.key`), join(folder, `${name}.pem`)];
  const subject = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=DNS:${name}`];
  const kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"];
  execFileSync("openssl", ["req", ...kind, "-keyout", key, "-out", cert, ...subject], { stdio: "pipe" });
  return { key: readFileSync(key, "utf8"), cert: readFileSync(cert, "utf8") };
}

const shared = share(async (atEnd) => {
  const folder = tempFolder(atEnd);
  const [server, client, stranger] = ["localhost", "client", "stranger"].map((name) => certificate(folder, name));
  const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
  const kafka = await start({
    listeners: {
      LOGIN: { protocol: "SASL_SSL", hosts: ["127.0.0.1", "localhost"] },
      MUTUAL: { protocol: "SSL", hosts: ["127.0.0.1", "localhost"] },
      ELSEWHERE: { hosts: ["127.0.0.1", "127.0.0.2"] },
    },
    settings: {
      "log.cleaner.backoff.ms": 200,
      "ssl.keystore.type": "PEM",
      "ssl.keystore.key": server.key,
      "ssl.keystore.certificate.chain": server.cert,
      "ssl.truststore.type": "PEM",
      "ssl.truststore.certificates": client.cert,
      "listener.name.mutual.ssl.client.auth": "required",
      "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
      "listener.name.login.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_${USER.name}="${USER.password}";`,
      "listener.name.login.scram-sha-256.sasl.jaas.config": scram,
      "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
    },
    scram: USER,
  });
  atEnd(kafka.stop);
  return { kafka, server, client, stranger };
});

const newName = () => `t${randomBytes(6).toString("hex")}`;
const newTarget = (options?: object) => shared.kafka.target(newName(), options);
const newSource = (options?: object) => shared.kafka.source(newName(), options);
const login = (saslMechanism = "plain") => ({
  brokers: `localhost:${shared.kafka.ports.LOGIN}`,
  ...{ tls: true, ca: shared.server.cert, saslMechanism, username: USER.name, password: USER.password },
});

async function withKafka(config: object, options?: Options) {
  const fields = { kind: "kafka", config, url: undefined, retrySchedule: ["1h"] };
  const context = await addEndpoint(await openInstance(options), {} as any, fields as any);
  await context.hooks.start();
  async function attempt(id: string) {
    await soon(() => context.attempts(id)).toHaveLength(1);
    return { ...(await context.attempts(id))[0], messageId: id };
  }
  return {
    ...context,
    send: async (event?: object) => attempt(await context.publish(event)),
    async sendTogether(events: object[]) {
      const published = await context.hooks.publishBatch(
        "acme",
        events.map((event) => ({ ...EVENT, ...event })),
      );
      return Promise.all(published.map(({ id }) => attempt(id)));
    },
    tested: async (config = {}) =>
      (await context.hooks.endpoints.testConnection("acme", { endpoint: "main", config })).error,
  };
}

describe("the destination", () => {
  test("a key goes to the partition that Java's client would choose, and the log has each record's place", async () => {
    const { config, read } = await newTarget({ partitions: 7 });
    // These are from Kafka's own BuiltInPartitioner.partitionForKey.
    const partitions = { a: 5, ab: 0, abc: 4, "order-42": 1, "customer/0123456789abcdef": 4, Zoë: 1 };
    const { sendTogether } = await withKafka(config);
    const attempts = await sendTogether([...Object.keys(partitions).map((orderingKey) => ({ orderingKey })), {}, {}]);
    const records = await read();
    const keyed = records.filter(({ key }) => key !== null);
    expect(Object.fromEntries(keyed.map(({ key, partition }) => [key, partition]))).toEqual(partitions);
    const places = records.map((each) => [
      each.headers["webhook-id"],
      `${config.topic}[${each.partition}]@${each.offset}`,
    ]);
    expect(attempts.map(({ messageId, response }) => [messageId, response]).sort()).toEqual(places.sort());
  });

  test("a message that is too large for the topic fails at once and alone, and no other is stored twice", async () => {
    const { config, read } = await newTarget({ partitions: 3, config: { "max.message.bytes": 3000 } });
    const { sendTogether, delivery } = await withKafka(config);
    const sizes = Array.from({ length: 24 }, (_, index) => (index === 5 ? 4000 : 500));
    const attempts = await sendTogether(sizes.map((size) => ({ payload: "x".repeat(size) })));
    const [large] = attempts.splice(5, 1);
    expect(large.error?.message).toMatch(/^The message is too large: 4002 bytes/);
    expect(await delivery(large.messageId)).toMatchObject({ status: "failed", reason: "rejected" });
    const places = (await read()).map((each) => [
      each.headers["webhook-id"],
      `${config.topic}[${each.partition}]@${each.offset}`,
    ]);
    expect(attempts.map(({ messageId, response }) => [messageId, response]).sort()).toEqual(places.sort());
  });

  test("a compacted topic refuses only the message that has no key", async () => {
    const { config, read } = await newTarget({ config: { "cleanup.policy": "compact" } });
    const attempts = await (await withKafka(config)).sendTogether([{ orderingKey: "a" }, {}, { orderingKey: "b" }]);
    expect(attempts.map(({ error }) => error?.message)).toEqual([
      undefined,
      expect.stringMatching(/compacted/),
      undefined,
    ]);
    expect((await read()).map(({ key }) => key).sort()).toEqual(["a", "b"]);
  });

  test("every request to store records asks for all in-sync replicas", async () => {
    const { config } = await newTarget();
    const acks: number[] = [];
    await standIn((request) => {
      // A Produce request has the key 0, and its acks follow the client's id and an empty transactional id.
      if (request.readInt16BE(4) === 0) acks.push(request.readInt16BE(14 + request.readInt16BE(12) + 2));
    });
    const { send } = await withKafka({ ...config, brokers: elsewhere() }, { allowNetwork: ["127.0.0.0/30"] });
    expect(await send()).toMatchObject({ succeeded: true });
    expect(acks).toEqual([-1]);
  });

  test("a topic that does not exist is not created, and is used once it does", async () => {
    const topic = newName();
    const { send, tested } = await withKafka({ brokers: `127.0.0.1:${shared.kafka.ports.PLAIN}`, topic });
    const missing = { code: "destination_error", message: `The topic ${topic} does not exist. Create it first.` };
    expect((await send()).error).toEqual(missing);
    expect(await tested()).toEqual(missing);
    expect(await shared.kafka.admin((admin) => admin.listTopics())).not.toContain(topic);
    const { read } = await shared.kafka.target(topic);
    expect(await tested()).toBeNull();
    expect(await read()).toEqual([]);
    expect(await send()).toMatchObject({ response: `${topic}[0]@0` });
  });

  test("bootstrap servers that are down are passed over", async () => {
    const { config } = await newTarget();
    const down = `127.0.0.2:${shared.kafka.ports.PLAIN}`;
    const brokers = [down, down, down, ...config.brokers].join(", ");
    const { tested } = await withKafka({ ...config, brokers }, { allowNetwork: ["127.0.0.0/30"] });
    for (let round = 0; round < 4; round++) expect(await tested()).toBeNull();
  });

  test.each(["plain", "scram-sha-256", "scram-sha-512"])(
    "SASL %s works over TLS, and a wrong password says so",
    async (mechanism) => {
      const { config, read } = await newTarget();
      const { send, tested } = await withKafka({ ...config, ...login(mechanism) });
      expect(await send()).toMatchObject({ succeeded: true });
      expect(await read()).toHaveLength(1);
      expect((await tested({ password: "wrong-horse" }))?.message).toMatch(/authentication failed/i);
    },
  );

  test("a broker's certificate must be trusted and be for its name, and a missing setting is named", async () => {
    const { tested } = await withKafka({ ...(await newTarget()).config, ...login() });
    expect(await tested()).toBeNull();
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    onTestFinished(() => void vi.unstubAllEnvs());
    const fails = (code: string, words: RegExp) => ({ code, message: expect.stringMatching(words) });
    expect(await tested({ ca: null })).toEqual(fails("tls", /self-signed/));
    expect(await tested({ ca: shared.stranger.cert })).toEqual(fails("tls", /self-signed/));
    expect(await tested({ brokers: `127.0.0.1:${shared.kafka.ports.LOGIN}` })).toEqual(
      fails("tls", /not in the cert's list/),
    );
    expect((await tested({ tls: false, ca: null }))?.message).toMatch(/needs TLS/);
    expect((await tested({ username: null, password: null }))?.message).toMatch(/SASL/);
  });

  test("a broker that asks for a client certificate takes only the right one", async () => {
    const { server, client, stranger, kafka } = shared;
    const mutual = { brokers: `localhost:${kafka.ports.MUTUAL}`, tls: true, ca: server.cert };
    const { send, tested } = await withKafka({
      ...(await newTarget()).config,
      ...mutual,
      identity: client.key + client.cert,
    });
    expect(await send()).toMatchObject({ succeeded: true });
    for (const identity of [null, stranger.key + stranger.cert])
      expect((await tested({ identity }))?.code).toMatch(/^(tls|connection_reset)$/);
  });

  test("an advertised address outside the allowed networks is never dialled", async () => {
    const { config, read } = await newTarget();
    const sockets = await standIn();
    const { send, tested } = await withKafka({ ...config, brokers: elsewhere() });
    const blocked = { code: "blocked_address", message: expect.stringContaining("127.0.0.2 is not a public address") };
    expect((await send()).error).toEqual(blocked);
    expect(await tested()).toEqual(blocked);
    await expect(reader({ ...config, brokers: elsewhere() }).ended).rejects.toMatchObject({ kind: "blocked_address" });
    expect(sockets).toEqual([]);
    expect(await read()).toEqual([]);
  });
});

const elsewhere = () => `127.0.0.1:${shared.kafka.ports.ELSEWHERE}`;

/** Listens at the address that the listener ELSEWHERE advertises, and passes everything on to the broker. */
async function standIn(onRequest: (bytes: Buffer) => void = () => {}) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    const broker = connect(shared.kafka.ports.ELSEWHERE, "127.0.0.1");
    for (const each of [socket, broker]) sockets.push(each.on("error", () => {}));
    socket.on("data", onRequest).pipe(broker).pipe(socket);
  });
  await once(server.listen(shared.kafka.ports.ELSEWHERE, "127.0.0.2"), "listening");
  onTestFinished(async () => {
    for (const socket of sockets) socket.destroy();
    await once(server.close(), "close");
  });
  return sockets;
}

const policy = { allowNetwork: [parseNetwork("127.0.0.1")], allowHttp: false };
const network = createNetwork({ policy, proxy: null, resolve: async () => [] }, () => Promise.reject());

/** Runs the input's kind by itself, so that a test sees each record and decides when it has been stored. */
function reader(config: object, { accept, ...tools }: Partial<InputTools> = {}) {
  const stopping = new AbortController();
  const records: InputRecord[] = [];
  const lags: (number | null)[] = [];
  const ended = kafkaInput.read(config as any, {
    inputId: "inp_test",
    network,
    signal: stopping.signal,
    report: (lag) => lags.push(lag),
    async accept(given) {
      await accept?.(given);
      records.push(...given);
    },
    ...tools,
  });
  ended.catch(() => {});
  function stop() {
    stopping.abort();
    return ended;
  }
  onTestFinished(() => stop().catch(() => {}));
  return {
    records,
    lags,
    ended,
    stop,
    bodies: () => records.map(({ body }) => String(body)),
    connected: () => soon(() => lags.length).toBeGreaterThan(0),
  };
}

const transactional = () => ({
  transactionalId: newName(),
  idempotent: true,
  retry: { retries: 20, maxRetryTime: 500 },
});
const numbered = (count: number, from = 0) => Array.from({ length: count }, (_, index) => String(from + index));
const recordsOf = (bodies: string[], fields = {}) => bodies.map((text) => ({ body: Buffer.from(text), ...fields }));

describe("the input", () => {
  test("a record keeps its bytes, key and headers, over SASL and TLS, and a tombstone is passed over", async () => {
    const { config, produce, unacknowledged } = await newSource({ partitions: 1 });
    const body = Buffer.from([0xff, 0, 1]);
    await produce([
      { key: "order-1", body, headers: { "Event-Type": ["old", "paid"] } },
      { key: Buffer.from([0xff, 0xfe]), body },
      { key: "order-1", body: null },
    ]);
    const { records } = reader({ ...config, ...login("scram-sha-512") });
    await soon(unacknowledged).toBe(0);
    expect(records).toMatchObject([
      { position: `${config.topic}[0]@0`, key: "order-1", body, headers: { "event-type": "paid" } },
      { position: `${config.topic}[0]@1`, key: "__4" },
    ]);
  });

  test("the group is named after the input unless it is given a name", async () => {
    const { config } = await newSource();
    await reader({ ...config, groupId: undefined }).connected();
    const { groups } = await shared.kafka.admin((admin) => admin.listGroups());
    expect(groups.map(({ groupId }) => groupId)).toContain("hookwright-inp_test");
  });

  test("records that could not be stored stay uncommitted with all that follow, and come again with the same ids", async () => {
    const { config, produce, unacknowledged } = await newSource();
    await produce(recordsOf(numbered(1200)));
    const given: InputRecord[][] = [];
    const first = reader(config, {
      async accept(records) {
        if (given.push(records) === 2) throw new Error("The disk is full.");
      },
    });
    await expect(first.ended).rejects.toThrow("The disk is full.");
    expect(given).toHaveLength(2);
    expect(await unacknowledged()).toBe(700);
    const second = reader(config);
    await soon(second.bodies).toEqual(numbered(700, 500));
    expect(second.records.slice(0, 500)).toEqual(given[1]);
  });

  test("a store that is slower than the session keeps the member, holds back the backlog and shows it as lag", async () => {
    const { config, produce, unacknowledged } = await newSource();
    await produce(recordsOf(Array(3000).fill("x".repeat(10_000))));
    let [fetchedBytes, release] = [0, () => {}];
    const held = new Promise<void>((resolve) => (release = resolve));
    onTestFinished(() => release());
    const counting: Network = {
      ...network,
      dial: async (...given) => (await network.dial(...given)).on("data", (chunk) => (fetchedBytes += chunk.length)),
    };
    const { records, lags } = reader(config, { accept: () => held, network: counting });
    // The reports are three seconds apart, and a session is ten.
    await soon(() => lags.length).toBeGreaterThan(4);
    expect(new Set(lags)).toEqual(new Set([3000]));
    expect(fetchedBytes).toBeLessThan(2 ** 21);
    expect(await unacknowledged()).toBe(3000);
    release();
    await soon(() => lags.at(-1)).toBe(0);
    expect(records.map(({ position }) => position.split("@")[1])).toEqual(numbered(3000));
  });

  test("two readers share the partitions, and one takes over from the other when that is cut off", async () => {
    const { config, produce, unacknowledged } = await newSource({ partitions: 4 });
    const produceRound = (round: string) =>
      produce([0, 1, 2, 3].flatMap((partition) => recordsOf([round], { partition })));
    const cut = new AbortController();
    const cuttable: Network = {
      ...network,
      dial: (server, signal) => network.dial(server, AbortSignal.any([signal, cut.signal])),
    };
    const [one, other] = [reader(config), reader(config, { network: cuttable })];
    const group = async () => (await shared.kafka.admin((admin) => admin.describeGroups([config.groupId]))).groups[0];
    await soon(group).toMatchObject({ state: "Stable", members: [{}, {}] });
    await produceRound("first");
    await soon(unacknowledged).toBe(0);
    expect([one.bodies(), other.bodies()]).toEqual([
      ["first", "first"],
      ["first", "first"],
    ]);

    cut.abort();
    await produceRound("second");
    await expect.poll(() => one.records.length, { timeout: 20_000 }).toBe(6);
    await expect(other.ended).rejects.toThrow();
    await one.stop();
    expect(await group()).toMatchObject({ state: "Empty" });
  });

  test("a group that starts at the end skips what was there, and nothing that arrives while it is stopped", async () => {
    const { config, produce } = await newSource();
    await produce(recordsOf(["before"]));
    const first = reader({ ...config, startAt: "latest" });
    await first.connected();
    await first.stop();
    await produce(recordsOf(["meanwhile"]));
    const second = reader({ ...config, startAt: "latest" });
    await soon(second.bodies).toEqual(["meanwhile"]);
    expect(first.bodies()).toEqual([]);
  });

  test("only committed records are read, also where aborted transactions overlap", async () => {
    const { config, produce, unacknowledged } = await newSource({ partitions: 1 });
    const { producing } = shared.kafka;
    const add = (to: any, value: string, key?: Buffer) => to.send({ topic: config.topic, messages: [{ key, value }] });
    await producing(transactional(), (one) =>
      producing(transactional(), async (other) => {
        const [outer, inner] = [await one.transaction(), await other.transaction()];
        await add(outer, "aborted 1");
        await add(inner, "aborted 2", Buffer.alloc(4));
        await produce(recordsOf(["plain"]));
        await inner.abort();
        const last = await other.transaction();
        await add(last, "committed");
        await outer.abort();
        await last.commit();
      }),
    );
    const { bodies } = reader(config);
    await soon(bodies).toContain("committed");
    await soon(unacknowledged).toBe(0);
    expect(bodies()).toEqual(["plain", "committed"]);
  });

  test("reading goes on past a batch that compaction has emptied", async () => {
    const compaction = { "cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0, "segment.ms": 1 };
    const { config, unacknowledged } = await newSource({ partitions: 1, config: compaction });
    await shared.kafka.producing(transactional(), async (producer) => {
      const transaction = await producer.transaction();
      await transaction.send({
        topic: config.topic,
        messages: [{ key: "a", value: "b", timestamp: Date.now() - 1000 }],
      });
      await transaction.abort();
    });
    const firstSegment = join(shared.kafka.dataPath, `${config.topic}-0`, `${"0".repeat(20)}.log`);
    // This is the size of a batch with no records.
    await soon(() => statSync(firstSegment).size).toBe(61);
    expect(await unacknowledged()).toBe(2);
    const { records } = reader(config);
    await expect.poll(unacknowledged, { timeout: 10_000 }).toBe(0);
    expect(records).toEqual([]);
  });

  const hasZstd = "zstdDecompress" in zlib;
  test.each(["gzip", "snappy", "lz4", ...(hasZstd ? ["zstd"] : [])])(
    "a topic that the broker compresses with %s is read",
    async (type) => {
      const { config, produce } = await newSource({ config: { "compression.type": type } });
      const texts = numbered(300).map((n) =>
        JSON.stringify({ n, run: n.repeat(Number(n)), noise: randomBytes(Number(n)).toString("hex") }),
      );
      const written = [...recordsOf(texts), { body: randomBytes(200_000) }, { body: Buffer.alloc(200_000) }];
      await produce(written);
      const { records } = reader(config);
      await soon(() => records.length).toBe(written.length);
      expect(records.every(({ body }, index) => body.equals(written[index].body))).toBe(true);
    },
  );

  test.skipIf(hasZstd)("a Node that lacks zstd says so, and commits nothing", async () => {
    const { config, produce, unacknowledged } = await newSource({ config: { "compression.type": "zstd" } });
    await produce(recordsOf(["a"]));
    await expect(reader(config).ended).rejects.toThrow("compressed with zstd, which needs Node 22.15 or later");
    expect(await unacknowledged()).toBe(1);
  });

  test("a deleted topic is an error and is not created, and the records of its successor are not repeats", async () => {
    const { config, produce } = await newSource();
    await produce(recordsOf(["same"]));
    const first = reader(config);
    await soon(first.bodies).toEqual(["same"]);
    await shared.kafka.admin((admin) => admin.deleteTopics({ topics: [config.topic] }));
    await expect(first.ended).rejects.toThrow(`The topic ${config.topic} does not exist.`);
    await expect(reader(config).ended).rejects.toThrow(`The topic ${config.topic} does not exist.`);
    await (await shared.kafka.source(config.topic)).produce(recordsOf(["same"]));
    const second = reader(config);
    await soon(second.bodies).toEqual(["same"]);
    expect(second.records[0].position).toBe(first.records[0].position);
    expect(second.records[0].id).not.toBe(first.records[0].id);
  });
});

test("a program that passes an event through Kafka and back prints nothing, and ends by itself", async () => {
  const { config } = await newSource();
  const { groupId: _, ...topic } = { ...config, ...login("scram-sha-256") };
  const program = `
    import { Hookwright } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url).href)};
    const [config, database] = JSON.parse(process.argv[1]);
    const hooks = await Hookwright.open({ database, allowNetwork: ["127.0.0.1"] });
    await hooks.apps.create({ uid: "from", name: "From" });
    await hooks.apps.create({ uid: "to", name: "To" });
    await hooks.endpoints.create("from", { kind: "kafka", config });
    await hooks.inputs.create({ name: "back", kind: "kafka", config, app: "to", type: { header: "hookwright-event-type" } });
    await hooks.start();
    await hooks.publish("from", { type: "invoice.paid", payload: { amount: 1 } });
    let message;
    while (!([message] = (await hooks.messages.list("to")).data)[0]) await new Promise((go) => setTimeout(go, 50));
    await hooks.close();
    console.log(message.type);`;
  const given = JSON.stringify([topic, join(tempFolder(), "hooks.db")]);
  const options = { env: { ...process.env, NODE_ENV: "production", KAFKAJS_LOG_LEVEL: "debug" }, timeout: 30_000 };
  const ran = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, given], options);
  expect(ran).toEqual({ stdout: "invoice.paid\n", stderr: "" });
});
