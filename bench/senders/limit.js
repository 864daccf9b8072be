import { openWebhookClient } from "../harness/client.js";
import { payloadOf } from "../harness/workload.js";

/** Signs and POSTs ready bytes, and stores nothing. */
export function open({ origin, workload }) {
  const { deliver, close } = openWebhookClient(origin, workload.path);
  const body = Buffer.from(JSON.stringify(payloadOf(workload.kib)));
  let sent = 0;
  return { publish: (app) => deliver(sent++, app, body), recorded() {}, close };
}
