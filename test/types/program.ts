// This program is never run. `types.test.ts` compiles it, to check that the real libraries' types fit ours.
import type Database from "better-sqlite3";
import type { NodePgDatabase } from "drizzle-orm/node-postgres";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import { Hookwright, type Message } from "hookwright";
import { fromDrizzle, fromKnex, fromKysely, fromPostgresJs } from "hookwright/adapters";
import { drain, testInstance } from "hookwright/testing";
import type { Knex } from "knex";
import type { Kysely } from "kysely";
import type pg from "pg";
import type { Sql } from "postgres";

declare const [pool, client, sqlite]: [pg.Pool, pg.Client, Database.Database];
declare const [kysely, knex, sql]: [Kysely<{ orders: { id: number } }>, Knex, Sql];
declare const [drizzleOnPg, drizzleOnPostgresJs]: [NodePgDatabase, PostgresJsDatabase];

const hooks = await Hookwright.open<{ "order.made": { id: number } }>({ pool, migrate: false });
const event = { type: "order.made", data: { id: 1 } } as const;

await hooks.publish("acme", event, { tx: client });
await hooks.publishBatch("acme", [event], { tx: await pool.connect() });
await kysely.transaction().execute((trx) => hooks.publish("acme", event, { tx: fromKysely(trx) }));
await drizzleOnPg.transaction((tx) => hooks.publish("acme", event, { tx: fromDrizzle(tx) }));
await drizzleOnPostgresJs.transaction((tx) => hooks.publish("acme", event, { tx: fromDrizzle(tx) }));
await knex.transaction((trx) => hooks.publish("acme", event, { tx: fromKnex(trx) }));
await sql.begin((tx) => hooks.publish("acme", event, { tx: fromPostgresJs(tx) }));
hooks.publishSync("acme", event, { tx: sqlite });

(await hooks.publish("acme", event)) satisfies Message;
// @ts-expect-error: inside a transaction only the id is known
(await hooks.publish("acme", event, { tx: client })) satisfies Message;
// @ts-expect-error: the wrong data
hooks.publishSync("acme", { type: "order.made", data: { id: "1" } }, { tx: sqlite });

hooks.operations.handle("alert.*", ({ data }) => data.count satisfies number);
hooks.operations.handle("*", (event) => event.type === "alert.key.blocked" && event.data.items[0]?.orderingKey);
// @ts-expect-error: Svix's events are not grouped
hooks.operations.handle("message.attempt.exhausted", ({ data }) => data.count);
(await hooks.operations.endpoints.create({ url: "" })).secret satisfies string;

// Hookwright has private fields, so these compile only if both entries declare the very same class.
await drain(hooks);
(await testInstance()).hooks satisfies Hookwright;
// @ts-expect-error: an internal parameter is not published
await hooks.endpoints.delete("acme", "main", undefined);
