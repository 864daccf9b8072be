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
  } as any);
  const destination = runner.destinationFor("*", (_, { completeSync }) => completeSync({} as any));
  const outgoing: any = { run: { message: { id: "msg_1" } }, timeoutMs: 10, vacate() {} };
  const result = await destination.send(outgoing, new AbortController().signal);
  expect([result?.outcome, logged]).toEqual(["delivered", [expect.stringContaining(text)]]);
});
