import { setTimeout as sleep } from "node:timers/promises";
import { Hookwright } from "hookwright";
import { addEndpoints, TYPE } from "./workload.js";

const ROWS = 200;
// Out of step with the relay's polling, so that rows fall at every point of its cycle.
const ROW_EVERY_MS = 37;

/** From just before a row's INSERT, on another connection, to the arrival of its message. */
export function outboxLatency(sink, withStore) {
  return withStore(async (store) => {
    const hooks = await Hookwright.open(store.options);
    try {
      await addEndpoints(hooks, "timed", 1, sink.origin);
      await hooks.start();
      for (let i = 0; i < ROWS; i++) {
        const data = JSON.stringify({ sentAt: String(process.hrtime.bigint()) });
        await store.sql(`INSERT INTO hookwright.outbox (app, type, data) VALUES ('timed-0', '${TYPE}', '${data}')`);
        await sleep(ROW_EVERY_MS);
      }
      return await sink.latencies(ROWS);
    } finally {
      await hooks.close();
    }
  });
}
