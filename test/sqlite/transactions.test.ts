import { expect, test } from "vitest";
import { rawJson } from "../../src/index.js";
import { EVENT, openInstance, withEndpoint } from "../support/instance.js";
import { connect } from "../support/sqlite.js";

test("publishSync commits and rolls back with the host's writes", async () => {
  const { hooks, database, receiver } = await withEndpoint();
  const db = connect(database);
  db.exec("CREATE TABLE orders (id INTEGER)");
  const order = db.transaction((id: number, fail: boolean) => {
    db.prepare("INSERT INTO orders VALUES (?)").run(id);
    const published = hooks.publishSync(
      "acme",
      { type: "order.made", payload: rawJson(`{"id": ${id}.0}`), tags: ["t"] },
      { tx: db },
    );
    if (fail) throw new Error("declined");
    return published.id;
  });
  expect(() => order.immediate(1, true)).toThrow("declined");
  const id = order.immediate(2, false);
  expect(await receiver.received(1)).toMatchObject([{ id, text: '{"id": 2.0}' }]);
  expect((await hooks.messages.list("acme")).data).toMatchObject([{ id, tags: ["t"] }]);
  expect(db.prepare("SELECT id FROM orders").pluck().all()).toEqual([2]);
});

test("anything but an open transaction on the same file is an error", async () => {
  const { hooks, database } = await withEndpoint();
  const [db, other] = [connect(database), connect((await openInstance()).database)];
  expect(() => hooks.publishSync("acme", EVENT, { tx: db })).toThrow(
    expect.objectContaining({ code: "not_in_transaction" }),
  );
  expect(() => other.transaction(() => hooks.publishSync("acme", EVENT, { tx: other })).immediate()).toThrow(
    expect.objectContaining({ code: "wrong_database" }),
  );
  expect(() => hooks.publishSync("acme", EVENT, {} as any)).toThrow(/^tx: is required/);
  await expect(hooks.publish("acme", EVENT, { tx: db as any })).rejects.toThrow(/use publishSync/);
  await expect(hooks.publish("acme", EVENT, { tx: undefined as any })).rejects.toThrow(/^tx: is required/);
});
