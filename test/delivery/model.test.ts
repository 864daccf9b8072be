import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { LEASE_MS } from "../../src/domain/attempts/waiting.js";
import { DAY } from "../../src/domain/quantities.js";
import type { Hookwright } from "../../src/index.js";
import { parseDatabase } from "../../src/settings.js";
import { openStore } from "../../src/store/open.js";
import { drain, manualClock } from "../../src/testing/index.js";
import { KEY, tempDatabase } from "../support/database.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";

const SCHEDULE = ["1m", "1m"];
const oneOf = (weights: [number, fc.Arbitrary<object>][]) =>
  fc.oneof(...weights.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const step = (does: string, fields = {}) => fc.record({ does: fc.constant(does), ...fields });

const steps = fc.array(
  oneOf([
    [
      12,
      step("publish", {
        key: fc.constantFrom("A", "B", "C", null),
        answers: fc.array(fc.constantFrom(500, 500, 422), { maxLength: 4 }),
      }),
    ],
    [6, step("work", { after: fc.constantFrom("0s", "2m") })],
    [2, step("pause", { paused: fc.boolean() })],
    [2, step("resend", { which: fc.nat() })],
    [1, step("recover")],
    [2, step("skip", { which: fc.nat() })],
    [2, step("crash")],
    [1, step("restart")],
  ]),
  { minLength: 25, maxLength: 40 },
);

/** What the test knows of one acknowledged message, from the receiver's side and its own calls. */
type Known = {
  id: string;
  key: string | null;
  text: string;
  answers: number[];
  got: number[];
  skipped: boolean;
  replayed: boolean;
};
const succeeded = ({ got }: Known) => got.includes(204);

test("under random publishes, failures, pauses, replays, crashes and restarts, the promises hold and each key keeps its order", async () => {
  const [database, clock] = [await tempDatabase(), manualClock()];
  const open = async () => (await openInstance({ database, clock, encryptionKey: KEY })).hooks;
  let hooks: Hookwright = await open();
  const { store, vault } = await openStore(parseDatabase(database), Buffer.from(KEY, "base64"));
  onTestFinished(() => store.close());
  let model = { app: "", paused: false, messages: [] as Known[], faults: [] as string[] };
  const seen = { blocked: 0, interrupted: 0, retried: 0 };

  const receiver = await startReceiver(({ id, text }) => {
    const { messages, faults, paused } = model;
    const message = messages.find((each) => each.id === id)!;
    const earlier = messages
      .slice(0, messages.indexOf(message))
      .filter(({ key }) => key !== null && key === message.key);
    if (paused) faults.push(`${text} was sent while paused`);
    if (text !== message.text) faults.push(`${message.text} arrived as ${text}`);
    if (!earlier.every((each) => succeeded(each) || each.skipped)) faults.push(`${text} passed an earlier message`);
    if (!message.replayed && (succeeded(message) || message.skipped))
      faults.push(`${text} was sent after it had ended`);
    return message.got[message.got.push(message.answers.shift() ?? 204) - 1];
  });
  const blocked = async () => (await hooks.deliveries.listBlocked(model.app, "main")).data;
  const recover = () => hooks.deliveries.recover(model.app, "main", { since: new Date(0) });

  const ACTIONS: Record<string, (fields: any) => Promise<unknown>> = {
    async publish({ key, answers }) {
      const text = `{"n": ${model.messages.length}.10, "key":${JSON.stringify(key)}}`;
      const { id } = await hooks.publish(model.app, { type: "a", rawPayload: text, orderingKey: key });
      model.messages.push({ id, key, text, answers: [...answers], got: [], skipped: false, replayed: false });
    },
    async work({ after }) {
      clock.advance(after);
      await drain(hooks);
    },
    async pause({ paused }) {
      model.paused = paused;
      await hooks.endpoints.update(model.app, "main", { paused });
    },
    async resend({ which }) {
      const candidates = model.messages.filter(({ skipped }) => !skipped);
      const message = candidates[which % candidates.length];
      if (!message) return;
      message.replayed = true;
      await hooks.deliveries.resend(model.app, message.id, "main");
    },
    recover,
    async skip({ which }) {
      const keys = await blocked();
      if (keys.length === 0) return;
      const { messageId } = keys[which % keys.length];
      await hooks.deliveries.skip(model.app, messageId, "main");
      model.messages.find(({ id }) => id === messageId)!.skipped = true;
      seen.blocked++;
    },
    /** A process claims what is due, and dies. */
    async crash() {
      const endpoint = await store.endpoints.get((await store.owners.get("app", model.app)).key, "main");
      const want = {
        endpointKey: endpoint.key,
        revision: 0,
        start: 3,
        prefetch: 0,
        counted: true,
        maxBytes: 1e9,
        maxDeliveryBytes: 1e9,
      };
      const node = await store.nodes.join(clock.now() + LEASE_MS, vault.fingerprint);
      const limits = { retentionMs: 30 * DAY, disableAfterMs: 30 * DAY, maxBytes: 1e9 };
      const wants = [
        { ...want, newestFirst: false, heldBackBefore: null, handler: null, afterTenant: "", perTenant: null },
      ];
      await store.queue.claim({ node, now: clock.now(), ...limits, handlers: "", wants });
      clock.advance("11s");
      await store.nodes.reclaim({ self: 0, now: clock.now(), limit: 100 });
    },
    async restart() {
      await hooks.close();
      hooks = await open();
    },
  };

  /** Every message has its delivery, whose state and log agree with what the receiver saw. */
  async function audit() {
    const { data } = await hooks.deliveries.listByEndpoint(model.app, "main", { withContent: false });
    const attempts = (await hooks.attempts.listByEndpoint(model.app, "main", { limit: 250 })).data;
    expect(model.faults).toEqual([]);
    expect(data).toHaveLength(model.messages.length);
    for (const message of model.messages) {
      const { status, reason } = data.find((each) => each.message.id === message.id)!;
      const logged = attempts.filter((each) => each.message.id === message.id);
      expect(status === "delivered").toBe(succeeded(message));
      expect(status === "cancelled").toBe(message.skipped);
      if (status === "failed") expect(reason).not.toBeNull();
      expect(logged.flatMap(({ statusCode }) => statusCode || []).sort()).toEqual(message.got.toSorted());
      expect(logged.filter((each) => each.statusCode && each.trigger === "scheduled").length).toBeLessThanOrEqual(
        SCHEDULE.length + 1,
      );
      seen.interrupted += logged.filter(({ error }) => error?.code === "interrupted").length;
      if (message.got.length > 1) seen.retried++;
    }
    return data.map(({ status }) => status);
  }

  await fc.assert(
    fc.asyncProperty(steps, async (plan: any[]) => {
      model = { app: randomUUID(), paused: false, messages: [], faults: [] };
      await hooks.apps.create({ uid: model.app, name: "Model" });
      await hooks.endpoints.create(model.app, { uid: "main", url: receiver.url, retrySchedule: SCHEDULE });
      for (const each of plan) await ACTIONS[each.does](each);
      await audit();

      // Once the endpoint is well, one recovery and the schedule's own time must bring in everything.
      for (const message of model.messages) message.answers = [];
      await ACTIONS.pause({ paused: false });
      await recover();
      for (const after of ["2m", "2m"]) await ACTIONS.work({ after });
      expect((await audit()).filter((status) => status !== "delivered" && status !== "cancelled")).toEqual([]);
      expect(await blocked()).toEqual([]);
    }),
    { numRuns: Number(process.env.MODEL_RUNS ?? 6), endOnFailure: true },
  );
  // Or the plans never reached the cases that matter.
  expect(Object.values(seen)).not.toContain(0);
});
