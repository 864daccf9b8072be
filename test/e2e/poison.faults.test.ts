import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { CLI, launch } from "../support/cli.js";
import { count, keyFor, sql } from "../support/database.js";
import { withEndpoint } from "../support/instance.js";

test("a message that kills its process fails, and those that were beside it are delivered", async () => {
  let worker: ReturnType<typeof launch>;
  const { publish, database, delivery, stats } = await withEndpoint({
    start: false,
    endpoint: { maxInFlight: 20 },
    async answer({ text }) {
      if (!text.includes("poison")) return sleep(250, 204);
      worker.child.kill("SIGKILL");
    },
  });
  const poison = await publish({ payload: { poison: true } });
  const args = [CLI, "serve", "--database", database, "--port", "0", "--allow-network", "127.0.0.1"];
  let published = 0;
  let crashes = -1;
  do {
    crashes++;
    // There is always fresh work beside it, as on a busy day.
    for (let i = 0; i < 2; i++, published++) await publish();
    // This saves waiting for the dead process's lease to run out.
    await sql(database, "DELETE FROM hookwright.nodes");
    worker = launch(process.execPath, args, { env: { HOOKWRIGHT_ENCRYPTION_KEY: keyFor(database) } });
    await expect
      .poll(async () => !!worker.child.signalCode || (await count(database, "hookwright.pending")) === 0)
      .toBe(true);
  } while (worker.child.signalCode && crashes < 12);

  expect(await delivery(poison)).toMatchObject({ status: "failed", reason: "interrupted" });
  expect(await stats()).toMatchObject({ delivered: published, failed: 1 });
  // It has company in at most four crashes, and then fails at the fifth that it has alone.
  expect(crashes).toBeLessThanOrEqual(9);
});
