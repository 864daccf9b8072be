import { EventEmitter } from "node:events";
import { assemble, type Runners } from "../shared/assemble.js";
import type { Store } from "../store.js";
import { callerTransactionsOn, IDENTITY } from "./caller-transactions.js";
import { databaseClock } from "./clock.js";
import { Connections } from "./connections.js";
import { kyselyOn } from "./kysely.js";
import { isUsable, migrate } from "./migrate.js";
import { borrowPool, createPool, type OwnPool, type Pool } from "./pool.js";
import { openQueue } from "./queue/open.js";
import { CHECK_FORMAT } from "./versioning.js";
import { Wakeups } from "./wakeups.js";

/** There are three pools, so that a slow list cannot hold up publishing, and neither can hold up a lease's renewal. */
const POOLS = {
  heartbeat: { size: 1, timeoutMs: 5000 },
  quick: { size: 4, timeoutMs: 15_000 },
  general: { size: 5, timeoutMs: 60_000 },
};

/**
 * These settings rule out every plan but one by index. JIT is off because compiling a query that only looks costly
 * takes longer than running it.
 */
const BY_INDEX = [
  "jit",
  "enable_seqscan",
  "enable_bitmapscan",
  "enable_hashjoin",
  "enable_mergejoin",
  "enable_sort",
  "max_parallel_workers_per_gather",
]
  .map((setting) => `SET LOCAL ${setting} = 0`)
  .join(";");

function connect(target: string | Pool): Record<keyof typeof POOLS, Connections> & { end(): Promise<void> } {
  const owned: OwnPool[] = [];
  function open({ size, timeoutMs }: (typeof POOLS)["quick"]): Connections {
    if (typeof target !== "string") return new Connections(borrowPool(target), timeoutMs);
    const pool = createPool(target, size);
    owned.push(pool);
    return new Connections(pool, timeoutMs);
  }
  const all = {
    heartbeat: open(POOLS.heartbeat),
    quick: open(POOLS.quick),
    general: open(POOLS.general),
  };
  return {
    ...all,
    async end() {
      await Promise.all(Object.values(all).map((connections) => connections.close()));
      await Promise.all(owned.splice(0).map((pool) => pool.end()));
    },
  };
}

export async function openPostgresStore(target: string | Pool, mayMigrate: boolean): Promise<Store> {
  const { heartbeat, quick, general, end } = connect(target);
  try {
    await migrate(general, mayMigrate);
    const [clock, identity] = await Promise.all([databaseClock(general.query), general.asker()<string>(IDENTITY, [])]);
    const isolation = await general.asker()<string>("SELECT current_setting('default_transaction_isolation')", []);
    for (const connections of [quick, heartbeat]) connections.defaultIsolationSuits = isolation === "read committed";
    const events = new EventEmitter<{ uncertain: [] }>();
    const wakeups = new Wakeups(quick.asker());
    const { operations, drain } = openQueue(quick, heartbeat, wakeups, () => events.emit("uncertain"));
    const [quickDb, generalDb] = [kyselyOn(quick.query), kyselyOn(general.query)];
    const runners: Runners = {
      lookup: ({ run }, args) => run(quickDb, ...args),
      scan: ({ run }, args) => run(generalDb, ...args),
      indexedScan: ({ run }, args) =>
        general.transaction((query) => query(BY_INDEX).then(() => run(kyselyOn(query), ...args))),
      async write({ run, effects }, args) {
        const result = await general.transaction(async (query) => {
          await query(`SELECT ${CHECK_FORMAT}`);
          return run(kyselyOn(query), ...args);
        });
        if (effects?.includes("wakesNodes")) wakeups.raise();
        return result;
      },
    };

    return {
      ...assemble(runners, operations, () => isUsable(quick.query)),
      clock,
      callerTransactions: callerTransactionsOn(identity),
      // Taking a transaction id needs a primary that can write, and leaves nothing behind.
      ping: async () => void (await quick.query(`SELECT pg_current_xact_id(), ${CHECK_FORMAT}`)),
      watch: (what, changed) => wakeups.watch(what, changed),
      onUncertainCommit(uncertain) {
        events.on("uncertain", uncertain);
        return () => events.off("uncertain", uncertain);
      },
      async close() {
        await Promise.all([drain(), general.close()]);
        await wakeups.flush();
        await end();
      },
    };
  } catch (error) {
    await end();
    throw error;
  }
}
