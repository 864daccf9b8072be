import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { BACKLOG, HANGING_ENDPOINTS, isolation } from "./isolation.js";
import { inProcess, limit, throughHttp } from "./throughput.js";
import { ENDPOINTS, PUBLISHERS, startSink } from "./workload.js";

const { values } = parseArgs({
  options: {
    rounds: { type: "string", default: "5" },
    events: { type: "string", default: "50000" },
    only: { type: "string" },
  },
});
const [rounds, events] = [Number(values.rounds), Number(values.events)];
if (!(rounds >= 1 && events >= 1) || ![undefined, "throughput", "isolation"].includes(values.only)) {
  throw new Error("Usage: npm run bench -- [--rounds 5] [--events 50000] [--only throughput|isolation]");
}

const MEASURES = [
  { name: "the limit: sign and POST, nothing stored", run: limit },
  { name: "in process, SQLite", run: inProcess },
  { name: "through HTTP with Idempotency-Key, SQLite", run: throughHttp },
];

const whole = (rate) => Math.round(rate).toLocaleString("en").padStart(7);
const ms = (value) => `${value.toFixed(1)} ms`;

async function reportThroughput(sink) {
  const rates = MEASURES.map(() => []);
  // In turn within each round, so that a noisy minute falls on all of them.
  for (let round = 0; round < rounds; round++) {
    for (const [index, { run }] of MEASURES.entries()) rates[index].push(await run(sink, events));
  }
  const best = Math.max(...rates[0]);
  console.log(
    `\n${events} events of 1 KiB, ${PUBLISHERS} publishers, ${ENDPOINTS} endpoints. Events/s over ${rounds} rounds:\n`,
  );
  console.log(`${"".padEnd(44)} median   worst    best  median against the limit's best`);
  for (const [index, { name }] of MEASURES.entries()) {
    const sorted = rates[index].toSorted((a, b) => a - b);
    const median = sorted[(rounds - 1) >> 1];
    console.log(
      `${name.padEnd(44)}${whole(median)} ${whole(sorted[0])} ${whole(sorted.at(-1))}  ${((100 * median) / best).toFixed(0)}%`,
    );
  }
}

async function reportIsolation(sink) {
  const { alone, beside } = await isolation(sink);
  console.log("\nA healthy endpoint at 100 events/s, from publish to arrival:\n");
  console.log(`alone: p50 ${ms(alone.p50)}, p99 ${ms(alone.p99)}`);
  console.log(
    `beside ${HANGING_ENDPOINTS} hanging endpoints and their backlog of ${BACKLOG}: p50 ${ms(beside.p50)}, p99 ${ms(beside.p99)}`,
  );
  console.log(`p99 rises by ${ms(beside.p99 - alone.p99)}`);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
const sink = await startSink();
try {
  if (values.only !== "isolation") await reportThroughput(sink);
  if (values.only !== "throughput") await reportIsolation(sink);
} finally {
  sink.stop();
}
