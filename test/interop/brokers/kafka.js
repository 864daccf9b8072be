// Apache Kafka itself, as one node in KRaft mode. Java 17 and Maven must be on the PATH.
import { execFile } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import kafkajs from "kafkajs";
import { dataFolder, freePort, startServer } from "./process.js";

const run = promisify(execFile);
const PROJECT = fileURLToPath(new URL("kafka", import.meta.url));
const JVM = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];
const QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn";
const MAX_WAIT_MS = 120_000;

/** Has Maven fetch the server at the first use, and again when pom.xml has changed or a jar has gone. */
async function classPath() {
  const pom = join(PROJECT, "pom.xml");
  const file = join(PROJECT, "target", `class-path-${hash("sha256", readFileSync(pom)).slice(0, 12)}`);
  if (!existsSync(file) || !readFileSync(file, "utf8").split(delimiter).every(existsSync)) {
    mkdirSync(join(PROJECT, "target"), { recursive: true });
    const goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath";
    await run("mvn", ["-q", "-B", "-f", pom, goal, `-Dmdep.outputFile=${file}.${process.pid}`]);
    renameSync(`${file}.${process.pid}`, file);
  }
  return readFileSync(file, "utf8");
}

/** A broker that has just started takes connections before it can serve them. */
async function patiently(work) {
  for (const deadline = Date.now() + MAX_WAIT_MS; ; await sleep(200)) {
    try {
      return await work();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/**
 * Starts a broker. `listeners` adds to the plain one, as `{ NAME: { protocol, hosts } }`, where `hosts` has the loopback
 * address to bind and the name to advertise. `settings` adds to its properties, and `scram` is `{ name, password }` of a user.
 */
export async function start({ listeners = {}, settings = {}, scram } = {}) {
  const java = [...JVM, QUIET, "-cp", await classPath()];
  const folder = dataFolder("kafka");
  const ports = {};
  const all = [];
  const wanted = { PLAIN: {}, CONTROLLER: {}, ...listeners };
  for (const [name, { protocol = "PLAINTEXT", hosts = [] }] of Object.entries(wanted)) {
    const [bound = "127.0.0.1", advertised = bound] = hosts;
    ports[name] = await freePort();
    all.push({ name, protocol, bound, advertised, port: ports[name] });
  }
  const properties = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.quorum.voters": `1@127.0.0.1:${ports.CONTROLLER}`,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAIN",
    listeners: all.map(({ name, bound, port }) => `${name}://${bound}:${port}`),
    "advertised.listeners": all.map(({ name, advertised, port }) => `${name}://${advertised}:${port}`),
    "listener.security.protocol.map": all.map(({ name, protocol }) => `${name}:${protocol}`),
    "log.dirs": join(folder.path, "data"),
    "log.flush.interval.messages": 1,
    "log.cleaner.dedupe.buffer.size": 2 ** 21,
    "log.index.size.max.bytes": 2 ** 20,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    // A broker that was killed cannot register again until its session has ended.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "num.network.threads": 2,
    "num.io.threads": 2,
    ...settings,
  };
  const file = join(folder.path, "server.properties");
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${String(value).replaceAll("\n", "\\n")}`);
  writeFileSync(file, lines.join("\n"));

  const brokers = [`127.0.0.1:${ports.PLAIN}`];
  const client = new kafkajs.Kafka({ brokers, connectionTimeout: 10_000, logLevel: kafkajs.logLevel.NOTHING });
  const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
  const newProducer = (options) => client.producer({ createPartitioner, allowAutoTopicCreation: false, ...options });
  let server;
  let bare;

  /** Each call has connections of its own, so that it works after a restart. */
  async function using(connection, work) {
    try {
      await connection.connect();
      return await work(connection);
    } finally {
      await connection.disconnect();
    }
  }
  const admin = (work) => using(client.admin({ retry: { retries: 0 } }), work);

  async function launch() {
    server = await startServer("java", [...java, "kafka.Kafka", file], { port: ports.PLAIN });
    await patiently(() =>
      admin(async (connection) => {
        if ((await connection.describeCluster()).brokers.length === 0) throw new Error("The broker is still fenced.");
      }),
    );
  }

  async function createTopic(topic, { partitions = 1, config = {} } = {}) {
    const configEntries = Object.entries(config).map(([name, value]) => ({ name, value: String(value) }));
    const topics = [{ topic, numPartitions: partitions, configEntries }];
    await patiently(() => admin((connection) => connection.createTopics({ topics, waitForLeaders: false })));
    await patiently(() => admin((connection) => connection.fetchTopicOffsets(topic)));
  }

  /** Reads each partition to its end. It joins no group, which would take longer than the reading. */
  async function read(topic) {
    const ends = await admin((connection) => connection.fetchTopicOffsets(topic));
    let cluster;
    const consumer = client.consumer({ groupId: "none", partitionAssigners: [(given) => ({ cluster } = given)] });
    return using(consumer, async () => {
      await cluster.addTargetTopic(topic);
      const broker = await cluster.findBroker({ nodeId: "1" });
      const records = [];
      for (const { partition, high } of ends) {
        for (let next = 0; next < Number(high); next = records.at(-1).offset + 1) {
          const partitions = [{ partition, fetchOffset: String(next), maxBytes: 2 ** 23 }];
          const { responses } = await broker.fetch({ maxWaitTime: 0, topics: [{ topic, partitions }] });
          for (const { key, value, offset, timestamp, headers } of responses[0].partitions[0].messages) {
            records.push({
              body: value,
              headers: Object.fromEntries(Object.entries(headers).map(([name, text]) => [name, String(text)])),
              key: key && String(key),
              partition,
              offset: Number(offset),
              timestamp: Number(timestamp),
            });
          }
        }
      }
      return ends.length > 1 ? records.sort((one, other) => one.timestamp - other.timestamp) : records;
    });
  }

  /** Sends what is given in one turn of the event loop as one request, as Hookwright does. */
  function bareSender(topic) {
    let batch;
    return ({ key, body, headers }) => {
      if (!batch || batch.messages.length === 500 || batch.bytes + body.length > 800_000) {
        const own = { messages: [], bytes: 0 };
        own.sent = new Promise(setImmediate).then(async () => {
          if (batch === own) batch = undefined;
          const producer = newProducer();
          bare ??= producer.connect().then(() => producer);
          await (await bare).send({ topic, acks: -1, messages: own.messages });
        });
        batch = own;
      }
      batch.messages.push({ key, value: body, headers });
      batch.bytes += body.length;
      return batch.sent;
    };
  }

  /** Records with no key all go to one partition, so that they too are stored in order. */
  function produce(topic, records) {
    const messages = records.map(({ key, body, headers, partition = key ? undefined : 0 }) => {
      return { key, value: body, headers, partition };
    });
    return using(newProducer({ idempotent: true }), async (producer) => {
      while (messages.length > 0) {
        let [count, bytes] = [0, 0];
        while (count < Math.min(500, messages.length) && bytes < 400_000) bytes += messages[count++].value?.length ?? 0;
        await producer.send({ topic, acks: -1, messages: messages.splice(0, count) });
      }
    });
  }

  const unacknowledged = (topic, groupId) =>
    admin(async (connection) => {
      const [{ partitions }] = await connection.fetchOffsets({ groupId, topics: [topic] });
      const ends = await connection.fetchTopicOffsets(topic);
      const sum = (offsets) => offsets.reduce((total, { offset }) => total + Math.max(0, Number(offset)), 0);
      return sum(ends) - sum(partitions);
    });

  async function kill() {
    const producer = bare;
    bare = undefined;
    await server?.kill();
    await producer?.then((connected) => connected.disconnect()).catch(() => {});
  }

  async function stop() {
    await kill();
    folder.remove();
  }

  try {
    const users = (scram ? [256, 512] : []).map(
      (bits) => `--add-scram=SCRAM-SHA-${bits}=[name=${scram.name},password=${scram.password}]`,
    );
    const id = `--cluster-id=${randomBytes(16).toString("base64url")}`;
    await run("java", [...java, "kafka.tools.StorageTool", "format", id, `--config=${file}`, ...users]);
    await launch();
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    ports,
    dataPath: properties["log.dirs"],
    admin,
    /** Runs `work` with a producer that has these options. */
    producing: (options, work) => using(newProducer(options), work),
    kill,
    stop,
    async restart() {
      await kill();
      await launch();
    },
    /** `options` has the number of `partitions`, and the topic's `config`. */
    async target(topic, options) {
      await createTopic(topic, options);
      const config = { brokers, topic };
      return { kind: "kafka", config, read: () => patiently(() => read(topic)), sendBare: bareSender(topic) };
    },
    async source(topic, options) {
      await createTopic(topic, { partitions: 3, ...options });
      return {
        kind: "kafka",
        config: { brokers, topic, groupId: topic },
        produce: (records) => produce(topic, records),
        unacknowledged: () => patiently(() => unacknowledged(topic, topic)),
      };
    },
  };
}
