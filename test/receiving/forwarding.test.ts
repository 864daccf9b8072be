import { Webhook } from "svix";
import { expect, test } from "vitest";
import { OPERATOR_POLICY, refuseUrl } from "../../src/destinations/address-guard.js";
import { HOUR } from "../../src/domain/quantities.js";
import type { EndpointChanges, SourceType } from "../../src/index.js";
import { sign, verify } from "../../src/signatures/index.js";
import { sampleSecret } from "../../src/testing/index.js";
import { type Answer, startReceiver } from "../support/receiver.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";
import { addSource } from "../support/sources.js";

// Every name is the test's own receiver, and customers may use no private network.
const server = shareServer({
  allowNetwork: [],
  allowHttp: true,
  resolver: async () => ["127.0.0.1"],
  retrySchedule: Array(6).fill("1ms"),
  disableAfter: "1s",
});
const EVER = { since: new Date(0) };

async function forwarding(type: SourceType, answer?: Answer, changes: EndpointChanges = {}) {
  const { sources } = server.hooks;
  const [source, receiver] = await Promise.all([addSource(server.hooks, type), startReceiver(answer)]);
  const { secret } = await sources.endpoints.create(source.id, { uid: "main", url: receiver.url, ...changes });
  const reaches = (stats: object) =>
    expect.poll(() => sources.deliveries.stats(source.id, "main", EVER)).toMatchObject(stats);
  return { ...source, receiver, secret, reaches, sources };
}

test("a forwarder gets the provider's bytes and headers, signed by us, with what we know of the event", async () => {
  const { send, receiver, secret, messages } = await forwarding("shopify");
  const payload = '{"id":9007199254740993, "a":1.10,"updated_at":"2026-01-01T00:00:00Z"}';
  const spoofed = { "hookwright-stale": "true", "webhook-id": "theirs", "svix-id": "theirs", authorization: "Basic x" };
  await send({ id: "w 1", payload }, { "content-type": "application/json; charset=utf-8", ...spoofed });
  const [{ text, headers }] = await receiver.received(1);
  expect(text).toBe(payload);
  new Webhook(secret).verify(text, headers);
  expect(headers).toMatchObject({
    "content-type": "application/json; charset=utf-8",
    "user-agent": expect.stringMatching(/^Hookwright\/\S+$/),
    "webhook-id": (await messages())[0].id,
    "x-shopify-topic": "orders/paid",
    "x-shopify-shop-domain": "acme.myshopify.com",
    "hookwright-event-id": "w%201",
    "hookwright-event-type": "orders/paid",
    "hookwright-provenance": "verified",
    "hookwright-resource": "orders:9007199254740993",
    "hookwright-version": String(Date.UTC(2026, 0)),
    "hookwright-stale": "false",
    "hookwright-tied": "false",
  });
  for (const name of ["x-shopify-hmac-sha256", "svix-id", "authorization"]) expect(headers).not.toHaveProperty(name);
});

test("bytes that are not UTF-8, and no bytes at all, are forwarded, resent and shown as they came", async () => {
  const { id, post, receiver, secret, sources } = await forwarding("generic-webhook");
  for (const body of [Buffer.of(0xff, 0, 0xe9), Buffer.of()]) {
    const before = receiver.arrivals.length;
    await post({ body, headers: { "content-type": "text/csv; charset=latin1" } });
    await sources.deliveries.resend(id, (await receiver.received(before + 1))[before].id, "main");
    for (const arrival of (await receiver.received(before + 2)).slice(before)) {
      expect([arrival.body, arrival.headers["content-type"], arrival.headers["hookwright-provenance"]]).toEqual([
        body,
        "text/csv; charset=latin1",
        "unverified",
      ]);
      await verify({ scheme: "standard", secret, ...arrival });
    }
  }
  expect((await server.call("GET", `/source/${id}/msg`)).json.data).toMatchObject([
    { payload: "" },
    { payloadBase64: "/wDp" },
  ]);
});

test.runIf(ON_SQLITE)("a forwarder that signs as GitHub does keeps GitHub's name for the event", async () => {
  const { post, receiver, secret } = await forwarding("github", undefined, { signatureScheme: "github" });
  const body = '{"action":"opened"}';
  await post({
    body,
    headers: await sign({ scheme: "github", secret: sampleSecret("github"), id: "d-1", eventType: "issues", body }),
  });
  const [arrival] = await receiver.received(1);
  await verify({ scheme: "github", secret, ...arrival });
  expect(arrival.headers).toMatchObject({ "x-github-event": "issues", "hookwright-event-type": "issues.opened" });
});

test("a subscription takes the provider's own names, and replayMissing brings what a wider one would have", async () => {
  const { id, send, receiver, reaches, sources, messages } = await forwarding("shopify", undefined, {
    eventTypes: ["orders/*"],
  });
  for (const eventType of ["carts/create", "orders/paid"]) await send({ eventType });
  await reaches({ delivered: 1 });
  expect((await messages()).map(({ state }) => state)).toEqual(["unhandled", "delivered"]);
  await sources.endpoints.update(id, "main", { eventTypes: null });
  await server.call("POST", `/source/${id}/endpoint/main/replay-missing`, EVER);
  await reaches({ delivered: 2 });
  expect(receiver.arrivals.map(({ headers }) => headers["x-shopify-topic"])).toEqual(["orders/paid", "carts/create"]);
});

test.each([400, 404, 410, 422])("a %i is retried on the whole schedule, and can then be recovered", async (status) => {
  const { id, send, receiver, reaches, messages } = await forwarding("github", () => status);
  await send();
  await reaches({ failed: 1 });
  expect([receiver.arrivals.length, (await messages())[0].state]).toEqual([7, "failed"]);
  receiver.answer = () => 200;
  expect((await server.call("POST", `/source/${id}/endpoint/main/recover`, EVER)).status).toBe(202);
  await reaches({ failed: 0, delivered: 1 });
});

test("a throttle paces a forwarder", async () => {
  const { send, receiver } = await forwarding("sendgrid", undefined, { throttleRate: 20 });
  const sentAt = Date.now();
  await send({ payload: [..."abcdefghij"].map((sg_event_id) => ({ sg_event_id })) });
  // Three may start at once, and the other seven 50 ms apart.
  expect((await receiver.received(10))[9].at - sentAt).toBeGreaterThanOrEqual(300);
});

test.runIf(ON_SQLITE)(
  "a customer's endpoint cannot reach a forwarder's address, even while a socket to it is open",
  async () => {
    const { hooks } = server;
    const { id, send, receiver, reaches } = await forwarding("github");
    const url = `http://team.example:${receiver.port}`;
    await hooks.sources.endpoints.update(id, "main", { url });
    await send();
    await reaches({ delivered: 1 });
    expect(receiver.sockets.size).toBe(1);

    const app = (await hooks.apps.create({ name: "Acme" })).id;
    await expect(hooks.endpoints.create(app, { url: receiver.url })).rejects.toMatchObject({
      issues: [{ type: "address_refused" }],
    });
    await hooks.endpoints.create(app, { url, retrySchedule: [] });
    const message = await hooks.publish(app, { type: "a", payload: {} });
    await expect
      .poll(async () => (await hooks.attempts.listByMessage(app, message.id)).data)
      .toMatchObject([{ error: { code: "blocked_address" } }]);
    expect([receiver.arrivals.length, receiver.connections]).toEqual([1, 1]);
  },
);

test.runIf(ON_SQLITE)("the operator's policy takes private URLs, and never link-local ones", () => {
  const refusal = (host: string) => refuseUrl(new URL(`http://${host}/`), OPERATOR_POLICY);
  for (const host of ["10.1.2.3", "localhost", "[fd12::1]", "billing"]) expect(refusal(host)).toBeUndefined();
  for (const host of ["169.254.1.1", "[fe80::1]", "[::ffff:169.254.1.1]"])
    expect(refusal(host)).toContain("never allowed");
});

// This test comes last, because it moves the clock that signatures are judged by.
test("a forwarder that has only failed for longer than disableAfter stays enabled", async () => {
  const { id, send, reaches, sources } = await forwarding("github", () => 500, { retrySchedule: [] });
  await send();
  await reaches({ failed: 1 });
  server.clock.jump(HOUR);
  await send();
  await reaches({ failed: 2 });
  expect(await sources.endpoints.get(id, "main")).toMatchObject({ disabled: false, failingSince: expect.any(Date) });
});
