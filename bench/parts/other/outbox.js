import { setTimeout as sleep } from "node:timers/promises";
import { inFreshProcess } from "../../harness/fresh.js";
import { withHooks } from "../../harness/library.js";
import { takeLatencies } from "../../harness/sink.js";
import { withSql } from "../../harness/sql.js";
import { ms } from "../../harness/tables.js";
import { addEndpoints, TYPE } from "../../harness/workload.js";

const ROWS = 200;
// This gap is out of step with the relay's polling, so that rows fall at every point of its cycle.
const ROW_EVERY_MS = 37;

/** Measures the time from just before a row's INSERT, on another connection, to the arrival of its message. */
export function measure({ sink, database }) {
  return withHooks(database, async (hooks) => {
    await addEndpoints(hooks, "timed", 1, sink.origin);
    await hooks.start();
    await withSql(database, async (sql) => {
      for (let i = 0; i < ROWS; i++) {
        const data = JSON.stringify({ sentAt: String(process.hrtime.bigint()) });
        await sql(`INSERT INTO hookwright.outbox (app, type, data) VALUES ('timed-0', '${TYPE}', '${data}')`);
        await sleep(ROW_EVERY_MS);
      }
    });
    return takeLatencies(sink, ROWS);
  });
}

export async function outbox(run) {
  for (const { name, lend } of run.stores) {
    const { p50, max } = await lend((database) => inFreshProcess(run, import.meta.url, "measure", { database }));
    console.log(`\nAn outbox row on ${name}, from INSERT to arrival: p50 ${ms(p50)}, worst ${ms(max)}`);
  }
}
