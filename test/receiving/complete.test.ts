import { beforeAll, expect, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { count, isPostgres, sql } from "../support/database.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { sharedInstance } from "../support/shared.js";
import { gate, stripeSource, userTransaction } from "../support/stripe-source.js";

const shared = sharedInstance();
const RETRY = { retrySchedule: ["1ms", "1ms"] };
beforeAll(() => sql(shared.database, "CREATE TABLE credits (source text)").then(() => {}));

async function withHandler(handler: (event: any, credit: (how?: any) => Promise<any>) => unknown, options = {}) {
  const stripe = await stripeSource(shared.hooks, shared.clock);
  /** `how` is the statement that ends the transaction. With null, it is left open. */
  async function credit(event: any, how: any = "COMMIT") {
    const tx = await userTransaction(shared.database);
    try {
      await tx.run(`INSERT INTO credits VALUES ('${stripe.source}')`);
      await tx.complete(event);
    } catch (error) {
      await tx.end("ROLLBACK");
      throw error;
    }
    if (how) await tx.end(how);
    return tx;
  }
  shared.hooks.handle(stripe.source, "*", (event) => handler(event, (how) => credit(event, how)), {
    ...RETRY,
    ...options,
  });
  await stripe.subscribed("*");
  await stripe.send("e", "invoice.paid", "in_1");
  return { ...stripe, credits: () => count(shared.database, `credits WHERE source = '${stripe.source}'`) };
}

test("a rollback retries the event even if the handler returns, and a commit ends it even if the handler throws", async () => {
  const { reaches, log, credits } = await withHandler(async ({ attempt }, credit) => {
    if (attempt === 1) return credit("ROLLBACK");
    await credit();
    throw new Error("after the commit");
  });
  await reaches("e", "delivered");
  expect([await log("e"), await credits()]).toEqual([["rolled_back", 200], 1]);
});

test("an event that is done cannot be completed again, in its attempt or by a replay", async () => {
  const codes: string[] = [];
  const { source, reaches, log, credits } = await withHandler(async (_, credit) => {
    await credit().catch((error) => Promise.reject(codes.push(error.code) && error));
    await credit().catch((error) => codes.push(error.code));
  });
  await reaches("e", "delivered");
  await shared.hooks.sources.deliveries.resend(source, "e", "handlers");
  await expect.poll(() => log("e")).toEqual([200, "handler_error"]);
  await reaches("e", "delivered");
  expect([codes, await credits()]).toEqual([["already_completed", "already_completed"], 1]);
});

test("an attempt that has timed out cannot complete beside its retry", async () => {
  const [retried, late] = [gate(), gate()];
  let code: unknown;
  const handler = async ({ attempt }: any, credit: any) => {
    if (attempt > 1) {
      retried.open();
      await late.opened;
      return credit();
    }
    await retried.opened;
    code = await credit().catch((error: any) => error.code);
    late.open();
  };
  const { reaches, credits } = await withHandler(handler, { timeout: "100ms", retrySchedule: Array(50).fill("1ms") });
  await reaches("e", "delivered");
  expect([code, await credits()]).toEqual(["lease_lost", 1]);
});

test.each([
  ["COMMIT", [200]],
  ["ROLLBACK", ["rolled_back", 200]],
])(
  "a transaction that outlives its handler decides, by its %s, and on PostgreSQL holds up nothing",
  async (how, expected) => {
    let open: any;
    const { send, reaches, state, log, credits } = await withHandler(async ({ id, attempt }, credit) => {
      if (id === "e") open = await credit(attempt === 1 ? null : "COMMIT");
    });
    await expect.poll(() => open).toBeDefined();
    if (isPostgres(shared.database)) {
      await send("other");
      await reaches("other", "delivered");
    }
    expect(await state("e")).toBe("pending");
    await open.end(how);
    await reaches("e", "delivered");
    expect([await log("e"), await credits()]).toEqual([expected, 1]);
  },
);

test("a handler publishes in the transaction that completes its event", async () => {
  const { hooks } = shared;
  const receiver = await startReceiver();
  await hooks.apps.create({ uid: "acme", name: "Acme" });
  await hooks.endpoints.create("acme", { url: receiver.url });
  const { reaches } = await withHandler(async ({ attempt }, credit) => {
    const tx = await credit(null);
    await tx.publish(hooks, "acme", { type: "credited", payload: { attempt } });
    await tx.end(attempt === 1 ? "ROLLBACK" : "COMMIT");
  });
  await reaches("e", "delivered");
  await drain(hooks);
  expect(receiver.arrivals.map(({ text }) => text)).toEqual(['{"attempt":2}']);
});

test("complete refuses a transaction on another database, and none at all", async () => {
  const elsewhere = (await openInstance()).database;
  const codes: string[] = [];
  const { reaches } = await withHandler(async (event, credit) => {
    if (event.attempt > 1) return credit();
    const other = await userTransaction(elsewhere);
    await other.complete(event).catch(({ code }) => codes.push(code));
    await other.end("ROLLBACK");
    const ended = await userTransaction(shared.database);
    await ended.run("COMMIT");
    await ended.complete(event).catch(({ code }) => codes.push(code));
    await ended.run("BEGIN").then(() => ended.end("ROLLBACK"));
  });
  await reaches("e", "delivered");
  expect(codes).toEqual(["wrong_database", "not_in_transaction"]);
});
