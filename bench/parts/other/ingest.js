import { fork } from "node:child_process";
import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import { openClients } from "../../harness/client.js";
import { LIMIT } from "../../harness/contenders.js";
import { inFreshProcess } from "../../harness/fresh.js";
import { withHooks } from "../../harness/library.js";
import { inRounds } from "../../harness/rounds.js";
import { startServer } from "../../harness/server.js";
import { countRows, withSql } from "../../harness/sql.js";
import { printRates, whole } from "../../harness/tables.js";
import { concurrently, expectCount, PAYLOAD, PUBLISHERS, TYPE, workloadOf } from "../../harness/workload.js";

const RESOURCES = 1000;

const SECRET = `whsec_${randomBytes(24).toString("hex")}`;

/**
 * Makes a signed event of exactly 1 KiB. Its id is random, as Stripe's are, so that keys do not arrive in the order of
 * their index.
 */
function signedEvent(i) {
  const created = Math.floor(Date.now() / 1000);
  const object = { ...PAYLOAD, id: `in_${i % RESOURCES}`, memo: "" };
  const event = {
    id: `evt_${randomBytes(12).toString("hex")}`,
    object: "event",
    type: TYPE,
    created,
    data: { object },
  };
  object.memo = "x".repeat(1024 - JSON.stringify(event).length);
  const body = Buffer.from(JSON.stringify(event));
  const signature = createHmac("sha256", SECRET).update(`${created}.`).update(body).digest("hex");
  return { body, headers: ["content-type", "application/json", "stripe-signature", `t=${created},v1=${signature}`] };
}

/** Measures acknowledgements a second, after a warm-up. */
async function acknowledgedRate(origin, path, { warmUp, events }) {
  const { post, close } = openClients(origin);
  async function pass(count) {
    const requests = Array.from({ length: count }, (_, i) => signedEvent(i));
    const startedAt = performance.now();
    await concurrently(count, (i) => post(path, requests[i].headers, requests[i].body, 200));
    return { rate: count / ((performance.now() - startedAt) / 1000) };
  }
  await pass(warmUp);
  return pass(events).finally(close);
}

export async function measureLimit({ workload }) {
  const child = fork(new URL("ingest-limit-process.js", import.meta.url), { execArgv: [] });
  const exited = once(child, "exit");
  try {
    const [origin] = await once(child, "message");
    return await acknowledgedRate(origin, `/ingest/api/v1/source/stripe/in/${"x".repeat(32)}`, workload);
  } finally {
    child.kill();
    await exited;
  }
}

/** Adds a source whose handler is registered but not running, so that each event leaves a delivery that waits. */
async function addSource(hooks) {
  const { id, ingestToken } = await hooks.sources.create({ type: "stripe", config: { secret: SECRET } });
  hooks.handle(id, TYPE, () => {});
  await hooks.start();
  return `/ingest/api/v1/source/${id}/in/${ingestToken}`;
}

export async function measure({ database, workload, execArgv }) {
  const path = await withHooks(database, addSource);
  const server = await startServer(database, execArgv);
  const result = await acknowledgedRate(server.origin, path, workload).finally(server.stop);
  await withSql(database, async (sql) => {
    for (const table of ["messages", "event_keys", "pending"])
      expectCount(`rows in ${table}`, await countRows(sql, `hookwright.${table}`), workload.warmUp + workload.events);
  });
  return result;
}

export async function ingest(run) {
  const workload = workloadOf(run.events);
  const figures = await inRounds(run.rounds, [LIMIT, ...run.stores], ({ lend }) =>
    lend((database) =>
      inFreshProcess(
        run,
        import.meta.url,
        database ? "measure" : "measureLimit",
        { database, workload },
        { hosts: false },
      ),
    ),
  );
  const sizes = `${whole(run.events)} events of 1 KiB, ${PUBLISHERS} connections, ${whole(RESOURCES)} resources`;
  printRates(`Ingest, signed as Stripe's: ${sizes}. Events/s, rounds: ${run.rounds}`, figures);
}
