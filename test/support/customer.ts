import { randomUUID } from "node:crypto";
import type { EndpointChanges, Hookwright } from "../../src/index.js";
import { drain } from "../../src/testing/index.js";
import { EVENT } from "./instance.js";
import { type Answer, startReceiver } from "./receiver.js";

/** Creates an application on a shared instance. Its endpoint `main` is a loopback receiver. */
export async function customer(hooks: Hookwright, endpoint: EndpointChanges = {}, answer?: Answer) {
  const [app, receiver] = [randomUUID(), await startReceiver(answer)];
  const { id: appId } = await hooks.apps.create({ uid: app, name: "Acme" });
  const { id: endpointId } = await hooks.endpoints.create(app, { uid: "main", url: receiver.url, ...endpoint });
  return {
    app,
    appId,
    endpointId,
    receiver,
    change: (changes: EndpointChanges) => hooks.endpoints.update(app, "main", changes),
    publish: async (event: object = {}) => (await hooks.publish(app, { ...EVENT, ...event })).id,
    publishMany: async (count: number, event: object = {}) =>
      (await hooks.publishBatch(app, Array(count).fill({ ...EVENT, ...event }))).map(({ id }) => id),
    explain: (id: string) => hooks.deliveries.explain(app, id, "main"),
    stats: () => hooks.deliveries.stats(app, "main", { since: new Date(0) }),
    /** Waits until nothing is due, and gives the ids of the messages that have arrived since the last call. */
    async arrived() {
      await drain(hooks);
      return receiver.arrivals.splice(0).map(({ id }) => id);
    },
  };
}
