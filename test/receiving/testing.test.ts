import { existsSync } from "node:fs";
import { drain, recordingReceiver, sampleRequest, sampleSecret, testInstance } from "hookwright/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { ON_SQLITE, share } from "../support/shared.js";

describe.runIf(ON_SQLITE)("hookwright/testing", () => {
  const shared = share(async (atEnd) => {
    const instance = await testInstance();
    atEnd(instance.close);
    return instance;
  });

  async function withEndpoint(answer?: Parameters<typeof recordingReceiver>[0], changes = {}) {
    const receiver = await recordingReceiver(answer);
    onTestFinished(receiver.close);
    const { id } = await shared.hooks.apps.create({ name: "Acme" });
    await shared.hooks.endpoints.create(id, { url: receiver.url, ...changes });
    return { requests: receiver.requests, publish: () => shared.hooks.publish(id, { type: "a", payload: { n: 1 } }) };
  }

  /** Collects what `count` gives after each step of the clock. */
  async function after(steps: string[], count: () => number) {
    const counts = [];
    for (const step of steps) {
      shared.clock.advance(step);
      await shared.drain();
      counts.push(count());
    }
    return counts;
  }

  test("nothing is sent until drain, and a retry waits for the clock", async () => {
    const { requests, publish } = await withEndpoint((_, index) => (index < 2 ? 500 : 200));
    await publish();
    expect(requests).toEqual([]);
    expect(await after(["0s", "3s", "4s", "30s", "1m", "1d"], () => requests.length)).toEqual([1, 1, 2, 2, 3, 3]);
    expect(requests[2].json()).toEqual({ n: 1 });
  });

  test("a throttle waits for the clock", async () => {
    const { requests, publish } = await withEndpoint(undefined, { throttleRate: 1 });
    for (let i = 0; i < 3; i++) await publish();
    expect(await after(["0s", "0s", "1s", "1s"], () => requests.length)).toEqual([1, 1, 2, 3]);
  });

  test("one drain runs a handler and sends what it publishes, and its retry waits for the clock", async () => {
    const { hooks, clock } = shared;
    const { requests, publish } = await withEndpoint();
    await hooks.sources.upsert({ uid: "stripe", type: "stripe", config: { secret: sampleSecret("stripe") } });
    const seen: string[] = [];
    hooks.handle("stripe", "invoice.*", async (event) => {
      if (seen.push(`${event.id} ${event.type}`) === 1) throw new Error("not yet");
      await publish();
    });
    const request = await sampleRequest({ type: "stripe", id: "evt_1", eventType: "invoice.voided", now: clock.now() });
    expect((await hooks.receiver("stripe").fetch(new Request(request.url, request))).status).toBe(200);
    expect(await after(["0s", "1s", "6s"], () => seen.length + requests.length)).toEqual([1, 1, 3]);
    expect(seen).toEqual(Array(2).fill("evt_1 invoice.voided"));
  });

  test("drain says when work outlasts it", async () => {
    const { publish } = await withEndpoint(() => new Promise(() => {}));
    await publish();
    await expect(drain(shared.hooks, { timeout: "100ms" })).rejects.toThrow("still work to do after 100ms");
  });

  test("closing leaves no file", async () => {
    expect(existsSync(shared.database)).toBe(true);
    await shared.close();
    expect(existsSync(shared.database)).toBe(false);
  });
});
