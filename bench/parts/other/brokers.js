import { createHmac, randomBytes } from "node:crypto";
import { findProgram } from "../../../test/support/programs.js";
import { skip } from "../../harness/contenders.js";
import { inFreshProcess, interruption } from "../../harness/fresh.js";
import { withHooks } from "../../harness/library.js";
import { inRounds } from "../../harness/rounds.js";
import { percent, printRates, whole } from "../../harness/tables.js";
import { trialOn } from "../../harness/trial.js";
import { concurrently, expectCount, PAYLOAD, PUBLISHERS, TYPE } from "../../harness/workload.js";
import { shareOf } from "../compared/rates.js";

const SHARE = 0.2;

// `file` names a test server in test/interop/brokers/. moto is far slower than a broker, so it gets fewer events.
const BROKERS = [
  { title: "Kafka", file: "kafka", program: "java", share: SHARE },
  { title: "RabbitMQ", file: "rabbitmq", program: "rabbitmq-server", share: SHARE },
  { title: "NATS", file: "nats", program: "nats-server", share: SHARE },
  { title: "SQS (moto)", file: "aws", program: "moto_server", share: 0.002 },
];

const BROKERED = new URL("../../measures/brokered.js", import.meta.url);

/** Lends a new database whose one endpoint has as many sends in flight as the bare client has. */
function withEndpoint(store, { path }, fields, use) {
  return store.lend(async (database) => {
    await withHooks(database, async (hooks) => {
      await hooks.apps.create({ uid: `${path}-0`, name: path });
      await hooks.endpoints.create(`${path}-0`, { ...fields, maxInFlight: PUBLISHERS });
    });
    return use(database);
  });
}

/** Signs ready bytes and sends them with the headers that Hookwright would add, storing nothing. */
async function bareRate({ sendBare }, { warmUp, events }) {
  const [secret, body] = [randomBytes(32), Buffer.from(JSON.stringify(PAYLOAD))];
  let sent = 0;
  function send() {
    interruption.throwIfAborted();
    const [id, now] = [`msg_${sent++}`, new Date()];
    const timestamp = String(Math.floor(now / 1000));
    const signature = createHmac("sha256", secret).update(`${id}.${timestamp}.`).update(body).digest("base64");
    const headers = {
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${signature}`,
      "hookwright-event-type": TYPE,
      "hookwright-event-time": now.toISOString(),
      "content-type": "application/json",
    };
    return sendBare({ id, key: null, body, headers });
  }
  await concurrently(warmUp, send);
  const startedAt = performance.now();
  await concurrently(events, send);
  return { rate: events / ((performance.now() - startedAt) / 1000) };
}

const bareName = (broker) => `${broker.title}, bare client`;
const nameOf = (store, { title }) => `${store.name} to ${title}`;
const HTTP = { title: "HTTP" };

function httpRow(run, store) {
  const workload = shareOf(run, SHARE, { apps: 1 });
  const fields = { url: `${run.sink.origin}/${workload.path}/0` };
  const measure = () =>
    withEndpoint(store, workload, fields, (database) => trialOn(run, store, database, "rate", workload));
  return { name: nameOf(store, HTTP), measure };
}

function brokerRows(run, broker) {
  const workload = shareOf(run, broker.share);
  /** Each measure gets a new queue or topic, which must hold every event afterwards. */
  const onNewTarget = (measure) => async () => {
    const target = await broker.server.target(`bench-${randomBytes(4).toString("hex")}`);
    const result = await measure(target);
    const ids = new Set((await target.read()).map(({ headers }) => headers["webhook-id"]));
    expectCount(`events in ${broker.title}`, ids.size, workload.warmUp + workload.events);
    return result;
  };
  return [
    { name: bareName(broker), measure: onNewTarget((target) => bareRate(target, workload)) },
    ...run.stores.map((store) => ({
      name: nameOf(store, broker),
      measure: onNewTarget(({ kind, config }) =>
        withEndpoint(store, workload, { kind, config }, (database) =>
          inFreshProcess(run, BROKERED, "brokered", { sender: store.sender, database, workload }),
        ),
      ),
    })),
  ];
}

async function compare(run, started) {
  const rows = [...run.stores.map((store) => httpRow(run, store)), ...started.flatMap((one) => brokerRows(run, one))];
  const figures = await inRounds(run.rounds, rows, ({ measure }) => measure());
  const sizes = `${whole(shareOf(run, SHARE).events)} events of 1 KiB (fewer for moto), ${PUBLISHERS} in flight to one endpoint`;
  printRates(`Brokers: ${sizes}. Events/s, rounds: ${run.rounds}`, figures);
  const rate = (name) => figures.get(name).rate;
  for (const broker of started) {
    for (const store of run.stores) {
      const lesser = Math.min(rate(bareName(broker)), rate(nameOf(store, HTTP)));
      const name = nameOf(store, broker);
      run.targets.atLeast(`${name}, of the lesser of its bare client and HTTP`, rate(name) / lesser, 0.5, percent);
    }
  }
}

/** All the brokers run throughout, so that every row can take its turn in each round. */
export async function brokers(run) {
  process.env.AWS_EC2_METADATA_DISABLED = "true";
  const started = [];
  try {
    for (const broker of BROKERS) {
      interruption.throwIfAborted();
      if (!findProgram(broker.program)) {
        skip(broker.title, `${broker.program} was not found`);
        continue;
      }
      const { start } = await import(`../../../test/interop/brokers/${broker.file}.js`);
      started.push({ ...broker, server: await start() });
    }
    await compare(run, started);
  } finally {
    await Promise.all(started.map(({ server }) => server.stop()));
  }
}
