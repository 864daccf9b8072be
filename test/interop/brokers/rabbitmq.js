// Runs Debian's RabbitMQ, with a port mapper of its own. Plain JavaScript, because the benchmark uses it too.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { connect } from "amqplib";
import { dataFolder, freePort, startServer } from "./process.js";

const BIN = "/usr/lib/rabbitmq/bin";

/** `settings` are more lines for rabbitmq.conf, and `plugins` are the names of those to enable. */
export async function start({ settings = "", plugins = [] } = {}) {
  const folder = dataFolder("rabbitmq");
  const inFolder = (name) => join(folder.path, name);
  const [port, mapperPort, distributionPort] = [await freePort(), await freePort(), await freePort()];
  const lines = [
    `listeners.tcp.1 = 127.0.0.1:${port}`,
    "vm_memory_high_watermark.absolute = 1GB",
    "log.console = true",
    "log.console.level = warning",
    "log.file = false",
  ];
  writeFileSync(inFolder("rabbitmq.conf"), `${lines.join("\n")}\n${settings}\n`);
  writeFileSync(inFolder("plugins"), `[${plugins}].\n`);
  writeFileSync(inFolder("env.conf"), "");
  const env = {
    HOME: folder.path,
    ERL_EPMD_ADDRESS: "127.0.0.1",
    ERL_EPMD_PORT: String(mapperPort),
    // These reach every Erlang node that the server and its tools start, so that none starts a daemon or listens beyond loopback.
    ERL_AFLAGS: "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    ERL_CRASH_DUMP_SECONDS: "0",
    RABBITMQ_SERVER_ERL_ARGS: "+S 2:2 +sbwt none +sbwtdcpu none +sbwtdio none",
    RABBITMQ_NODENAME: `hookwright${port}@localhost`,
    RABBITMQ_DIST_PORT: String(distributionPort),
    RABBITMQ_CONF_ENV_FILE: inFolder("env.conf"),
    RABBITMQ_CONFIG_FILE: inFolder("rabbitmq.conf"),
    RABBITMQ_ENABLED_PLUGINS_FILE: inFolder("plugins"),
    RABBITMQ_MNESIA_BASE: inFolder("data"),
    RABBITMQ_LOG_BASE: inFolder("log"),
    // The script then becomes the server, so that the server has ended once the process that we started has.
    RUNNING_UNDER_SYSTEMD: "true",
  };
  const uri = `amqp://guest:guest@127.0.0.1:${port}`;
  const ready = () => connect(uri).then((connection) => connection.close().then(() => true));
  const run = () => startServer(join(BIN, "rabbitmq-server"), [], { port, ready, env, cwd: folder.path });
  const mapper = await startServer("epmd", [], { port: mapperPort, env });
  let server = await run().catch(async (error) => {
    await mapper.kill();
    folder.remove();
    throw error;
  });

  let opened;
  /** Gives the bare client's connection and a confirm channel, which are made again after either has closed. */
  function bare() {
    if (opened) return opened;
    const forget = () => {
      if (opened === opening) opened = undefined;
    };
    const opening = connect(uri, { noDelay: true }).then(async (connection) => {
      connection.on("error", () => {});
      const channel = await connection.createConfirmChannel();
      channel.on("error", () => connection.close().catch(() => {})).on("close", forget);
      return { connection, channel };
    });
    opening.catch(forget);
    opened = opening;
    return opening;
  }
  async function kill() {
    await server.kill();
    opened = undefined;
  }

  const publish = (channel, queue, { id, key, body, headers }) =>
    new Promise((resolve, reject) => {
      const all = { ...headers, ...(key && { "ordering-key": key }) };
      const options = { persistent: true, mandatory: true, messageId: id, headers: all };
      channel.sendToQueue(queue, Buffer.from(body), options, (error) => (error ? reject(error) : resolve()));
    });
  /** Runs rabbitmqctl, and gives what it prints. */
  const control = async (...args) =>
    (await promisify(execFile)(join(BIN, "rabbitmqctl"), ["-s", ...args], { env: { ...process.env, ...env } })).stdout;
  async function addQueue(name, options) {
    await (await bare()).channel.assertQueue(name, { durable: true, ...options });
    // RabbitMQ answers before the declaration is on disk, so a kill soon afterwards could lose the whole queue.
    await control("eval", "ok = mnesia:sync_log().");
  }

  return {
    port,
    uri,
    bare,
    control,
    kill,
    async restart() {
      await kill();
      server = await run();
    },
    async stop() {
      await kill();
      await mapper.kill();
      folder.remove();
    },

    async target(queue, options) {
      await addQueue(queue, options);
      // Reading takes messages from the queue, so they are kept here.
      const stored = [];
      async function readNew() {
        const { channel } = await bare();
        for (let message = await channel.get(queue); message; message = await channel.get(queue)) {
          stored.push({ body: message.content, headers: message.properties.headers, properties: message.properties });
          channel.ack(message);
        }
        return [...stored];
      }
      let reading = Promise.resolve();
      return {
        kind: "rabbitmq",
        config: { uri, routingKey: queue },
        read: () => (reading = reading.then(readNew, readNew)),
        sendBare: async (record) => publish((await bare()).channel, queue, record),
      };
    },

    async source(queue, options) {
      await addQueue(queue, options);
      return {
        kind: "rabbitmq",
        config: { uri, queue },
        async produce(records) {
          const { channel } = await bare();
          await Promise.all(records.map((record) => publish(channel, queue, record)));
        },
        async unacknowledged() {
          const { messageCount, consumerCount } = await (await bare()).channel.checkQueue(queue);
          // AMQP does not count what a consumer holds. The tool does, but is slow, so it is asked only when nothing else waits.
          if (messageCount > 0 || consumerCount === 0) return messageCount;
          const rows = JSON.parse(await control("list_queues", "name", "messages", "--formatter", "json"));
          return rows.find(({ name }) => name === queue).messages;
        },
      };
    },
  };
}
