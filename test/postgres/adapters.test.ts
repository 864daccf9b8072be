import { createRequire } from "node:module";
import { sql as drizzleSql } from "drizzle-orm";
import { drizzle as drizzleOnPg } from "drizzle-orm/node-postgres";
import { drizzle as drizzleOnPostgresJs } from "drizzle-orm/postgres-js";
import knex from "knex";
import { Kysely, PostgresDialect } from "kysely";
import postgres from "postgres";
import { describe, expect, onTestFinished, test } from "vitest";
import { fromDrizzle, fromKnex, fromKysely, fromPostgresJs, fromPrisma } from "../../src/adapters/index.js";
import { rawJson } from "../../src/index.js";
import { launch, ROOT } from "../support/cli.js";
import { count, sql, tempDatabase } from "../support/database.js";
import { EVENT, withEndpoint } from "../support/instance.js";
import { HAS } from "../support/parts.js";
import { poolOn } from "../support/pool.js";
import { stripeSource } from "../support/stripe-source.js";

/** `order` inserts an order and runs `publish` in one transaction. `outside` is the library's pool, wrapped. */
type Library = { order(id: number, publish: (tx: any) => Promise<unknown>): Promise<unknown>; outside: any };

function postgresJs(url: string) {
  const client = postgres(url);
  onTestFinished(() => client.end());
  return client;
}

const withDrizzle = (db: any): Library => ({
  outside: fromDrizzle(db),
  order: (id, publish) =>
    db.transaction(async (tx: any) => [
      await tx.execute(drizzleSql`INSERT INTO orders VALUES (${id})`),
      await publish(fromDrizzle(tx)),
    ]),
});

let generated: Promise<unknown> | undefined;

async function prismaOn(url: string) {
  const cwd = `${ROOT}test/prisma`;
  // Generating never runs the schema engine. Naming any program as that keeps Prisma from downloading it.
  const env = { CHECKPOINT_DISABLE: "1", PRISMA_SCHEMA_ENGINE_BINARY: process.execPath };
  generated ??= launch(`${cwd}/node_modules/.bin/prisma`, ["generate", "--schema", "schema.prisma"], {
    cwd,
    env,
  }).exited;
  expect(await generated).toMatchObject({ code: 0 });
  const load = createRequire(`${cwd}/`);
  const prisma = new (load("./node_modules/generated").PrismaClient)({
    adapter: new (load("@prisma/adapter-pg").PrismaPg)({ connectionString: url }),
  });
  onTestFinished(() => prisma.$disconnect());
  return prisma;
}

const LIBRARIES: Record<string, (url: string) => Library | Promise<Library>> = {
  pg(url) {
    const pool = poolOn(url);
    async function order(id: number, publish: (tx: any) => Promise<unknown>) {
      const client = await pool.connect();
      try {
        await client.query(`BEGIN; INSERT INTO orders VALUES (${id})`);
        await publish(client);
        await client.query("COMMIT");
      } catch (error) {
        await client.query("ROLLBACK");
        throw error;
      } finally {
        client.release();
      }
    }
    return { outside: pool, order };
  },

  Kysely(url) {
    const db = new Kysely<any>({ dialect: new PostgresDialect({ pool: poolOn(url) }) });
    return {
      outside: fromKysely(db),
      order: (id, publish) =>
        db
          .transaction()
          .execute(async (trx) => [
            await trx.insertInto("orders").values({ id }).execute(),
            await publish(fromKysely(trx)),
          ]),
    };
  },

  "Drizzle on node-postgres": (url) => withDrizzle(drizzleOnPg(poolOn(url))),
  "Drizzle on postgres.js": (url) => withDrizzle(drizzleOnPostgresJs(postgresJs(url))),

  Knex(url) {
    const db = knex({ client: "pg", connection: url });
    onTestFinished(() => db.destroy());
    return {
      outside: fromKnex(db),
      order: (id, publish) =>
        db.transaction(async (trx) => [await trx("orders").insert({ id }), await publish(fromKnex(trx))]),
    };
  },

  "postgres.js"(url) {
    const db = postgresJs(url);
    return {
      outside: fromPostgresJs(db),
      order: (id, publish) =>
        db.begin(async (tx) => void [await tx`INSERT INTO orders VALUES (${id})`, await publish(fromPostgresJs(tx))]),
    };
  },

  ...(HAS.prisma && {
    async Prisma(url: string): Promise<Library> {
      const prisma = await prismaOn(url);
      const slowMachine = { maxWait: 60_000, timeout: 60_000 };
      return {
        outside: fromPrisma(prisma),
        order: (id, publish) =>
          prisma.$transaction(
            async (tx: any) => [await tx.orders.create({ data: { id } }), await publish(fromPrisma(tx))],
            slowMachine,
          ),
      };
    },
  }),
};

// A careless adapter would take this text for a placeholder, a quote or JSON of its own.
const AWKWARD = `{"z":1.10, "q":"$1 ? ?? :name 'x' \\\\ \\u0000 é"}`;

describe.each(Object.entries(LIBRARIES))("with %s", (_, connect) => {
  test("the event exists if, and only if, the transaction commits, and anything but one on this database is an error", async () => {
    const { hooks, database, receiver, clock } = await withEndpoint();
    await sql(database, "CREATE TABLE orders (id integer PRIMARY KEY)");
    const { order, outside } = await connect(database);
    const publish = (tx: any) =>
      hooks.publish("acme", { type: "order.made", payload: rawJson(AWKWARD), eventId: "2026-01-01" }, { tx });

    await expect(order(1, (tx) => publish(tx).then(() => Promise.reject(new Error("declined"))))).rejects.toThrow(
      "declined",
    );
    await expect(hooks.publish("acme", EVENT, { tx: outside })).rejects.toMatchObject({ code: "not_in_transaction" });
    expect([await count(database, "hookwright.outbox"), await count(database, "hookwright.messages")]).toEqual([0, 0]);

    let id: string | undefined;
    await order(2, async (tx) => ({ id } = await publish(tx)));
    expect(await receiver.received(1)).toMatchObject([{ id, text: AWKWARD }]);
    expect(await sql(database, "SELECT id FROM orders")).toEqual([{ id: 2 }]);

    const { source, send, reaches, log } = await stripeSource(hooks, clock);
    const complete = (event: any) =>
      order(10, (tx) =>
        event.complete({ tx }).then(() => event.attempt === 1 && Promise.reject(new Error("declined"))),
      );
    hooks.handle(source, "*", complete, { retrySchedule: ["1ms"] });
    await send("e");
    await reaches("e", "delivered");
    expect([await log("e"), await count(database, "orders WHERE id = 10")]).toEqual([["handler_error", 200], 1]);

    const elsewhere = await tempDatabase();
    await sql(elsewhere, "CREATE TABLE orders (id integer PRIMARY KEY)");
    await expect((await connect(elsewhere)).order(3, publish)).rejects.toMatchObject({ code: "wrong_database" });
  });
});
