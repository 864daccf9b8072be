import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MINUTE, parseDuration } from "../domain/quantities.js";
import { Hookwright } from "../hookwright.js";
import type { DeclaredData, DeclaredTyping, EventDeclarations, MapTyping, Typing } from "../sending/declared/events.js";
import type { Options } from "../settings.js";
import { type ManualClock, manualClock } from "./manual-clock.js";

type TestOptions = Omit<Options, "database" | "pool" | "clock"> & { clock?: ManualClock };

/** A throwaway Hookwright, with the real store and scheduler. */
export interface TestInstance<Events, Types extends Typing = MapTyping<Events>> {
  /** The instance, to use as you would in production. */
  hooks: Hookwright<Events, Types>;
  /** The instance's clock, which moves only when you advance it. */
  clock: ManualClock;
  /** The path of the SQLite file, on which your own connection can use `publishSync` and `completeSync`. */
  database: string;
  /** Delivers, handles and reconciles until nothing is due. */
  drain(): Promise<void>;
  /** Closes the instance, and deletes all that it stored. */
  close(): Promise<void>;
}

/**
 * Delivers, handles and reconciles until nothing is due. Work for a later time, such as a retry, waits for the clock. It
 * throws if work is left after `timeout`.
 *
 * @example
 * await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19900 } });
 * await drain(hooks);
 */
export async function drain<Events>(
  hooks: Hookwright<Events>,
  { timeout = "30s" }: { timeout?: string } = {},
): Promise<void> {
  if (!(await hooks.drain(parseDuration(timeout, 1, 60 * MINUTE))))
    throw new Error(`There was still work to do after ${timeout}.`);
}

/**
 * Opens a throwaway Hookwright on a temporary database. It may deliver to loopback, and does nothing between calls of
 * `drain`.
 *
 * @example
 * const { hooks, drain, close } = await testInstance();
 * await hooks.apps.create({ uid: "acme", name: "Acme" });
 * await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19900 } });
 * await drain();
 * await close();
 */
export function testInstance<const Declared extends EventDeclarations>(
  options: TestOptions & { events: Declared },
): Promise<TestInstance<DeclaredData<Declared>, DeclaredTyping<Declared>>>;
/** Opens a throwaway Hookwright with no declared events. `Events` maps each event type to the type of its data. */
export function testInstance<Events = Record<string, unknown>>(options?: TestOptions): Promise<TestInstance<Events>>;
export async function testInstance(options: TestOptions = {}): Promise<unknown> {
  const { clock = manualClock() } = options;
  // The database is a file, because SQLite's threads and the user's transactions each need a connection of their own.
  const folder = await mkdtemp(join(tmpdir(), "hookwright-test-"));
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  const database = join(folder, "hookwright.db");
  const defaults = { allowNetwork: ["127.0.0.0/8", "::1"], encryptionKey: randomBytes(32).toString("base64") };
  const hooks = await Hookwright.open({ ...defaults, ...options, database, clock }).catch(async (error: unknown) => {
    await remove();
    throw error;
  });
  return {
    hooks,
    clock,
    database,
    drain: () => drain(hooks),
    close: () => hooks.close({ grace: "0s" }).finally(remove),
  };
}
