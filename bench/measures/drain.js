import { arrival, takeExactly } from "../harness/sink.js";
import { peakMib } from "../harness/usage.js";
import { withSender } from "../senders/senders.js";

/**
 * Times a backlog from the start of the process to the last recorded result. As after an outage, there is no warm-up.
 */
export function drain(input) {
  const { sink, workload } = input;
  return withSender(input, async (sender) => {
    await arrival(sink, workload.events);
    await sender.recorded();
    const seconds = (performance.now() - sender.startedAt) / 1000;
    await takeExactly(sink, workload.events);
    return { rate: workload.events / seconds, seconds, mib: peakMib(), delivered: workload.events };
  });
}
