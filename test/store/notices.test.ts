import { expect, onTestFinished, test } from "vitest";
import { attributionFor } from "../../src/domain/audit.js";
import { createIds } from "../../src/domain/ids.js";
import { pageRequest } from "../../src/domain/paging.js";
import { LIBRARY } from "../../src/domain/principal.js";
import { MINUTE } from "../../src/domain/quantities.js";
import { findOwner } from "../../src/endpoints/lookup.js";
import { Acceptor } from "../../src/engine/accepting/acceptor.js";
import { ContractCache } from "../../src/engine/accepting/contract-cache.js";
import { createAnnouncer } from "../../src/operations/alerts/announcer.js";
import { Diagnostics } from "../../src/runtime/diagnostics.js";
import { sql } from "../support/database.js";
import { withStore } from "../support/store.js";

const quiet = { info() {}, warn() {}, error() {} };

test("each notice is told once and counted once, by processes that race and die between their steps", async () => {
  const { store, database, time, endpoint, accept, join, claim, takeOver } = await withStore({
    guarantee: "at-most-once",
  });
  const owner = await findOwner({ kind: "ops", store, principal: LIBRARY }, "");
  const eventTypes = ["alert.delivery.failed", "message.*"];
  const fields = { ...endpoint, settings: { ...endpoint.settings, eventTypes } };
  const keyFingerprint = (await store.keyCheck.get()) as string;
  await store.endpoints.create({ owner, id: "ep_ops", fields, keyFingerprint, now: time.now, idempotency: null });
  async function loseDeliveries(count: number) {
    for (let n = 0; n < count; n++) await accept();
    await claim(await join(), count);
    await takeOver();
  }

  /** Runs an announcer that ignores leader leases. `dies` stops it after it has stored a message, before it removes the notice or alert. */
  async function announce(dies?: "consume" | "markSent") {
    const die = () => Promise.reject(new Error("died"));
    const parts = {
      ...store,
      leaderLeases: { ...store.leaderLeases, take: async () => true },
      notices: { ...store.notices, ...(dies === "consume" && { consume: die }) },
      alerts: { ...store.alerts, ...(dies === "markSent" && { markSent: die }) },
    };
    const context: any = {
      kind: "ops",
      principal: LIBRARY,
      store: parts,
      clock: { now: () => time.now },
      newId: createIds(),
    };
    const scheduler = { node: null, reserve: () => undefined, expect() {} };
    const acceptor = new Acceptor(store, scheduler, new ContractCache(store), () => {}, new Diagnostics());
    const { loop } = createAnnouncer(context, acceptor, quiet);
    onTestFinished(() => loop.stop());
    loop.start();
    await loop.pass();
    expect(loop.failure).toBe(dies && "died");
    await loop.stop();
  }

  await loseDeliveries(3);
  await announce("consume");
  await announce("markSent");
  await loseDeliveries(4);
  await Promise.all([announce(), announce(), announce()]);
  time.now += 5 * MINUTE;
  await Promise.all([announce(), announce(), announce()]);

  const { data } = await store.messages.list(owner, {}, pageRequest({}, "ascending", null), true);
  const told = data.map(({ body }) => JSON.parse(Buffer.from(body!).toString()));
  const exhausted = told.filter(({ type }) => type === "message.attempt.exhausted").map(({ data }) => data.msgId);
  expect([exhausted.length, new Set(exhausted).size]).toEqual([7, 7]);
  expect(told.flatMap(({ data }) => data.reasons ?? [])).toEqual([{ interrupted: 3 }, { interrupted: 4 }]);

  await loseDeliveries(1);
  await store.owners.remove(
    "app",
    "acme",
    time.now,
    attributionFor({ principal: LIBRARY, clock: { now: () => time.now }, newId: createIds() }),
  );
  await announce();
  expect(await sql(database, "SELECT * FROM hookwright.notices")).toEqual([]);
  expect(await store.notices.peek()).toMatchObject({ alerts: false });
});
