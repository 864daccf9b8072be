import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { compressSync } from "snappy";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { parseNetwork } from "../../src/destinations/address-guard.js";
import { explainClientError } from "../../src/destinations/clients.js";
import { decompressSnappy } from "../../src/destinations/kafka/compression.js";
import { kafka as destination } from "../../src/destinations/kafka/destination.js";
import { createNetwork } from "../../src/destinations/network.js";
import { kafkaInput } from "../../src/sending/inputs/kinds/kafka.js";
import { makeCertificate } from "../support/certificate.js";
import { ON_SQLITE, sharedInstance } from "../support/shared.js";

// These need no broker. test/interop/kafka.test.ts runs the real one.

describe.runIf(ON_SQLITE)("a Kafka endpoint's configuration", () => {
  const shared = sharedInstance();
  async function create(config: object) {
    const { id } = await shared.hooks.apps.create({ name: "Acme" });
    const whole = { brokers: "127.0.0.1:9092", topic: "events", ...config };
    return shared.hooks.endpoints.create(id, { kind: "kafka", config: whole });
  }

  test("brokers are a list or one text, and the password and the client's key are never shown", async () => {
    const { key, cert } = makeCertificate("client", "ec");
    const secrets = { tls: true, username: "acme", password: "correct-horse", identity: `${key}${cert}` };
    for (const brokers of ["a.example.com, b.example.com:9093", ["a.example.com", "b.example.com:9093"]]) {
      const endpoint = await create({ brokers, ...secrets });
      expect(endpoint.url).toBe("kafka://a.example.com:9092/events");
      expect(JSON.stringify(endpoint)).not.toMatch(/correct-horse|PRIVATE KEY/);
    }
    const mismatched = `${makeCertificate("other", "ec").key}${cert}`;
    await expect(create({ tls: true, identity: mismatched })).rejects.toThrow(
      "config.identity: has a private key that does not match",
    );
  });

  test.each([
    [{ brokers: " , " }, "config.brokers: must name 1 to 16 brokers"],
    [{ brokers: "kafka://user:secret@example.com" }, "config.brokers: must each be host:port"],
    [{ brokers: "example.com:70000" }, "config.brokers: must each be host:port"],
    [{ brokers: "127.0.0.1:9092,127.0.0.2:9092" }, "config.brokers: 127.0.0.2 is not a public address"],
    [{ brokers: "[::1]:9092" }, "config.brokers: [::1] is not a public address"],
    [{ topic: "two words" }, "config.topic: must be 1 to 249 letters"],
    [{ username: "acme" }, "config.password: is required with a user name"],
    [{ ca: "text" }, "config.tls: must be true when ca or identity is given"],
    [{ tls: true, ca: "text" }, "config.ca: has no certificate"],
  ])("%j is refused when it is saved", (config, reason) => expect(create(config)).rejects.toThrow(reason));
});

const int = (bytes: number, value: number) => {
  const buffer = Buffer.alloc(bytes);
  buffer.writeIntBE(value, 0, bytes);
  return buffer;
};
const text = (value: string) => Buffer.concat([int(2, value.length), Buffer.from(value)]);
const sized = (...parts: Buffer[]) => Buffer.concat([int(4, Buffer.concat(parts).length), ...parts]);
const answer = (request: Buffer, ...parts: Buffer[]) => sized(request.subarray(8, 12), ...parts);
const [METADATA, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE] = [3, 17, 18, 36];

/** Answers as a broker that has the first version of every request, until it comes to one that `answers` names. */
const brokerUntil = (answers: Record<number, Buffer[]>) => (request: Buffer) => {
  const keys = [METADATA, SASL_HANDSHAKE, SASL_AUTHENTICATE];
  const versions = [int(2, 0), int(4, keys.length), ...keys.flatMap((key) => [int(2, key), int(4, 0)]), int(4, 0)];
  return answer(request, ...{ [API_VERSIONS]: versions, ...answers }[request.readInt16BE(4)]!);
};

async function serverThat(reply: (request: Buffer, socket: Socket) => unknown) {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    socket.on("data", (request) => {
      const bytes = reply(request, socket);
      if (Buffer.isBuffer(bytes)) socket.write(bytes);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { sockets, brokers: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const policy = { allowNetwork: [parseNetwork("127.0.0.1")], allowHttp: false };
const network = createNetwork({ policy, proxy: null, resolve: async () => [] }, () => Promise.reject());

/** Resolves to what the attempt log would say of one send. */
async function failureOf(config: object, signal: AbortSignal) {
  try {
    const client = await destination.open({ topic: "events", ...config } as any, { network, signal } as any);
    await client.send({ orderingKey: null, body: Buffer.from("{}"), headers: {} } as any, signal);
  } catch (error) {
    return explainClientError(error, { shown: {}, secrets: {} });
  }
}

describe.runIf(ON_SQLITE)("a server that is not a sound Kafka broker", () => {
  // undici keeps one timer for all its connections, which must exist before timers are counted.
  beforeAll(async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    (await network.dial({ host: "127.0.0.1", port, encrypted: false }, new AbortController().signal)).destroy();
    server.close();
  });

  /** Timers move only when a test moves them, so any that is left over can be counted. */
  function withHeldTimers() {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    return new AbortController();
  }
  async function expectNothingLeft(sockets: Set<Socket>) {
    await Promise.all([...sockets].map((socket) => new Promise((closed) => socket.once("close", closed))));
    await new Promise(setImmediate);
    expect(vi.getTimerCount()).toBe(0);
  }
  const scram = { username: "acme", password: "correct-horse", saslMechanism: "scram-sha-256" };
  const brokers = (count: number) => [
    int(4, count),
    ...Array(count)
      .fill([int(4, 1), text("a"), int(4, 1)])
      .flat(),
  ];

  test.each<[string, Parameters<typeof serverThat>[0], RegExp, object?]>([
    ["speaks HTTP", () => Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n"), /not Kafka's/],
    ["speaks HTTP, where TLS was expected", () => Buffer.from("HTTP/1.1 400 Bad"), /TLS handshake/, { tls: true }],
    ["announces two gigabytes", () => int(4, 2 ** 31 - 1), /not Kafka's/],
    ["announces a negative size", () => int(4, -4), /not Kafka's/],
    ["sends an empty answer", () => int(4, 0), /not Kafka's/],
    ["answers a request that was not made", () => sized(int(4, 77)), /not Kafka's/],
    ["sends an answer that is cut short", (request) => answer(request, int(1, 0)), /not Kafka's/],
    ["hangs up", (_, socket) => socket.end(), /closed the connection/],
    ["resets the connection", (_, socket) => socket.resetAndDestroy(), /closed or reset/],
    ["claims a list of a billion items", brokerUntil({ [METADATA]: [int(4, 1e9)] }), /not Kafka's/],
    [
      "gives a text a length that leads backwards",
      brokerUntil({ [SASL_HANDSHAKE]: [int(2, 0), int(4, 2), int(2, -2)] }),
      /not Kafka's/,
      scram,
    ],
    ["names a thousand brokers", brokerUntil({ [METADATA]: [...brokers(1000), int(4, 0)] }), /more than 500 brokers/],
    [
      "names ten thousand partitions",
      brokerUntil({
        [METADATA]: [...brokers(1), int(4, 1), int(2, 0), text("events"), int(4, 1e4), Buffer.alloc(18e4)],
      }),
      /more than 5000 partitions/,
    ],
    [
      "asks for a million rounds of hashing",
      brokerUntil({
        [SASL_HANDSHAKE]: [int(2, 0), int(4, 1), text("SCRAM-SHA-256")],
        [SASL_AUTHENTICATE]: [int(2, 0), text(""), sized(Buffer.from("r=a,s=YQ==,i=1000000"))],
      }),
      /more than 65536 iterations/,
      scram,
    ],
  ])("one that %s fails the attempt, and leaves no socket or timer", async (_, reply, words, config) => {
    const { brokers, sockets } = await serverThat(reply);
    const closing = withHeldTimers();
    expect((await failureOf({ brokers, ...config }, closing.signal))?.message).toMatch(words);
    closing.abort();
    await expectNothingLeft(sockets);
  });

  test.each([false, true])("one that says nothing times out, with tls %s", async (tls) => {
    const { brokers, sockets } = await serverThat(() => vi.advanceTimersByTime(40_000));
    expect(await failureOf({ brokers, tls }, withHeldTimers().signal)).toMatchObject({ code: "timeout" });
    await expectNothingLeft(sockets);
  });

  test("a bootstrap server's IPv6 address reaches the guard whole", async () => {
    const dial = vi.fn(() => Promise.reject(new Error("not dialled")));
    const tools = { network: { dial }, signal: new AbortController().signal };
    const opening = destination.open({ brokers: "[::1]:9093", topic: "events" } as any, tools as any);
    await expect(opening).rejects.toThrow("Broker [::1]:9093: ");
    expect(dial).toHaveBeenCalledWith({ host: "::1", port: 9093, encrypted: false }, expect.anything());
  });

  test("an open connection does no work while it is idle", async () => {
    const { brokers, sockets } = await serverThat(brokerUntil({}));
    const closing = withHeldTimers();
    await destination.open({ brokers, topic: "events" } as any, { network, signal: closing.signal } as any);
    vi.advanceTimersByTime(40_000);
    expect([sockets.size, vi.getTimerCount()]).toEqual([1, 0]);
    closing.abort();
    await expectNothingLeft(sockets);
  });

  test("an input that is stopped while the server says nothing ends, and leaves no socket or timer", async () => {
    const { brokers, sockets } = await serverThat(async () => {
      stopping.abort();
      await vi.advanceTimersByTimeAsync(4000);
    });
    const stopping = withHeldTimers();
    await kafkaInput.read({ brokers, topic: "events" } as any, { network, signal: stopping.signal } as any);
    await vi.advanceTimersByTimeAsync(1000);
    await expectNothingLeft(sockets);
  });
});

test.runIf(ON_SQLITE)("a bare Snappy block, as clients other than Java's send it, is read", async () => {
  expect(String(await decompressSnappy(compressSync("abababab")))).toBe("abababab");
});
