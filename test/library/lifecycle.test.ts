import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { launch, ROOT } from "../support/cli.js";
import { tempDatabase } from "../support/folder.js";
import { EVENT, openInstance, withEndpoint } from "../support/instance.js";
import { hang, startReceiver } from "../support/receiver.js";
import { connect } from "../support/sqlite.js";

describe("opening", () => {
  test("makes private files, and tables that all have our prefix", async () => {
    const { database } = await openInstance();
    for (const path of [database, `${database}.key`, `${database}-wal`])
      expect(statSync(path).mode & 0o777).toBe(0o600);
    const names = connect(database).prepare("SELECT name FROM sqlite_schema").pluck().all() as string[];
    expect(names.filter((name) => !/^(hookwright|sqlite)_/.test(name))).toEqual([]);
  });

  test("by several processes at once gives them one schema and one key", async () => {
    const database = tempDatabase();
    const [first, ...others] = await Promise.all(Array.from({ length: 4 }, () => openInstance({ database })));
    await first.hooks.apps.create({ uid: "acme", name: "Acme" });
    const { id, secret } = await first.hooks.endpoints.create("acme", { url: "https://hooks.example" });
    for (const { hooks } of others) expect(await hooks.endpoints.getSecret("acme", id)).toBe(secret);
  });

  test("stops at a wrong key or a lost key file, and makes no new one", async () => {
    const { hooks, database } = await openInstance();
    await hooks.close();
    await expect(openInstance({ database, encryptionKey: randomBytes(32).toString("base64") })).rejects.toMatchObject({
      code: "wrong_encryption_key",
    });
    rmSync(`${database}.key`);
    await expect(openInstance({ database })).rejects.toThrow(/hooks\.db\.key is missing/);
    expect(readdirSync(dirname(database))).toEqual(["hooks.db"]);
  });

  test("writes no key file when it is given a key", async () => {
    const { database } = await openInstance({ encryptionKey: randomBytes(32).toString("base64") });
    expect(existsSync(`${database}.key`)).toBe(false);
  });

  test("refuses a database of a newer format", async () => {
    const { database } = await openInstance();
    connect(database).exec("UPDATE hookwright_meta SET value = '999' WHERE name = 'version'");
    await expect(openInstance({ database })).rejects.toMatchObject({ code: "newer_database" });
  });

  test.each([
    [{ retention: 30 }, /^retention: 30 is not a duration/],
    [{ retrySchedule: "5s" }, /^retrySchedule: must be an array/],
    [{ allowHttp: "false" }, /^allowHttp/],
    [{ encryptionKey: "" }, /^encryptionKey: must be 32 bytes/],
    [{ database: ":memory:" }, /^database: must be a file/],
    [{ databse: "x" }, /^databse: is not a known option/],
  ])("names the bad option in %j", async (options, message) => {
    await expect(openInstance(options as any)).rejects.toThrow(message);
  });
});

describe("closing", () => {
  test("finishes the publishes and requests that have begun, and takes no more", async () => {
    const { hooks, database, publish, receiver } = await withEndpoint({ answer: hang });
    const sent = await publish();
    const [{ response }] = await receiver.received(1);
    receiver.answer = () => 200;
    const begun = publish();
    const closing = hooks.close({ grace: "1m" });
    await expect(publish()).rejects.toMatchObject({ code: "closed" });
    const stored = await begun;
    response.end();
    await closing;
    await expect(hooks.apps.list()).rejects.toMatchObject({ code: "closed" });
    await expect(hooks.start()).rejects.toMatchObject({ code: "closed" });

    const reopened = (await openInstance({ database })).hooks;
    expect((await reopened.deliveries.listByMessage("acme", sent)).data).toMatchObject([{ status: "delivered" }]);
    expect((await reopened.messages.get("acme", stored)).id).toBe(stored);
  });

  test.each([
    ["at-least-once", { delivered: 20 }],
    ["at-most-once", { delivered: 16, failed: 4 }],
  ] as const)("puts back %s work that outlasts the grace, with no lease to wait for", async (guarantee, outcome) => {
    const { hooks, database, publishMany, receiver } = await withEndpoint({
      answer: hang,
      endpoint: { guarantee, retrySchedule: [] },
    });
    await publishMany(20);
    const [{ id }] = await receiver.received(4);
    await hooks.close({ grace: "0s" });
    expect(
      connect(database).prepare("SELECT count(*) FROM hookwright_pending WHERE node_id IS NOT NULL").pluck().get(),
    ).toBe(0);

    receiver.answer = () => 200;
    const reopened = (await openInstance({ database })).hooks;
    await reopened.start();
    await expect.poll(() => reopened.deliveries.stats("acme", "main")).toMatchObject(outcome);
    expect((await reopened.attempts.listByMessage("acme", id)).data.at(-1)?.error?.code).toBe("interrupted");
  });

  test.each([
    [
      "closes",
      "await hooks.start(); while (!(await hooks.attempts.listByEndpoint('acme', id)).data.length); await hooks.close();",
    ],
    ["only publishes, and never closes", ""],
  ])("a program that %s ends by itself", async (_, rest) => {
    const receiver = await startReceiver();
    const program = `
      import { Hookwright } from "hookwright";
      const hooks = await Hookwright.open({ database: ${JSON.stringify(tempDatabase())}, allowNetwork: ["127.0.0.1"] });
      await hooks.apps.create({ uid: "acme", name: "Acme" });
      const { id } = await hooks.endpoints.create("acme", { url: "${receiver.url}" });
      console.log((await hooks.publish("acme", { type: "a", data: {} })).sequence);
      ${rest}
      await new Promise(setImmediate);
      console.log(JSON.stringify(process.getActiveResourcesInfo().filter((kind) => !/Pipe|Immediate/.test(kind))));`;
    const result = await launch(process.execPath, ["--input-type=module", "-e", program], { cwd: ROOT }).exited;
    expect(result).toEqual({ code: 0, stdout: "1\n[]\n", stderr: "" });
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
