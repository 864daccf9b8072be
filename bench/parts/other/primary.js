import pg from "pg";
import { createIds } from "../../../dist/domain/ids.js";
import { toMessage } from "../../../dist/sending/event.js";
import { openStore } from "../../../dist/store/open.js";
import { inFreshProcess } from "../../harness/fresh.js";
import { Hookwright } from "../../harness/library.js";
import { withSql } from "../../harness/sql.js";
import { ms, whole } from "../../harness/tables.js";
import { APPS, addEndpoints, expectCount, PAYLOAD, TYPE } from "../../harness/workload.js";
import { PER_SECOND, paced } from "../../measures/latency.js";

const NODES = 2;
const CALLERS_PER_NODE = 500;
const EVENTS_PER_CALLER = 200;

/** Measures what the primary can take when nodes cost almost nothing: events are stored and settled, but not sent. */
export function ceiling({ sink, database }) {
  const { options } = database;
  return withSql(database, async (sql) => {
    const hooks = await Hookwright.open(options);
    await addEndpoints(hooks, "ok", APPS, sink.origin).finally(() => hooks.close());
    const routes = await sql(
      "SELECT o.id::integer AS owner, version::integer, e.id::integer AS endpoint, url FROM hookwright.owners o JOIN hookwright.endpoints e ON owner_id = o.id",
    );
    const newId = createIds();
    const template = toMessage({ type: TYPE, payload: PAYLOAD }, "", Date.now(), Infinity);

    async function caller(store, node, { owner, version, endpoint, url }) {
      for (let i = 0; i < EVENTS_PER_CALLER; i++) {
        const now = Date.now();
        const messages = [{ message: { ...template, id: newId("msg", now) }, waiting: [], leased: [endpoint] }];
        const { keys } = await store.messages.accept({
          ownerKey: owner,
          ownerVersion: version,
          node,
          idempotency: null,
          catalogue: null,
          outboxKeys: null,
          messages,
        });
        const attempts = [
          {
            id: newId("atmpt", now),
            url,
            startedAt: now,
            durationMs: 1,
            payloadBytes: 1024,
            statusCode: 204,
            response: null,
            error: null,
          },
        ];
        await store.queue.settle({
          messageKey: keys[0],
          endpointKey: endpoint,
          run: 0,
          node,
          now,
          revision: 1,
          disableAfterMs: 0,
          attempts,
          next: { kind: "delivered" },
        });
      }
    }
    // Every node publishes to every application, as behind a load balancer.
    async function runNode() {
      const { store, vault } = await openStore(
        { kind: "postgres", target: options.database },
        Buffer.from(options.encryptionKey, "base64"),
      );
      try {
        const node = await store.nodes.join(Number.MAX_SAFE_INTEGER, vault.fingerprint);
        await Promise.all(Array.from({ length: CALLERS_PER_NODE }, (_, i) => caller(store, node, routes[i % APPS])));
      } finally {
        await store.close();
      }
    }

    const startedAt = performance.now();
    await Promise.all(Array.from({ length: NODES }, runNode));
    const seconds = (performance.now() - startedAt) / 1000;
    const events = NODES * CALLERS_PER_NODE * EVENTS_PER_CALLER;
    expectCount(
      "delivered",
      Number((await sql("SELECT count(*) FROM hookwright.deliveries WHERE status = 'delivered'"))[0].count),
      events,
    );
    return events / seconds;
  });
}

/** Measures the latency at 100 events/s to one application, while a transaction that has published to it stays open. */
export async function besideOpenTransaction({ sink, database: { options }, seconds }) {
  const [hooks, tx] = [await Hookwright.open(options), new pg.Client(options.database)];
  const publish = (payload) => hooks.publish("timed-0", { type: TYPE, payload });
  try {
    await Promise.all([addEndpoints(hooks, "timed", 1, sink.origin), tx.connect(), hooks.start()]);
    await tx.query("BEGIN");
    await hooks.publish("timed-0", { type: TYPE, data: {} }, { tx });
    await paced(sink, PER_SECOND, publish);
    return await paced(sink, PER_SECOND * seconds, publish);
  } finally {
    await Promise.all([tx.end(), hooks.close()]);
  }
}

export async function primary(run) {
  const postgres = run.stores.find(({ kind }) => kind === "postgres");
  if (!postgres) return;
  const seconds = run.seconds ?? 60;
  const measure = (name) =>
    postgres.lend((database) => inFreshProcess(run, import.meta.url, name, { database, seconds }));
  console.log(
    `\nOne PostgreSQL primary, fed by ${NODES} nodes that send nothing: ${whole(await measure("ceiling"))} events/s`,
  );
  const { p50, p99 } = await measure("besideOpenTransaction");
  console.log(`At 100 events/s, beside a transaction that stays open for ${seconds} s: p50 ${ms(p50)}, p99 ${ms(p99)}`);
}
