import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { expect, onTestFinished } from "vitest";
import { parseNetwork } from "../../src/destinations/address-guard.js";
import type { DestinationKind, OutgoingMessage } from "../../src/destinations/destination-kind.js";
import { createNetwork } from "../../src/destinations/network.js";
import type { Options } from "../../src/index.js";
import type { InputKind, InputRecord } from "../../src/sending/inputs/input-kind.js";
import { addEndpoint, openInstance } from "./instance.js";

// Drives one kind of destination or input directly, for what a running instance would hide or make slow.

/** Every name stands for 127.0.0.1, but `elsewhere.test` for 127.0.0.2, which the guard refuses. */
const resolve = async (name: string) => [name === "elsewhere.test" ? "127.0.0.2" : "127.0.0.1"];
const policy = { allowNetwork: [parseNetwork("127.0.0.1")], allowHttp: false };
const network = createNetwork({ policy, resolve, proxy: null }, () =>
  Promise.reject(new Error("No kind here fetches.")),
);

/** A running instance whose endpoint `main` is of this kind, and is not retried. */
export async function withBrokerEndpoint({ kind, config }: { kind: string; config: object }, options: Options = {}) {
  const instance = await openInstance({ resolver: resolve, ...options });
  const context = await addEndpoint(instance, {} as any, { kind, config, retrySchedule: [] } as any);
  await context.hooks.start();
  return context;
}

export async function openClient(kind: DestinationKind, config: object, endpointId = "ep_1") {
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  const { signal } = ending;
  const client = await kind.open(config as never, { network, ownerId: "app_1", endpointId, forCustomer: true, signal });
  return {
    test: () => client.test?.(signal),
    send(id: string, more: Partial<OutgoingMessage> = {}) {
      const content = { body: Buffer.from(id), contentType: "text/plain", headers: { "webhook-id": id } };
      const facts = { id, deduplicationId: id, type: "invoice.paid", time: new Date(), orderingKey: null };
      return client.send({ ...facts, ...content, ...more }, signal);
    },
  };
}

/** Starts reading an input. A record is in `accepted` once `accept` has resolved for it. `crash` cuts its sockets. */
export function readInput(kind: InputKind, config: object, accept: (records: InputRecord[]) => unknown = () => {}) {
  const stopping = new AbortController();
  const [accepted, lags, sockets]: [InputRecord[], (number | null)[], Socket[]] = [[], [], []];
  const dial: typeof network.dial = async (server, signal) => {
    const socket = await network.dial(server, signal);
    sockets.push(socket);
    return socket;
  };
  const ended = kind
    .read(config as never, {
      inputId: "inp_1",
      network: { ...network, dial },
      signal: stopping.signal,
      report: (lag) => lags.push(lag),
      async accept(records) {
        await accept(records);
        accepted.push(...records);
      },
    })
    .then(
      () => "stopped",
      (error: Error) => error.message,
    );
  const stop = () => {
    stopping.abort();
    return ended;
  };
  onTestFinished(async () => void (await stop()));
  return {
    accepted,
    lags,
    ended,
    stop,
    crash: () => sockets.map((socket) => socket.destroy()),
    /** Waits for this many different bodies, and gives them in the order in which each first came. */
    async bodies(count: number) {
      const bodies = () => [...new Set(accepted.map(({ body }) => String(body)))];
      await expect.poll(() => bodies().length, { timeout: 40_000 }).toBeGreaterThanOrEqual(count);
      return bodies();
    },
  };
}

export const numbered = (count: number, from = 0) =>
  Array.from({ length: count }, (_, at) => ({ id: `r${from + at}`, body: Buffer.from(String(from + at)) }));

/** A server of the test's own on a loopback address. `sockets` has each connection that it has had. */
export async function listen(serve: (socket: Socket) => void, host = "127.0.0.1") {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    serve(socket);
  }).listen(0, host);
  await once(server, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { port: (server.address() as AddressInfo).port, sockets };
}

/** Writes a chunk again and again, up to 64 MiB, and gives how many bytes went before the other side hung up. */
export async function flood(socket: Socket, chunk: Buffer) {
  let bytes = 0;
  for (; bytes < 64 * 2 ** 20 && !socket.destroyed; bytes += chunk.length)
    await new Promise((written) => socket.write(chunk, written));
  return bytes;
}
