import { expect, test } from "vitest";
import { DAY, MINUTE } from "../../src/domain/quantities.js";
import { count, sql } from "../support/database.js";
import { withStore } from "../support/store.js";
import { userTransaction } from "../support/stripe-source.js";

const DELIVERED = { kind: "delivered" };

async function withLines() {
  const setup = await withStore();
  const add = async (line: string, rank: number) => {
    const inbound = { provenance: "verified", headers: null, version: rank };
    const placed = [{ endpointKey: setup.endpoint.key, topic: null, line, rank }];
    return (await setup.accept({ orderKey: line, inbound }, {}, { waiting: [], placed })).keys[0];
  };
  const names = (runs: any[]) => runs.map(({ message }) => `${message.orderKey}${message.inbound.version}`);
  return { ...setup, add, names };
}

test("what waits behind a busy line is parked once, so that claims reach other lines", async () => {
  const { add, join, claim, settle, names, store, time, database } = await withLines();
  await Promise.all(Array.from({ length: 1200 }, (_, i) => add("a", i)));
  await add("b", 0);
  const node = await join();
  const runs = [...(await claim(node, 50)), ...(await claim(node, 50))];
  expect(names(runs)).toEqual(["a0", "b0"]);
  expect(await store.queue.listBacklogs({ afterKey: 0, limit: 1, retentionMs: DAY })).toMatchObject([
    { nextAt: time.now + MINUTE },
  ]);
  await settle(runs[0], DELIVERED);
  expect(await count(database, "hookwright.pending WHERE parked_since IS NOT NULL")).toBe(1198);
  expect(names(await claim(node, 50))).toEqual(["a1"]);
});

test("a parked delivery is found even if its wake-up is lost, and expires if its turn never comes", async () => {
  const { add, join, claim, names, time, database, state } = await withLines();
  const keys = [await add("a", 1), await add("a", 2), await add("a", 3)];
  const node = await join();
  await claim(node, 5);
  await sql(database, "DELETE FROM hookwright.pending WHERE message_id = ?", [keys[0]]);
  expect(await claim(node, 5)).toEqual([]);
  time.now += MINUTE;
  expect(names(await claim(node, 5))).toEqual(["a2"]);
  time.now += 30 * DAY - MINUTE;
  expect(await claim(node, 5)).toEqual([]);
  expect(await state(keys[2])).toMatchObject({ status: "failed", reason: "expired" });
});

test("a dead process's run is delivered if its transaction committed, and can no longer be completed if not", async () => {
  const { add, join, claim, takeOver, store, database, state, log, names } = await withLines();
  const keys = [await add("a", 5), await add("b", 1)];
  const [done, undone] = await claim(await join(), 5);
  await add("a", 4);
  const eventOf = (run: any): any => ({
    complete: ({ tx }: any) => store.callerTransactions.complete(tx, run),
    completeSync: ({ tx }: any) => store.callerTransactions.completeSync(tx, run),
  });
  const first = await userTransaction(database);
  await first.complete(eventOf(done));
  await first.end("COMMIT");

  const runs = await claim(await takeOver(), 5);
  expect([(await state(keys[0])).status, await log(keys[0]), await log(keys[1])]).toEqual([
    "delivered",
    [200],
    ["interrupted"],
  ]);
  expect(names(runs)).toEqual(["b1", "a4"]);
  expect(runs[1].freshness).toBe("stale");

  expect(await store.queue.closeHandlerRun(runs[1])).toBe("undone");
  const late = await userTransaction(database);
  for (const run of [undone, runs[1]])
    await expect(late.complete(eventOf(run))).rejects.toMatchObject({ code: "lease_lost" });
  await late.complete(eventOf(runs[0]));
  await late.end("ROLLBACK");
});
