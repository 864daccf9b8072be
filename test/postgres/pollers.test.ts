import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { count } from "../support/database.js";
import { EVENT, openInstance } from "../support/instance.js";
import { addPoller, idsOf } from "../support/pollers.js";

test("a consumer skips nothing while two nodes publish and resend, and outbox rows commit late", async () => {
  const one = await openInstance();
  const two = await openInstance({ database: one.database });
  const nodes = [one.hooks, two.hooks];
  await one.hooks.start();
  const { app } = await addPoller(one.hooks);
  const tx = new pg.Client(one.database);
  await tx.connect();
  onTestFinished(() => tx.end());
  await tx.query("BEGIN");
  const late = await one.hooks.publishBatch(app, Array(10).fill(EVENT), { tx });

  const seen: string[] = [];
  const resends: Promise<void>[] = [];
  const total = 8 * 25 + late.length + 20;
  // The consumer polls the node that does not relay, so that only the other's commit can end its last wait.
  async function consume() {
    let iterator: string | undefined;
    while (seen.length < total) {
      const page = await two.hooks.pollers.consumerPoll(app, "feed", "c", { iterator, limit: 20, wait: 20 });
      expect(page.data).not.toEqual([]);
      for (const id of idsOf(page)) {
        if (!seen.includes(id) && seen.length % 3 === 0 && resends.length < 20)
          resends.push(nodes[resends.length % 2].deliveries.resend(app, id, "feed"));
        seen.push(id);
      }
      ({ iterator } = page);
    }
    await two.hooks.pollers.consumerPoll(app, "feed", "c", { iterator });
  }
  const consuming = consume();
  const published = idsOf({ data: late as any });
  await Promise.all(
    Array.from({ length: 8 }, async (_, index) => {
      for (let n = 0; n < 25; n++) published.push((await nodes[index % 2].publish(app, EVENT)).id);
    }),
  );
  await expect.poll(() => seen.length).toBe(total - late.length);
  await tx.query("COMMIT");
  await Promise.all([consuming, ...resends]);

  expect([...new Set(seen)].sort()).toEqual(published.sort());
  expect(await count(one.database, "hookwright.pending")).toBe(0);
  expect(await count(one.database, "hookwright.deliveries WHERE status <> 'delivered'")).toBe(0);
});
