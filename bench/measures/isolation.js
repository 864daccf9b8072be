import { withHooks } from "../harness/library.js";
import { peakMib } from "../harness/usage.js";
import { PAYLOAD, TYPE } from "../harness/workload.js";
import { paced, warmUp } from "./latency.js";

const WARM_UP = 2000;

/** Measures a healthy endpoint's time from publish to arrival: alone, and then beside endpoints that never answer. */
export function isolation({ sink, database, samples, hanging, backlogEach }) {
  async function measure(hooks) {
    const publish = (payload) => hooks.publish("timed-0", { type: TYPE, payload });
    await hooks.start();
    await warmUp(sink, WARM_UP, publish);
    const alone = await paced(sink, samples, publish);

    const events = Array(backlogEach).fill({ type: TYPE, payload: PAYLOAD });
    for (let i = 0; i < hanging; i++) await hooks.publishBatch(`hang-${i}`, events);
    const { p50, p99, max, hung } = await paced(sink, samples, publish);
    if (hung < hanging) throw new Error(`only ${hung} requests hung`);
    return { aloneP50: alone.p50, aloneP99: alone.p99, p50, p99, max, rise: p99 - alone.p99, hung, mib: peakMib() };
  }
  return withHooks(database, measure, { grace: "0s" });
}
