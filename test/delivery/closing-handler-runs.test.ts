import { expect, test } from "vitest";
import { HandlerRunner } from "../../src/destinations/handler.js";

test.each([
  ["a locked row", async () => "locked", "has left open a transaction"],
  ["an outage", () => Promise.reject(new Error("away")), "the database has not said"],
])("a handler's result that %s holds up is logged with that cause", async (_, unsealed, text) => {
  const logged: string[] = [];
  const closeHandlerRun = async () => (logged.length > 0 ? "done" : unsealed());
  const runner = new HandlerRunner({
    store: { queue: { closeHandlerRun }, callerTransactions: { completeSync() {} } },
    log: { error: (_: object, message: string) => logged.push(message) },
    holds: () => true,
    clock: Date,
    newId: () => "atmpt_1",
  } as any);
  const courier = runner.courierFor("*", (_, { completeSync }) => completeSync({} as any));
  const trial = await courier({} as any, { message: { id: "msg_1", body: "" } } as any, 10, () => {});
  expect([trial?.result.statusCode, logged]).toEqual([200, [expect.stringContaining(text)]]);
});
