import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const MAX_SAMPLES = 120;
/** Samples are spaced out, because each stops the drill's own event loop for a moment, and with it the receiver. */
const MIN_GAP_SECONDS = 3;
const MIB = 2 ** 20;

/** Measures the nodes and the database, evenly over a soak. It reads /proc, so it needs Linux. */
export async function takeSamples({ ledger, nodes, store, options }) {
  const startedAt = performance.now();
  const count = Math.min(MAX_SAMPLES, Math.floor(options.seconds / MIN_GAP_SECONDS));
  function note(name, unit, value) {
    ledger.samples[name] ??= { unit, values: [] };
    ledger.samples[name].values.push(value);
  }

  for (let sample = 1; sample <= count; sample++) {
    await sleep(Math.max(0, startedAt + (1000 * options.seconds * sample) / count - performance.now()));
    // A node that has died is skipped, since it fails the audit anyway.
    for (const { name, child } of nodes.filter((node) => node.url)) {
      const residentKib = /^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1];
      note(`${name} memory`, "MiB resident", residentKib / 1024);
      note(`${name} sockets and files`, "open", readdirSync(`/proc/${child.pid}/fd`).length);
    }
    const { rest, keys, log } = await store.sizes();
    note("database without keys", "MiB", rest / MIB);
    if (log !== undefined) note("write-ahead log", "MiB", log / MIB);
    // Keys are kept for a day or more, so they must grow, but no faster than the events.
    const events = Object.values(ledger.events).filter(({ outcome }) => outcome === "acknowledged").length;
    note("keys", "bytes an event", keys / Math.max(1, events));
  }
}
