// Runs Debian's nats-server with JetStream. Plain JavaScript, because the benchmark uses it too.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect, headers as natsHeaders } from "@nats-io/transport-node";
import { dataFolder, findProgram, freePort, startServer } from "./process.js";

const PRODUCED_AT_ONCE = 500;

function headersOf(record) {
  const headers = natsHeaders();
  for (const [name, value] of Object.entries(record)) headers.append(name, value);
  return headers;
}

/** `settings` are more lines for the server's configuration. */
export async function start({ settings = "" } = {}) {
  const folder = dataFolder("nats");
  const port = await freePort();
  const file = join(folder.path, "nats.conf");
  const storage = `store_dir: ${JSON.stringify(folder.path)}, max_memory_store: 64MB, max_file_store: 4GB`;
  writeFileSync(file, `listen: "127.0.0.1:${port}"\njetstream { ${storage} }\n${settings}\n`);
  const run = () =>
    startServer(findProgram("nats-server") ?? "nats-server", ["-c", file], {
      port,
      ready: (output) => output.includes("Server is ready"),
    });
  let server = await run();

  const servers = `nats://127.0.0.1:${port}`;
  let opened;
  /** Gives the bare client, which is made again after a restart. */
  function bare() {
    opened ??= connect({ servers, reconnect: false, noAsyncTraces: true }).then(async (connection) => ({
      connection,
      js: jetstream(connection, { timeout: 30_000 }),
      jsm: await jetstreamManager(connection, { timeout: 30_000 }),
    }));
    return opened;
  }
  async function disconnect() {
    const closing = opened;
    opened = undefined;
    await closing?.then(({ connection }) => connection.close()).catch(() => {});
  }
  async function kill() {
    await server.kill();
    await disconnect();
  }

  /** Makes a stream that takes the subject of its own name, and those below it. */
  async function addStream(name, options) {
    const stream = name.replace(/[^\w-]/g, "_");
    const { jsm } = await bare();
    await jsm.streams.add({ name: stream, subjects: [stream, `${stream}.>`], storage: "file", ...options });
    return stream;
  }
  const publish = (js, subject, { id, key, body, headers }) =>
    js.publish(subject, body, { msgID: id, headers: headersOf({ ...headers, ...(key && { "ordering-key": key }) }) });

  return {
    port,
    bare,
    kill,
    async restart() {
      await kill();
      server = await run();
      await disconnect();
    },
    async stop() {
      await kill();
      folder.remove();
    },

    async target(name, options) {
      const stream = await addStream(name, options);
      const stored = [];
      let lastRead = 0;
      async function readNew() {
        const { jsm } = await bare();
        const { last_seq } = (await jsm.streams.info(stream)).state;
        while (lastRead < last_seq) {
          const length = Math.min(last_seq - lastRead, 32);
          const asked = Array.from({ length }, (_, at) => jsm.streams.getMessage(stream, { seq: lastRead + at + 1 }));
          for (const message of await Promise.all(asked)) {
            if (!message) continue;
            const headers = [...message.header].map(([header, [value]]) => [header.toLowerCase(), value]);
            stored.push({ body: Buffer.from(message.data), headers: Object.fromEntries(headers) });
          }
          lastRead += length;
        }
        return [...stored];
      }
      let [reading, readFrom] = [Promise.resolve(), server];
      function read() {
        // What was read before a restart is read again, since the server may have lost it.
        if (readFrom !== server) [stored.length, lastRead, readFrom] = [0, 0, server];
        return readNew();
      }
      return {
        kind: "nats",
        config: { servers, subject: stream },
        read: () => (reading = reading.then(read, read)),
        sendBare: async (record) => publish((await bare()).js, stream, record),
      };
    },

    async source(name, options) {
      const stream = await addStream(name, options);
      return {
        kind: "nats",
        config: { servers, stream },
        async produce(records) {
          const { js } = await bare();
          for (let at = 0; at < records.length; at += PRODUCED_AT_ONCE)
            await Promise.all(records.slice(at, at + PRODUCED_AT_ONCE).map((record) => publish(js, stream, record)));
        },
        async unacknowledged() {
          const { jsm } = await bare();
          const [consumer] = await jsm.consumers.list(stream).next();
          if (consumer) return consumer.num_pending + consumer.num_ack_pending;
          return (await jsm.streams.info(stream)).state.messages;
        },
      };
    },
  };
}
