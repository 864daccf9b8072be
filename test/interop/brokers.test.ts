import { randomUUID } from "node:crypto";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { verify } from "../../src/signatures/index.js";
import { serve } from "../support/cli.js";
import { count, sql, sqliteFile } from "../support/database.js";
import type { AtEnd } from "../support/folder.js";
import { startPostgres, THROWAWAY } from "../support/postgres-server.js";
import { listen, startReceiver } from "../support/receiver.js";
import { share, sharedInstance } from "../support/shared.js";
import * as aws from "./brokers/aws.js";
import * as kafka from "./brokers/kafka.js";
import * as nats from "./brokers/nats.js";
import * as rabbitmq from "./brokers/rabbitmq.js";
import { createTraffic, findings, type Numbered, until, withoutCommits } from "./brokers/traffic.js";

// Every broker is held to the same promises here. The brokers run side by side, because most of a kill's time is spent
// waiting for a lease or a session to end. Each broker's own tests run in turn, because they kill it.

// `receipt` is what the attempt log keeps of the broker's answer, and RabbitMQ's has no id.
// moto gets a light load, since a long queue slows its every call.
const BROKERS = [
  { name: "Kafka", start: kafka.start, roundSize: 256, receipt: /@0$/ },
  { name: "RabbitMQ", start: rabbitmq.start, roundSize: 256, receipt: /^$/ },
  { name: "NATS", start: nats.start, roundSize: 256, receipt: /^t\w+:1$/ },
  { name: "SQS", start: aws.start, roundSize: 32, receipt: /^[\da-f-]{36}$/ },
];

const TYPE = "invoice.paid";
const TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
// Parsing this and writing it again would change its spaces, its digits and its escape.
const AWKWARD = '{ "id": 9007199254740993,\n\t"price": 1.10, "name": "Zoë \\u00e9 🧾" }';
const RETRY_SCHEDULE = Array(100).fill("2s");

const unique = () => `t${randomUUID().slice(0, 8)}`;
const recordOf = (body: string | Buffer | object, key = "key", headers = {}) => ({
  id: randomUUID(),
  key,
  body: Buffer.from(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body)),
  headers,
});

const postgres = share(async (atEnd) => {
  const server = await startPostgres(THROWAWAY);
  atEnd(server.stop);
  return server;
});

async function postgresDatabase() {
  const name = unique();
  await sql(postgres.url, `CREATE DATABASE ${name}`);
  return Object.assign(new URL(postgres.url), { pathname: name }).href;
}

/** A real server process, which can be killed and started again on the same database. */
async function startNode(database: string, atEnd: AtEnd) {
  const launch = () => serve(database, [], {}, atEnd);
  let server = await launch();
  return {
    async post(path: string, body: object, headers?: Record<string, string>) {
      const { status, text } = await server.call("POST", path, body, headers);
      expect(status, text).toBeLessThan(300);
    },
    async kill() {
      expect(server.child.kill("SIGKILL"), `The node had already ended: ${server.output.stderr}`).toBe(true);
      await server.exited;
    },
    async restart() {
      server = await launch();
    },
  };
}

/** Makes a fault until it says that it has landed in the middle of the work. */
async function land(fault: () => Promise<boolean>) {
  for (let tries = 0; tries < 10; tries++) if (await fault()) return;
  throw new Error("The fault never landed while work was under way.");
}

test("the check of a kill finds each way to break a promise, and allows a repeat only of a key's last event", () => {
  const events = (...numbers: number[]) => numbers.map((n) => ({ key: "a", n }));
  const check = (arrived: Numbered[], mayRepeatLast = true) => findings(events(0, 1, 2), arrived, { mayRepeatLast });
  expect(check(events(0, 1, 1, 2))).toEqual([]);
  expect(check(events(0, 1, 1, 2), false)).toEqual(["repeated: a #1"]);
  expect(check(events(0, 1, 0, 2))).toEqual(["repeated: a #0"]);
  expect(check(events(0, 2, 1))).toEqual(["out of order: a #1"]);
  expect(check(events(0, 2))).toEqual(["lost: a #1"]);
  expect(check(events(0, 1, 2, 3))).toEqual(["never sent: a #3"]);
});

describe.concurrent.each(BROKERS)("$name", ({ start, roundSize, receipt }) => {
  const broker = share<any>(async (atEnd) => {
    const server = await start();
    atEnd(server.stop);
    return server;
  });

  describe("in the library", { concurrent: false }, () => {
    const instance = sharedInstance();

    /** A new application, whose endpoint `main` is a new queue, topic or stream. */
    async function withTarget(fields = {}) {
      const [{ hooks }, app] = [instance, unique()];
      const { kind, config, read } = await broker.target(app);
      await hooks.apps.create({ uid: app, name: app });
      await hooks.endpoints.create(app, { uid: "main", kind, config, retrySchedule: RETRY_SCHEDULE, ...fields });
      const secret = await hooks.endpoints.getSecret(app, "main");
      const successes = async (id: string) =>
        (await hooks.attempts.listByMessage(app, id)).data.filter(({ succeeded }) => succeeded);
      return {
        ...{ hooks, app, kind, config, successes },
        publish: async (payload: object) => (await hooks.publish(app, { type: TYPE, payload })).id,
        delivered: (id: string, times = 1) => until(async () => expect(await successes(id)).toHaveLength(times)),
        /** Reads the broker without waiting, since delivered means stored, and verifies every signature. */
        async stored() {
          const records: { body: Buffer; headers: Record<string, string> }[] = await read();
          for (const { body, headers } of records) await verify({ scheme: "standard", secret, body, headers });
          return records.map(({ body, headers }) => ({ id: headers["webhook-id"], text: String(body), headers }));
        },
      };
    }

    /** A new application, and an input that reads a new queue, topic or stream until the test ends. */
    async function withSource(atEnd: AtEnd, mapping = {}) {
      const [{ hooks, database }, app] = [instance, unique()];
      const { kind, config, produce, unacknowledged } = await broker.source(app);
      await hooks.apps.create({ uid: app, name: app });
      await hooks.inputs.create({ name: app, kind, config, ...mapping });
      atEnd(() => hooks.inputs.delete(app));
      const receiver = await startReceiver(undefined, undefined, atEnd);
      await hooks.endpoints.create(app, { url: receiver.url, ordered: true });
      return {
        ...{ hooks, app },
        /** Waits until the input has acknowledged these records, and gives the messages and what an endpoint got of them. */
        async take(records: object[]) {
          await produce(records);
          await until(async () => expect(await unacknowledged()).toBe(0));
          await until(async () => expect(await count(database, "hookwright.outbox WHERE refused_at IS NULL")).toBe(0));
          const messages = (await hooks.messages.list(app)).data.sort((one, other) => one.sequence - other.sequence);
          return { messages, arrivals: await receiver.received(messages.length) };
        },
      };
    }

    test("a message is stored as its exact bytes, with its id, type, time, trace and signature, and the answer is logged", async () => {
      const { hooks, app, delivered, successes, stored } = await withTarget();
      const occurredAt = new Date("2026-01-31T12:00:00.123Z");
      const event = { type: TYPE, rawPayload: AWKWARD, occurredAt, orderingKey: "order 1/é" };
      const { id } = await hooks.publish(app, event, { traceparent: TRACEPARENT });
      await delivered(id);
      const headers = {
        "hookwright-event-type": TYPE,
        "hookwright-event-time": occurredAt.toISOString(),
        "content-type": "application/json",
        traceparent: TRACEPARENT,
      };
      expect(await stored()).toMatchObject([{ id, text: AWKWARD, headers }]);
      expect((await successes(id))[0].response ?? "").toMatch(receipt);
    });

    test("a filter keeps a message from it, and a transformation rewrites what is signed and stored", async () => {
      const { hooks, app, publish, delivered, stored } = await withTarget({ filter: { "/amount": { gte: 100 } } });
      const code = `function handler(webhook) {
        return { ...webhook, payload: { cents: webhook.payload.amount * 100 }, headers: { "x-unit": "cents" } };
      }`;
      await hooks.endpoints.patchTransformation(app, "main", { enabled: true, code });
      const [small, large] = [await publish({ amount: 99 }), await publish({ amount: 100 })];
      await delivered(large);
      expect((await hooks.deliveries.listByMessage(app, small)).data).toEqual([]);
      expect(await stored()).toMatchObject([{ id: large, text: '{"cents":10000}', headers: { "x-unit": "cents" } }]);
    });

    test("each replay is stored again, even where the broker drops repeats, and a test event is stored too", async () => {
      const { hooks, app, publish, delivered, stored } = await withTarget();
      const id = await publish({ n: 1 });
      await delivered(id);
      for (const times of [2, 3]) {
        await hooks.deliveries.resend(app, id, "main");
        await delivered(id, times);
      }
      const example = await hooks.endpoints.sendExample(app, "main", { type: "svix.ping" });
      await delivered(example.id);
      const ping = { id: example.id, text: '{"success":true}' };
      expect(await stored()).toMatchObject([...Array(3).fill({ id, text: '{"n":1}' }), ping]);
    });

    test("a broker that hangs delays no other endpoint", async ({ onTestFinished }) => {
      const { hooks, app, kind, config, publish, delivered } = await withTarget();
      const silent = await listen(
        createServer((socket) => socket.resume()),
        onTestFinished,
      );
      const moved = JSON.parse(JSON.stringify(config).replace(/127\.0\.0\.1:\d+/g, `127.0.0.1:${silent.port}`));
      const hung = { kind, config: moved, requestTimeout: "5m", retrySchedule: RETRY_SCHEDULE };
      await hooks.endpoints.create(app, hung);
      await hooks.endpoints.create(app, { url: (await startReceiver(undefined, undefined, onTestFinished)).url });
      onTestFinished(() => hooks.apps.delete(app));
      await publish({});

      // The others must finish while one connection hangs throughout. A client gives up on one in time, so a slow machine tries again.
      await land(async () => {
        await until(() => expect(silent.sockets.size).toBeGreaterThan(0));
        const hanging = [...silent.sockets];
        const ids = await Promise.all(Array.from({ length: 20 }, (_, n) => publish({ n })));
        for (const id of ids) await delivered(id, 2);
        return hanging.some((socket) => !socket.destroyed);
      });
    });

    test("an input publishes the JSON of a publish, keeps bad records aside, and makes one message of a repeat", async ({
      onTestFinished,
    }) => {
      const { hooks, app, take } = await withSource(onTestFinished);
      const first = `{"app": "${app}", "type": "${TYPE}", "eventId": "first", "payload": ${AWKWARD}}`;
      const { messages, arrivals } = await take([
        recordOf(first, "key", { traceparent: TRACEPARENT }),
        recordOf("not JSON"),
        recordOf({ app: "nobody", type: TYPE, payload: {} }),
        recordOf(first),
        recordOf({ app, type: "invoice.sent", orderingKey: "own", payload: { n: 2 } }),
      ]);
      expect(messages).toMatchObject([
        { type: TYPE, eventId: "first", orderingKey: "key" },
        { type: "invoice.sent", orderingKey: "own" },
      ]);
      expect(arrivals).toMatchObject([{ text: AWKWARD, headers: { traceparent: TRACEPARENT } }, { text: '{"n":2}' }]);
      expect((await hooks.outbox.listRefused({ input: app })).data).toMatchObject([
        { app: "nobody", reason: expect.stringContaining("nobody") },
        { data: "not JSON", reason: expect.stringContaining("JSON") },
      ]);
    });

    test("an input publishes a bare payload, with its application from a header and its type from a pointer", async ({
      onTestFinished,
    }) => {
      const mapping = { app: { header: "customer" }, type: { pointer: "/event" } };
      const { app, take } = await withSource(onTestFinished, mapping);
      // Two records with the same bytes are two events.
      const body = `{"event": "${TYPE}", "invoice": ${AWKWARD}}`;
      const { messages, arrivals } = await take([1, 2].map(() => recordOf(body, "key", { customer: app })));
      expect(messages).toMatchObject(Array(2).fill({ type: TYPE, orderingKey: "key" }));
      expect(arrivals.map(({ text }) => text)).toEqual([body, body]);
    });
  });

  describe("when it and Hookwright are killed under load", { concurrent: false }, () => {
    test("an endpoint loses nothing that was acknowledged, and each key keeps its order", async ({
      onTestFinished,
    }) => {
      const database = sqliteFile(onTestFinished);
      const [node, { kind, config, read }] = await Promise.all([
        startNode(database, onTestFinished),
        broker.target(unique()),
      ]);
      await node.post("/app", { uid: "acme", name: "Acme" });
      await node.post("/app/acme/endpoint", { kind, config, retrySchedule: RETRY_SCHEDULE });
      function publish(events: Numbered[]) {
        const messages = events.map((payload) => ({ eventType: TYPE, orderingKey: payload.key, payload }));
        const headers = { "idempotency-key": randomUUID() };
        return until(() => node.post("/app/acme/msg/batch", { messages }, headers));
      }
      const rows = (from: string) => count(database, `hookwright.${from}`);
      const failures = () => rows("attempts WHERE error_code <> 'interrupted'");
      const traffic = createTraffic(roundSize, publish, () => rows("attempts WHERE error_code IS NULL"));

      await land(async () => {
        await traffic.flow();
        await traffic.round();
        const before = await failures();
        await broker.kill();
        const landed = (await rows("pending")) > 0;
        await traffic.round();
        await until(async () => expect(await failures(), "failed attempts").toBeGreaterThan(before));
        await broker.restart();
        return landed;
      });

      await land(async () => {
        await traffic.flow();
        await traffic.round();
        // The node dies with sends whose results it has not recorded, and with a publish that it has not answered.
        const { publishing } = await withoutCommits(database, "pending", async () => {
          const publishing = traffic.round();
          await node.kill();
          return { publishing };
        });
        const landed = (await rows("pending WHERE node_id IS NOT NULL")) > 0;
        await Promise.all([node.restart(), publishing]);
        return landed;
      });

      await traffic.flow();
      await until(async () => expect(await rows("pending"), "deliveries that wait").toBe(0));
      const arrived = (await read()).map(({ body }: { body: Buffer }) => JSON.parse(String(body)));
      expect(findings(traffic.acknowledged, arrived, { mayRepeatLast: true })).toEqual([]);
      expect(await rows("attempts WHERE error_code = 'interrupted'")).toBeGreaterThan(0);
    });

    test.for([
      { where: "one node on SQLite", nodeCount: 1, open: sqliteFile },
      { where: "two nodes on PostgreSQL", nodeCount: 2, open: postgresDatabase },
    ])(
      "an input of $where makes exactly one message of each record, in each key's order",
      async ({ nodeCount, open }, { onTestFinished }) => {
        const database = await open(onTestFinished);
        const nodes = await Promise.all(Array.from({ length: nodeCount }, () => startNode(database, onTestFinished)));
        const { kind, config, produce, unacknowledged } = await broker.source(unique());
        await nodes[0].post("/app", { uid: "acme", name: "Acme" });
        await nodes[0].post("/input", { name: "main", kind, config });
        // The records have no eventId, so only the broker's own id can tell one that is delivered again.
        const traffic = createTraffic(
          roundSize,
          (events) => produce(events.map((payload) => recordOf({ app: "acme", type: TYPE, payload }, payload.key))),
          () => count(database, "hookwright.messages"),
        );

        /** Kills while the input holds records that it has read, and can neither commit nor acknowledge. */
        async function midStream(kill: () => Promise<void>) {
          await traffic.flow();
          await withoutCommits(database, "outbox", async () => {
            await traffic.round();
            await traffic.round();
            await kill();
            const committed = "(SELECT 1 FROM hookwright.messages UNION ALL SELECT 1 FROM hookwright.outbox) AS rows";
            expect(await count(database, committed)).toBeLessThan(traffic.acknowledged.length);
          });
        }
        async function drained() {
          await until(async () => expect(await unacknowledged(), "records that wait at the broker").toBe(0));
          await until(async () => expect(await count(database, "hookwright.outbox")).toBe(0));
          const rows = await sql(database, "SELECT body FROM hookwright.messages ORDER BY sequence");
          const arrived = rows.map(({ body }) => JSON.parse(String(body)));
          expect(findings(traffic.acknowledged, arrived, { mayRepeatLast: false })).toEqual([]);
        }

        // The held records are committed after the broker has died, so it delivers them again.
        await midStream(broker.kill);
        await broker.restart();
        await drained();

        // Each node dies in turn, so that whichever reads an exclusive input does. One of two must carry on alone.
        for (const node of nodes) {
          await midStream(node.kill);
          if (nodeCount > 1) await drained();
          await node.restart();
        }
        await traffic.flow();
        await drained();
      },
    );
  });
});
