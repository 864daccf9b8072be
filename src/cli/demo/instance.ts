import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer } from "../../api/server.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../domain/quantities.js";
import { Hookwright } from "../../hookwright.js";
import { createLog } from "../../runtime/log.js";
import { listen } from "../server/serve.js";
import { BRANDING, createApplications, createSources } from "./cast.js";
import { createEventTypes } from "./event-types.js";
import { resolveExample, startReceivers } from "./receivers.js";
import { Traffic } from "./traffic.js";

// Those of the day's chart and of the hour's, so that neither has gaps.
const [DAY_STEP_MS, HOUR_STEP_MS] = [15 * MINUTE, MINUTE];
const OUTAGE_MS = 2 * HOUR;
const DRAIN_MS = 10 * SECOND;
const LIVE_GAP_MS = [1500, 5000] as const;

interface Demo {
  url: string;
  token: string;
  /** Stops everything, and deletes all that was stored. */
  close(): Promise<void>;
}

/** A working day: busiest in the afternoon. */
function eventsAt(time: number): number {
  return Math.round(6 - 3 * Math.cos((2 * Math.PI * (new Date(time).getHours() - 3)) / 24)) + randomInt(3);
}

export async function startDemo({
  port,
  history,
  signal,
}: {
  port: number;
  history: boolean;
  signal: AbortSignal;
}): Promise<Demo> {
  const undo: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    const step = undo.pop();
    if (step) await (async () => step())().finally(close);
  };
  try {
    const folder = mkdtempSync(join(tmpdir(), "hookwright-demo-"));
    undo.push(() => rmSync(folder, { recursive: true, force: true }));
    const receivers = await startReceivers();
    undo.push(receivers.close);

    let behindMs = history ? DAY : OUTAGE_MS;
    const clock = { now: (): number => Date.now() - behindMs };
    // Failures are the point here, so warnings would only bury the link.
    const log = createLog("error");
    const database = join(folder, "hookwright.db");
    const settings = { allowNetwork: ["127.0.0.1"], egressIps: ["192.0.2.10", "192.0.2.11"], retention: "2d" };
    const hooks = await Hookwright.open({ ...settings, database, clock, logger: log, resolver: resolveExample });
    undo.push(() => hooks.close({ grace: "0s" }));
    const api = await createServer(hooks, { log });
    undo.push(() => Promise.all([api.close(), api.server.closeAllConnections()]));
    const url = await listen(api, "127.0.0.1", port);

    await createEventTypes(hooks);
    await createApplications(hooks, receivers);
    await createSources(hooks, receivers);
    const { token } = await hooks.tokens.create({ name: "demo" });
    const headers = { authorization: `Bearer ${token}` };
    await api.inject({ method: "PUT", url: "/api/v1/branding", headers, payload: BRANDING });

    const traffic = new Traffic(hooks, clock);
    await hooks.start();
    for (; behindMs > 0 && !signal.aborted; behindMs -= behindMs > HOUR ? DAY_STEP_MS : HOUR_STEP_MS) {
      if (behindMs === OUTAGE_MS) {
        receivers.phase = "outage";
        await traffic.trouble(database);
      }
      const length = history ? (behindMs > HOUR ? eventsAt(clock.now()) : 1) : 0;
      await Promise.all(Array.from({ length }, () => traffic.one()));
      // Waiting for retries is most of the cost, so the short steps share one wait.
      if (behindMs % (history ? DAY_STEP_MS : HOUR / 2) === 0)
        await Promise.all([traffic.poll(), hooks.drain(DRAIN_MS)]);
    }
    await hooks.drain(DRAIN_MS);
    receivers.phase = "live";

    const over = new AbortController();
    const live = (async (): Promise<void> => {
      while (await sleep(randomInt(...LIVE_GAP_MS), true, { signal: over.signal }).catch(() => false)) {
        // The visitor may have deleted what they are for.
        await Promise.allSettled([traffic.one(), traffic.poll()]);
      }
    })();
    undo.push(() => Promise.all([over.abort(), live]));
    return { url, token, close };
  } catch (error) {
    await close();
    throw error;
  }
}
