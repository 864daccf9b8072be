import { EventEmitter, once } from "node:events";
import { onTestFinished } from "vitest";
import { defineInput, type InputRecord } from "../../src/sending/inputs/input-kind.js";
import { INPUT_KINDS } from "../../src/sending/inputs/kinds/index.js";

/**
 * Adds the kind of input `memory`, which reads an array. It is for the rules that every kind shares. The real kinds are
 * tested against their brokers in test/interop.
 */
export function memoryBroker({ exclusive = false } = {}) {
  const changed = new EventEmitter();
  const broker = {
    log: [] as InputRecord[],
    acknowledged: 0,
    /** The configuration of each reader that is connected. */
    readers: [] as object[],
    fault: undefined as Error | undefined,
    fields: { name: "orders", kind: "memory" as any, config: { password: "hunter2-hunter2" } },
    produce(...records: (Partial<Omit<InputRecord, "body">> & { body: unknown })[]) {
      for (const { body, ...record } of records) {
        const bytes = Buffer.isBuffer(body)
          ? body
          : Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
        const at = String(broker.log.length);
        broker.log.push({ id: at, position: `log@${at}`, headers: {}, key: null, ...record, body: bytes });
      }
      changed.emit("change");
    },
    /** Fails every reader, as a broker that is down does, until it is called with nothing. */
    fail(fault?: Error) {
      broker.fault = fault;
      changed.emit("change");
    },
  };
  const kind = defineInput({
    kind: "memory",
    title: "Memory",
    exclusive,
    config: { type: "object", properties: { host: { type: "string" }, password: { type: "string", writeOnly: true } } },
    describe: ({ host = "here" }) => `memory://${host}`,
    async read(config, { signal, accept, report }) {
      broker.readers.push(config);
      try {
        while (!signal.aborted) {
          if (broker.fault) throw broker.fault;
          const [from, to] = [broker.acknowledged, broker.log.length];
          report(to - from);
          if (from === to) await once(changed, "change", { signal });
          else await accept(broker.log.slice(from, to)).then(() => (broker.acknowledged = to));
        }
      } finally {
        broker.readers.splice(broker.readers.indexOf(config), 1);
      }
    },
  });
  INPUT_KINDS.push(kind);
  onTestFinished(() => void INPUT_KINDS.splice(INPUT_KINDS.indexOf(kind), 1));
  return broker;
}
