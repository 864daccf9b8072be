import { setTimeout as sleep } from "node:timers/promises";
import { inFreshProcess } from "../../harness/fresh.js";
import { Hookwright } from "../../harness/library.js";
import { takeExactly } from "../../harness/sink.js";
import { untilNoRows, withSql } from "../../harness/sql.js";
import { whole } from "../../harness/tables.js";
import { APPS, addEndpoints, PAYLOAD, PUBLISHERS, TYPE } from "../../harness/workload.js";

const RETENTION = "3s";
const SAMPLES = 12;

const rows = (table) => `(SELECT count(*) FROM hookwright.${table})`;

/** Gives the SQL for a database's size without its write-ahead log, which each store bounds by a setting. */
const sizeOn = ({ kind }) =>
  kind === "postgres"
    ? "pg_database_size(current_database())"
    : "(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)";

function report(row) {
  const cells = [row.seconds, row.rate, row.published, row.messages, row.others, row.oldestSeconds, row.mib];
  console.log(cells.map((cell, i) => whole(cell).padStart([7, 10, 11, 10, 12, 12, 9][i])).join(""));
}

/** Publishes as fast as it can for some seconds, and reports what is stored as it goes. */
export function measure({ sink, database, seconds }) {
  return withSql(database, async (sql) => {
    const hooks = await Hookwright.open({ ...database.options, retention: RETENTION });
    let [published, over] = [0, false];
    async function publisher() {
      while (!over) await hooks.publish(`ok-${published++ % APPS}`, { type: TYPE, payload: PAYLOAD });
    }
    async function watch() {
      const startedAt = performance.now();
      let last = { at: startedAt, published };
      for (let sample = 1; sample <= SAMPLES; sample++) {
        await sleep(Math.max(0, startedAt + (1000 * seconds * sample) / SAMPLES - performance.now()));
        const now = { at: performance.now(), published };
        const [stored] = await sql(`SELECT ${rows("messages")} AS messages, ${sizeOn(database)} AS bytes,
          ${["deliveries", "attempts", "pending"].map(rows).join(" + ")} AS others,
          (SELECT created_at FROM hookwright.messages ORDER BY id LIMIT 1) AS oldest`);
        report({
          seconds: (now.at - startedAt) / 1000,
          rate: (1000 * (now.published - last.published)) / (now.at - last.at),
          published: now.published,
          messages: Number(stored.messages),
          others: Number(stored.others),
          oldestSeconds: (Date.now() - Number(stored.oldest ?? Date.now())) / 1000,
          mib: Number(stored.bytes) / 2 ** 20,
        });
        last = now;
      }
    }
    try {
      await addEndpoints(hooks, "ok", APPS, sink.origin);
      await hooks.start();
      await Promise.all([watch().finally(() => (over = true)), ...Array.from({ length: PUBLISHERS }, publisher)]);
      await untilNoRows(sql, "hookwright.pending");
      await takeExactly(sink, published);
    } finally {
      over = true;
      await hooks.close();
    }
  });
}

export async function retention(run) {
  for (const { name, lend } of run.stores) {
    console.log(`\nThe throughput workload on ${name}, with a retention of ${RETENTION}:\n`);
    console.log("seconds  events/s  published  messages  other rows  oldest (s)      MiB");
    await lend((database) =>
      inFreshProcess(run, import.meta.url, "measure", { database, seconds: run.seconds ?? 180 }),
    );
  }
}
