import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { EVENT, openInstance, withEndpoint } from "../support/instance.js";
import { connect } from "../support/sqlite.js";

describe("opening", () => {
  test("makes private files, and tables that all have our prefix", async () => {
    const { database } = await openInstance();
    for (const path of [database, `${database}.key`, `${database}-wal`])
      expect(statSync(path).mode & 0o777).toBe(0o600);
    const names = connect(database).prepare("SELECT name FROM sqlite_schema").pluck().all() as string[];
    expect(names.filter((name) => !/^(hookwright|sqlite)_/.test(name))).toEqual([]);
  });

  test("stops at a lost key file, and makes no new one", async () => {
    const { hooks, database } = await openInstance();
    await hooks.close();
    rmSync(`${database}.key`);
    await expect(openInstance({ database })).rejects.toThrow(/hooks\.db\.key is missing/);
    expect(readdirSync(dirname(database))).toEqual(["hooks.db"]);
  });

  test("writes no key file when it is given a key", async () => {
    const { database } = await openInstance({ encryptionKey: randomBytes(32).toString("base64") });
    expect(existsSync(`${database}.key`)).toBe(false);
  });
});

describe("on the host's own database file", () => {
  test("a transaction that the host holds open delays a publish, and deadlocks nothing", async () => {
    const { hooks, database, receiver } = await withEndpoint();
    const db = connect(database);
    db.exec("CREATE TABLE orders (id INTEGER); BEGIN IMMEDIATE; INSERT INTO orders VALUES (1)");
    let stored = false;
    const publishing = hooks.publish("acme", EVENT).then(() => (stored = true));
    expect((await hooks.messages.list("acme")).data).toEqual([]);
    expect(stored).toBe(false);
    db.exec("COMMIT");
    await publishing;
    await receiver.received(1);
  });

  test("the host's transactions get their turn while the writer is saturated", async () => {
    const { database, publishMany } = await withEndpoint({ start: false });
    const db = connect(database);
    db.exec("CREATE TABLE orders (id INTEGER)");
    const order = db.transaction(() => db.prepare("INSERT INTO orders VALUES (1)").run());
    await Promise.all(
      Array.from({ length: 8 }, async () => {
        for (let i = 0; i < 10; i++) {
          await publishMany(200);
          order.immediate();
        }
      }),
    );
    expect(db.prepare("SELECT count(*) FROM orders").pluck().get()).toBe(80);
  });
});
