import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { HOUR } from "../../src/domain/quantities.js";
import { serve } from "../support/cli.js";
import { count, sql, tempDatabase } from "../support/database.js";
import { tempFolder } from "../support/folder.js";
import { TOKEN } from "../support/http.js";
import { HAS } from "../support/parts.js";
import { freePort, startPostgres, THROWAWAY, unprivileged } from "../support/postgres-server.js";
import { findProgram } from "../support/programs.js";
import { startReceiver } from "../support/receiver.js";
import { gate } from "../support/stripe-source.js";

type Node = Awaited<ReturnType<typeof serve>>;

const APPS = ["a", "b", "c", "d"];
const MESSAGE = { eventType: "a", payload: {} };
const AFTER_LEASES = { timeout: 90_000, interval: 200 };

async function ownServer(settings = {}) {
  const server = await startPostgres(settings);
  onTestFinished(server.stop);
  return server;
}

/** Half of the endpoints are sent to from memory, and half only by claiming. */
async function addApps({ call }: Node, url: string) {
  for (const [index, uid] of APPS.entries()) {
    await call("POST", "/app", { uid, name: uid });
    await call("POST", `/app/${uid}/endpoint`, { url, maxInFlight: index % 2 ? 20 : null });
  }
}

/** Each publisher keeps to one place in `nodes`, whichever process is there. Only a 202 counts. */
function startLoad(nodes: Node[], most = 20_000) {
  const acknowledged: string[] = [];
  const statuses = new Set<number>();
  let stopped = false;
  async function publisher(index: number) {
    for (let i = 0; i < most && acknowledged.length < most && !stopped; i++) {
      const reply = await fetch(`${nodes[index % nodes.length].url}/api/v1/app/${APPS[i % 4]}/msg`, {
        method: "POST",
        body: JSON.stringify(MESSAGE),
        headers: {
          authorization: `Bearer ${TOKEN}`,
          "content-type": "application/json",
          "idempotency-key": `${index} ${i}`,
        },
        signal: AbortSignal.timeout(20_000),
      })
        .then(async (response) => ({ status: response.status, json: (await response.json()) as any }))
        .catch(() => undefined);
      if (reply) statuses.add(reply.status);
      if (reply?.status === 202) acknowledged.push(reply.json.id);
      await sleep(reply?.status === 202 ? 20 : 100);
    }
  }
  const done = Promise.all(Array.from({ length: 12 }, (_, index) => publisher(index)));
  onTestFinished(() => {
    stopped = true;
  });
  return {
    acknowledged,
    statuses,
    done,
    async more(count: number) {
      const target = acknowledged.length + count;
      await expect.poll(() => acknowledged.length, AFTER_LEASES).toBeGreaterThanOrEqual(target);
    },
    stop() {
      stopped = true;
      return done;
    },
  };
}

async function expectEachOnce(database: string) {
  const receiver = await startReceiver(() => sleep(10, 200));
  const nodes = await Promise.all([serve(database), serve(database), serve(database)]);
  await addApps(nodes[0], receiver.url);
  const { acknowledged, statuses, done } = startLoad(nodes, 900);
  await done;
  await expect.poll(() => count(database, "hookwright.pending")).toBe(0);
  expect([...statuses]).toEqual([202]);
  expect(receiver.arrivals.map(({ id }) => id).sort()).toEqual(acknowledged.sort());
  expect(nodes.map(({ output }) => output.stderr)).toEqual(["", "", ""]);
  return { nodes, receiver };
}

test("three nodes start at once on an empty database, and with no fault each message arrives once", async () => {
  await expectEachOnce(await tempDatabase());
});

test("a backlog that an API node stored spreads over the workers, within a shared maxInFlight", async () => {
  const [database, receiver] = await Promise.all([tempDatabase(), startReceiver(() => undefined)]);
  const [api] = await Promise.all(
    ["api", "worker", "worker", "worker"].map((role) => serve(database, ["--role", role, "--request-timeout", "2m"])),
  );
  await api.call("POST", "/app", { uid: "a", name: "A" });
  await api.call("POST", "/app/a/endpoint", { uid: "main", url: receiver.url });
  await api.call("POST", "/app/a/msg/batch", { messages: Array(100).fill(MESSAGE) });
  await receiver.received(12);
  const held = await sql(
    database,
    "SELECT count(*)::integer AS n FROM hookwright.pending WHERE node_id IS NOT NULL GROUP BY node_id",
  );
  expect(held).toEqual([{ n: 4 }, { n: 4 }, { n: 4 }]);

  await api.call("PATCH", "/app/a/endpoint/main", { maxInFlight: 2 });
  receiver.answer = () => sleep(10, 200);
  const open = receiver.arrivals.map(({ response }) => response);
  for (const response of open) response.end();
  await receiver.received(20);
  receiver.mostOpen = 0;
  await receiver.received(100);
  expect(receiver.mostOpen).toBe(2);
});

test.runIf(HAS.ownPostgres)(
  "through kills, a freeze and a crash of PostgreSQL, all that was acknowledged arrives",
  { timeout: 240_000 },
  async () => {
    // With these settings, a commit that Hookwright did not make synchronous itself would be lost in the crash.
    const server = await ownServer({ synchronous_commit: "off", wal_writer_delay: "10s" });
    const delivered = new Set<string>();
    const receiver = await startReceiver(async ({ id }, index) => {
      await sleep(index % 100);
      if (index % 10 === 0) return 500;
      delivered.add(id);
      return 200;
    });
    const start = () => serve(server.url, ["--retry-schedule", Array(30).fill("50ms").join()]);
    const nodes = await Promise.all([start(), start(), start()]);
    await addApps(nodes[0], receiver.url);
    const load = startLoad(nodes);
    async function kill(place: number) {
      await load.more(150);
      nodes[place].child.kill("SIGKILL");
      nodes[place] = await start();
    }

    await kill(0);
    const frozen = nodes[1];
    frozen.child.kill("SIGSTOP");
    // The others carry on meanwhile, and take over from both.
    await load.more(150);
    await expect.poll(() => count(server.url, "hookwright.nodes"), AFTER_LEASES).toBe(2);
    frozen.child.kill("SIGCONT");
    await load.more(150);

    await server.crash();
    expect((await nodes[2].call("POST", "/app/a/msg", MESSAGE)).status).toBe(503);
    expect((await nodes[2].call("GET", "/health")).status).toBe(503);
    await server.start();
    await kill(2);
    await load.more(150);
    await load.stop();

    await expect.poll(() => count(server.url, "hookwright.pending"), AFTER_LEASES).toBe(0);
    const stored = new Set(
      (await sql(server.url, "SELECT public_id FROM hookwright.messages")).map((row) => row.public_id),
    );
    expect(load.acknowledged.filter((id) => !delivered.has(id) || !stored.has(id))).toEqual([]);
    expect(await count(server.url, "hookwright.deliveries WHERE status <> 'delivered'")).toBe(0);
    expect(await count(server.url, "hookwright.attempts WHERE error_code = 'interrupted'")).toBeGreaterThan(0);
    expect([...load.statuses].sort()).toEqual([202, 503]);
    for (const { call } of nodes) await expect.poll(async () => (await call("GET", "/health")).status).toBe(200);
  },
);

test("nodes whose clocks are hours apart agree on leases, due times and signatures", async () => {
  const [database, receiver] = await Promise.all([
    tempDatabase(),
    startReceiver(({ path }) => (path === "/slow" ? undefined : 200)),
  ]);
  function skewed(ms: number) {
    const preload = join(tempFolder(), "skew.cjs");
    writeFileSync(preload, `const now = Date.now; Date.now = () => now() + ${ms};`);
    return serve(database, ["--request-timeout", "2m"], { NODE_OPTIONS: `--require ${preload}` });
  }
  const behind = await skewed(-5 * HOUR);
  await behind.call("POST", "/app", { uid: "a", name: "A" });
  await behind.call("POST", "/app/a/endpoint", { url: `${receiver.url}/slow`, eventTypes: ["slow"] });
  await behind.call("POST", "/app/a/endpoint", { uid: "main", url: receiver.url, eventTypes: ["a"] });
  await behind.call("POST", "/app/a/msg", { ...MESSAGE, eventType: "slow" });
  await behind.call("POST", "/app/a/msg", { ...MESSAGE, deliverAt: new Date(Date.now() + HOUR) });
  await receiver.received(1);

  // By its own clock, the other's lease has run out and the later message is due.
  const ahead = await skewed(5 * HOUR);
  const messages = [
    (await ahead.call("POST", "/app/a/msg", MESSAGE)).json,
    (await behind.call("POST", "/app/a/msg", MESSAGE)).json,
  ];
  const webhook = new Webhook((await ahead.call("GET", "/app/a/endpoint/main/secret")).json.key);
  await expect
    .poll(async () => (await ahead.call("GET", "/app/a/endpoint/main/stats")).json)
    .toMatchObject({ success: 2, pending: 1 });
  for (const { body, headers } of receiver.arrivals.slice(1)) webhook.verify(body, headers);
  for (const { timestamp } of messages) expect(Math.abs(Date.parse(timestamp) - Date.now())).toBeLessThan(HOUR);
  expect([receiver.arrivals.length, await count(database, "hookwright.nodes")]).toEqual([3, 2]);
});

test.runIf(HAS.ownPostgres && HAS.pgbouncer)(
  "behind PgBouncer in transaction mode, with fewer connections than the nodes open",
  async () => {
    const [server, port] = [await ownServer(THROWAWAY), await freePort()];
    const folder = server.folder;
    writeFileSync(join(folder, "users"), '"postgres" ""\n');
    const settings = {
      listen_addr: "127.0.0.1",
      listen_port: port,
      unix_socket_dir: "",
      auth_type: "trust",
      auth_file: "users",
      pool_mode: "transaction",
      default_pool_size: 3,
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
    writeFileSync(
      join(folder, "pgbouncer.ini"),
      `[databases]\n* = host=127.0.0.1 port=${server.port}\n[pgbouncer]\n${lines.join("\n")}\n`,
    );
    const bouncer = spawn(findProgram("pgbouncer")!, ["pgbouncer.ini"], {
      cwd: folder,
      stdio: "ignore",
      ...unprivileged(),
    });
    const exited = once(bouncer, "exit");
    onTestFinished(async () => void (bouncer.kill("SIGKILL") && (await exited)));
    const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
    await expect.poll(() => sql(url, "SELECT 1").catch(() => undefined)).toHaveLength(1);

    const { receiver } = await expectEachOnce(url);
    const before = receiver.arrivals.length;
    await sql(url, "INSERT INTO hookwright.outbox (app, type, data) VALUES ('a', 'a', '{}')");
    await receiver.received(before + 1);
    // No setting of ours has stayed on a connection that others will get.
    expect(
      await sql(
        url,
        "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')",
      ),
    ).toEqual([]);
  },
);

test("on three nodes, with a fifth of requests failing and one node killed, each of 100 keys keeps its order", async () => {
  const database = await tempDatabase();
  const firsts = Array.from({ length: 100 }, (): number[] => []);
  const nodes = [...(await Promise.all([serve(database), serve(database)])), await serve(database)];
  const killed = gate();
  const receiver = await startReceiver(async ({ text }, index) => {
    const [key, n] = JSON.parse(text);
    if (n >= 2) await killed.opened;
    if (index % 5 === 0) return 500;
    if (!firsts[key].includes(n)) firsts[key].push(n);
    return sleep(2, 204);
  });
  await nodes[0].call("POST", "/app", { uid: "a", name: "A" });
  await nodes[0].call("POST", "/app/a/endpoint", { url: receiver.url, retrySchedule: Array(50).fill("20ms") });
  const rounds = Array.from({ length: 8 }, (_, n) => n);
  const publish = (node: Node, n: number) =>
    node.call("POST", "/app/a/msg/batch", {
      messages: firsts.map((_, key) => ({ eventType: "a", payload: [key, n], orderingKey: `k${key}` })),
    });
  for (const n of rounds.slice(0, 4)) await publish(nodes[n % 3], n);

  // This kills the last node to join, once it is seen to hold a delivery that the receiver is keeping waiting.
  const held = `hookwright.pending p JOIN hookwright.messages m ON m.id = p.message_id
    WHERE m.sequence > 200 AND node_id = (SELECT max(id) FROM hookwright.nodes)`;
  await expect.poll(() => count(database, held)).toBeGreaterThan(0);
  nodes[2].child.kill("SIGKILL");
  killed.open();
  for (const n of rounds.slice(4)) await publish(nodes[n % 2], n);
  await expect.poll(() => count(database, "hookwright.pending"), AFTER_LEASES).toBe(0);
  expect(firsts).toEqual(firsts.map(() => rounds));
  expect(await count(database, "hookwright.attempts WHERE error_code = 'interrupted'")).toBeGreaterThan(0);
});
