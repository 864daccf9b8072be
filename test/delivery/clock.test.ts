import { describe, expect, onTestFinished, test, vi } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/domain/quantities.js";
import { parseDatabase } from "../../src/settings.js";
import { openStore } from "../../src/store/open.js";
import { drain } from "../../src/testing/index.js";
import { breakUpdates, count, KEY, sql } from "../support/database.js";
import { EVENT, openInstance, withEndpoint } from "../support/instance.js";
import { userTransaction } from "../support/stripe-source.js";

describe("when the clock steps back an hour", () => {
  test("a throttled endpoint goes on", async () => {
    const { publishMany, clock, receiver } = await withEndpoint({ endpoint: { throttleRate: 20 } });
    await publishMany(20);
    await receiver.received(3);
    clock.jump(-HOUR);
    await publishMany(2);
    expect(await receiver.received(22)).toHaveLength(22);
  });

  test("a probed endpoint is tried again, and its retries come", async () => {
    const { publishMany, clock, receiver, stats } = await withEndpoint({
      answer: () => 503,
      endpoint: { retrySchedule: Array(20).fill("500ms") },
    });
    await publishMany(8);
    await receiver.received(8);
    clock.jump(-HOUR);
    receiver.answer = () => 204;
    await expect.poll(stats).toMatchObject({ delivered: 8 });
  });

  test("an ordered endpoint goes on after a restart, and a deliverAt keeps its time of day", async () => {
    const { hooks, publishMany, publish, database, receiver, delivery } = await withEndpoint({
      endpoint: { ordered: true, paused: true },
    });
    const ids = await publishMany(3);
    const deliverAt = new Date(Date.now() + MINUTE);
    const later = await publish({ deliverAt });
    expect((await delivery(later)).nextAttemptAt).toEqual(deliverAt);
    await hooks.close();

    const next = await openInstance({ database });
    next.clock.jump(-HOUR);
    await next.hooks.endpoints.update("acme", "main", { paused: false });
    await drain(next.hooks);
    expect(receiver.arrivals.map(({ id }) => id)).toEqual(ids);
    expect((await next.hooks.deliveries.listByMessage("acme", later)).data[0].nextAttemptAt).toEqual(deliverAt);
  });

  test("waiting work goes on, even if the process that noticed died before it had moved that back", async () => {
    const { hooks, clock, database, endpoint, publish, receiver } = await withEndpoint({
      endpoint: { paused: true },
      options: { encryptionKey: KEY },
    });
    const id = await publish();
    clock.jump(2 * MINUTE);
    await drain(hooks);
    await hooks.close();
    const { store } = await openStore(parseDatabase(database), Buffer.from(KEY, "base64"));
    onTestFinished(() => store.close());
    await store.timekeeping.recordReading(clock.now() - HOUR);

    const next = await openInstance({ database, encryptionKey: KEY });
    next.clock.jump(-HOUR + 2 * MINUTE);
    await next.hooks.endpoints.update("acme", endpoint.id, { paused: false });
    await drain(next.hooks);
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id]);
    expect((await store.timekeeping.recordReading(next.clock.now())).previous).toBeLessThanOrEqual(next.clock.now());
  });

  test("what another process then writes by the old time goes too, even if the one that noticed has gone", async () => {
    const { hooks, clock, database, receiver } = await withEndpoint();
    const behind = await openInstance({ database });
    clock.jump(-HOUR);
    await drain(hooks);
    await hooks.close();
    const { id } = await behind.hooks.publish("acme", EVENT);
    await sql(database, "INSERT INTO hookwright.nodes (expires_at, format) VALUES (?, 2)", [Date.now() + 10 * SECOND]);

    const next = await openInstance({ database });
    next.clock.jump(-HOUR + 10 * SECOND);
    await drain(next.hooks);
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id]);
    const [{ lease }] = await sql(database, "SELECT max(expires_at) AS lease FROM hookwright.nodes");
    expect(Number(lease)).toBeLessThan(next.clock.now() + MINUTE);
  });

  test("what an idle process writes by the old time, minutes after the step, goes within a minute", async () => {
    const { hooks, clock, database, receiver } = await withEndpoint();
    const idle = await openInstance({ database });
    for (const byMs of [-HOUR, 10 * MINUTE]) {
      clock.jump(byMs);
      await drain(hooks);
    }
    idle.clock.jump(10 * MINUTE);
    const { id } = await idle.hooks.publish("acme", EVENT);
    await idle.hooks.close();

    clock.jump(MINUTE);
    await drain(hooks);
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id]);
  });

  test("a message that was stamped before the last reading, and stored after the step, goes too", async () => {
    const { hooks, clock, database, receiver } = await withEndpoint();
    const frozen = await openInstance({ database });
    // The running process records a reading once a minute.
    clock.jump(MINUTE);
    frozen.clock.jump(40 * SECOND);
    await drain(hooks);
    clock.jump(-HOUR);
    await drain(hooks);
    const { id } = await frozen.hooks.publish("acme", EVENT);

    clock.jump(11 * SECOND);
    await drain(hooks);
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id]);
  });

  test("a retry that was chosen before keeps its wait, though that has been moved back to the old time", async () => {
    const { hooks, clock, publish, receiver, delivery } = await withEndpoint({
      answer: () => 503,
      endpoint: { retrySchedule: ["1d"] },
    });
    const id = await publish();
    await drain(hooks);
    const dueAt = (await delivery(id)).nextAttemptAt.getTime();
    clock.jump(dueAt - HOUR - 2 * MINUTE - clock.now());
    await drain(hooks);
    for (const byMs of [-HOUR, 11 * SECOND]) {
      clock.jump(byMs);
      await drain(hooks);
    }
    expect(receiver.arrivals).toHaveLength(1);
    expect((await delivery(id)).nextAttemptAt.getTime() - clock.now()).toBeGreaterThan(HOUR);
  });

  test("a retry that another process then chooses by the old time goes too", async () => {
    const { hooks, clock, database, publish, receiver } = await withEndpoint({
      answer: () => 503,
      endpoint: { retrySchedule: ["1d"] },
    });
    await publish();
    await drain(hooks);
    const oldTime = clock.now();
    clock.jump(-HOUR);
    await drain(hooks);
    await sql(database, "UPDATE hookwright.attempts SET started_at = ?", [oldTime]);
    await sql(database, "UPDATE hookwright.pending SET due_at = ?", [oldTime + 5 * SECOND]);
    clock.jump(11 * SECOND);
    await drain(hooks);
    expect(receiver.arrivals).toHaveLength(2);
  });

  test("a retry that is chosen afterwards keeps its wait, though that ends at the old time", async () => {
    const { hooks, clock, database, publish, receiver, delivery } = await withEndpoint({ answer: () => 503 });
    const oldTime = clock.now();
    clock.jump(-HOUR);
    await drain(hooks);
    const id = await publish();
    await drain(hooks);
    await sql(database, "UPDATE hookwright.pending SET due_at = ?", [oldTime + MINUTE]);
    clock.jump(10 * SECOND);
    await drain(hooks);
    expect([receiver.arrivals.length, (await delivery(id)).nextAttemptAt]).toEqual([1, new Date(oldTime + MINUTE)]);
    expect((await hooks.health()).problems).toEqual([]);
  });
});

describe("when the clock was two hours ahead, and no process that delivers saw that", () => {
  test("a message that was published meanwhile goes", async () => {
    const { hooks, clock, database, publish, receiver } = await withEndpoint({ start: false });
    clock.jump(2 * HOUR);
    const id = await publish();
    await hooks.close();

    await drain((await openInstance({ database })).hooks);
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id]);
  });

  test("a message that was resent meanwhile goes", async () => {
    const { hooks, database, publish, ended, receiver } = await withEndpoint();
    const id = await publish();
    await ended(id);
    await hooks.close();
    const ahead = await openInstance({ database });
    ahead.clock.jump(2 * HOUR);
    await ahead.hooks.deliveries.resend("acme", id, "main");
    await ahead.hooks.close();

    await drain((await openInstance({ database })).hooks);
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id, id]);
  });

  test("the lease of a process that joined meanwhile, and died at once, runs out", async () => {
    const { hooks, clock, database } = await openInstance();
    clock.jump(2 * HOUR);
    await hooks.apps.create({ name: "Acme" });
    await sql(database, "INSERT INTO hookwright.nodes (expires_at, format) VALUES (?, 2)", [clock.now() + 10 * SECOND]);
    await hooks.close();

    await drain((await openInstance({ database })).hooks);
    const [{ lease }] = await sql(database, "SELECT max(expires_at) AS lease FROM hookwright.nodes");
    expect(Number(lease)).toBeLessThan(Date.now() + MINUTE);
  });

  test("an outbox row that was written meanwhile goes", async () => {
    // With a limit, the message is claimed by its due time, and not sent from memory.
    const { hooks, clock, database, receiver } = await withEndpoint({ start: false, endpoint: { maxInFlight: 5 } });
    clock.jump(2 * HOUR);
    const tx = await userTransaction(database);
    const { id } = await tx.publish(hooks, "acme", EVENT);
    await tx.end("COMMIT");
    await hooks.close();

    await drain((await openInstance({ database })).hooks);
    expect(receiver.arrivals.map((arrival) => arrival.id)).toEqual([id]);
  });

  test("a failure to note the time refuses no publish, and a later write makes up for it", async () => {
    const { hooks, clock, database, publish, receiver } = await withEndpoint({ start: false });
    const mend = await breakUpdates(database, "meta", "NEW.name = 'written_at'", "INSERT");
    clock.jump(2 * HOUR);
    await publish();
    await mend();
    const noted = "SELECT value FROM hookwright.meta WHERE name = 'written_at'";
    await expect
      .poll(async () => {
        await hooks.apps.update("acme", { name: "Acme" });
        return Number((await sql(database, noted))[0].value);
      })
      .toBeGreaterThan(Date.now() + HOUR);
    await hooks.close();

    await drain((await openInstance({ database })).hooks);
    expect(receiver.arrivals).toHaveLength(1);
  });

  test("a process that only read meanwhile shortens no retry's wait", async () => {
    const { hooks, database, publish, receiver } = await withEndpoint({
      answer: () => 503,
      endpoint: { retrySchedule: ["1h"] },
    });
    await publish();
    await drain(hooks);
    await hooks.close();
    const ahead = await openInstance({ database });
    ahead.clock.jump(2 * HOUR);
    await ahead.hooks.messages.list("acme");
    await ahead.hooks.close();

    await drain((await openInstance({ database })).hooks);
    expect(receiver.arrivals).toHaveLength(1);
  });
});

describe("when the machine's clock leaps 31 days ahead", () => {
  test("a running process expires nothing, and sends nothing early", async () => {
    const { hooks, publish, delivery, receiver } = await withEndpoint({ options: { clock: undefined } });
    const id = await publish({ deliverAt: new Date(Date.now() + 10 * MINUTE) });
    const realNow = Date.now;
    const leap = vi.spyOn(Date, "now").mockImplementation(() => realNow() + 31 * DAY);
    onTestFinished(() => leap.mockRestore());
    await drain(hooks);
    leap.mockRestore();
    expect([(await delivery(id)).status, receiver.arrivals]).toEqual(["pending", []]);
  });

  test("a process that starts meanwhile expires and deletes nothing until the new time has lasted", async () => {
    // All is written 31 days in the past, so that the true time is a leap.
    const past = { now: () => Date.now() - 31 * DAY };
    const { hooks, publish, ended, database } = await withEndpoint({ options: { clock: past } });
    await ended(await publish());
    await hooks.endpoints.update("acme", "main", { paused: true });
    await publish();
    await hooks.close();

    async function leftAfterARun() {
      const next = await openInstance({ database, clock: undefined });
      await drain(next.hooks);
      return [await count(database, "hookwright.messages"), await count(database, "hookwright.pending")];
    }
    expect(await leftAfterARun()).toEqual([2, 1]);

    const [{ value }] = await sql(database, "SELECT value FROM hookwright.meta WHERE name = 'clock'");
    const lasted = JSON.stringify({ ...JSON.parse(value), doubted: Date.now() - 31 * MINUTE });
    await sql(database, "UPDATE hookwright.meta SET value = ? WHERE name = 'clock'", [lasted]);
    expect(await leftAfterARun()).toEqual([1, 0]);
  });
});
