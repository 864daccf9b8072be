import { peakMib } from "../harness/usage.js";
import { concurrently, payloadOf } from "../harness/workload.js";
import { withSender } from "../senders/senders.js";

/** Measures as `rate` does, for an endpoint that is not the sink. The caller counts what the broker has stored. */
export function brokered(input) {
  const { kib, publishers, warmUp, events } = input.workload;
  const payload = payloadOf(kib);
  return withSender(input, async (sender) => {
    async function pass(count) {
      const startedAt = performance.now();
      await concurrently(count, () => sender.publish(0, payload), publishers);
      await sender.recorded();
      return count / ((performance.now() - startedAt) / 1000);
    }
    await pass(warmUp);
    return { rate: await pass(events), mib: peakMib() };
  });
}
