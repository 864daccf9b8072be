import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { MIB } from "../../src/domain/quantities.js";
import { TOKEN } from "../support/http.js";
import { emptied, shareServer } from "../support/shared.js";

const api = emptied(shareServer());

async function setUp() {
  await api.call("POST", "/app", { uid: "acme", name: "Acme" });
  return { ...api, stored: async () => (await api.hooks.messages.list("acme", { withContent: false })).data.length };
}

const summary = ({ status, json }: any) =>
  `${status} ${json.code ?? json.detail.map(({ loc, msg }: any) => `${loc.join(".")} ${msg}`).join("; ")}`;
const withPayload = (text: string) => `{"eventType":"a","payload":${text}}`;
const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);

test("a bad message gets a 4xx that names the cause, and nothing is stored", async () => {
  const { call, stored } = await setUp();
  const cases: [unknown, string | RegExp][] = [
    ['{"eventType":"a",', "400 invalid_json"],
    [`${withPayload("{}")}{}`, "400 invalid_json"],
    [Buffer.from(withPayload('"caf\xe9"'), "latin1"), "400 invalid_utf8"],
    [Buffer.from(withPayload('"\xed\xa0\x80"'), "latin1"), "400 invalid_utf8"],
    ["", "422 body.eventType is required"],
    ["[]", "422 body must be of type object"],
    [{ eventType: 7, payload: {} }, "422 body.eventType must be of type string"],
    [{ eventType: "a b", payload: {} }, /^422 body.eventType must be 1 to 256 letters/],
    [{ eventType: "a" }, /^422 body.payload is required/],
    [{ eventType: "a", payload: {}, chanels: [] }, "422 body.chanels is not a known field"],
    [{ eventType: "a", payload: {}, channels: "eu" }, "422 body.channels must be of type array or null"],
    [{ eventType: "a", payload: {}, channels: [..."abcdefghijk"] }, /^422 body.channels .*10 items/],
    [
      { eventType: "a", payload: {}, payloadRetentionHours: "1" },
      /^422 body.payloadRetentionHours must be of type integer/,
    ],
    [{ eventType: "a", payload: {}, deliverAt: "2026-02-30T00:00:00Z" }, /^422 body.deliverAt/],
    [
      { eventType: "a", payload: {}, transformationsParams: { headers: 1 } },
      "422 body.transformationsParams.headers must be of type object or null",
    ],
    [
      { eventType: "a", payload: { a: 1 }, transformationsParams: { rawPayload: "x" } },
      /^422 body.payload must be \{\}/,
    ],
    ['{"eventType":"a","payload":{},"__proto__":{"x":1}}', "422 body.__proto__ is not a known field"],
    [withPayload(nested(257)), "422 body.payload nests more than 256 deep"],
    [withPayload(nested(500_000)), "422 body nests more than 256 deep"],
    [withPayload(`"${"x".repeat(MIB - 1)}"`), "413 payload_too_large"],
    [withPayload(`"${"x".repeat(20 * MIB)}"`), "413 payload_too_large"],
  ];
  for (const [body, expected] of cases) expect(summary(await call("POST", "/app/acme/msg", body))).toMatch(expected);
  expect(summary(await call("POST", "/app/acme/msg", "a=1", { "content-type": "text/plain" }))).toBe(
    "415 unsupported_media_type",
  );
  expect(
    summary(
      await call("POST", "/app/acme/msg/batch", { messages: [{ eventType: "a", payload: {} }, { eventType: "a" }] }),
    ),
  ).toMatch(/^422 body.messages.1.payload/);
  expect(summary(await call("POST", "/app/nobody/msg", withPayload("{}")))).toBe("404 not_found");
  expect(await stored()).toBe(0);
});

test("what is exactly at a limit, or only looks odd, is accepted", async () => {
  const { call } = await setUp();
  const escaped = JSON.stringify({
    eventType: "a",
    transformationsParams: { rawPayload: "é".repeat(MIB / 2) },
  }).replaceAll("é", "\\u00e9");
  const bodies = [
    withPayload(`"${"x".repeat(MIB - 2)}"`),
    withPayload(nested(256)),
    `\ufeff${withPayload("{}")}\r\n`,
    withPayload('{"__proto__":"\\ud800\\u0000"}'),
    escaped,
  ];
  for (const body of bodies)
    expect(
      (await call("POST", "/app/acme/msg", body, { "content-type": "application/json; charset=UTF-8" })).status,
    ).toBe(202);
  expect((await call("POST", "/app/acme/msg/batch", `{"messages":[${withPayload(nested(256))}]}`)).status).toBe(202);
});

test.each([
  [TOKEN, 413],
  ["wrong", 401],
])("a chunked body that goes on and on is answered before it ends (token %s)", async (token, status) => {
  const { url, stored } = await setUp();
  const upload = request(`${url}/api/v1/app/acme/msg`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
  });
  upload.on("error", () => {});
  upload.write(`{"eventType":"a","payload":"${"x".repeat(4 * MIB)}`);
  const [response] = await once(upload, "response");
  expect(response.statusCode).toBe(status);
  upload.destroy();
  expect(await stored()).toBe(0);
});

test("a caller that hangs up in the middle of a body leaves no memory held", async () => {
  const { url, hooks } = await setUp();
  const upload = request(`${url}/api/v1/app/acme/msg`, {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
  });
  upload.on("error", () => {}).write('{"eventType":');
  await expect.poll(() => hooks.bodies.bytesInFlight).toBeGreaterThan(0);
  upload.destroy();
  await expect.poll(() => hooks.bodies.bytesInFlight).toBe(0);
});

test("bad resources, queries and paths are refused in JSON too", async () => {
  const { call } = await setUp();
  const url = "https://hooks.example";
  const cases: [string, string, unknown, string | RegExp][] = [
    ["POST", "/app", { name: "a\0b" }, /^422 body.name must be well-formed/],
    ["POST", "/app", { name: "a", metadata: { n: 1 } }, "422 body.metadata.n must be of type string"],
    ["POST", "/app", { name: "a", throttleRate: 0 }, /^422 body.throttleRate/],
    ["POST", "/app/acme/endpoint", { url: "hooks.example" }, /^422 body.url is not a URL/],
    ["POST", "/app/acme/endpoint", { url: `${url}/\r\nX: 1` }, /^422 body.url is not a URL/],
    ["POST", "/app/acme/endpoint", { url: "https://[::1]/" }, /^422 body.url .*not a public address/],
    ["POST", "/app/acme/endpoint", { url, eventTypes: ["*.paid"] }, /^422 body.eventTypes.0 must be an event type/],
    ["POST", "/app/acme/endpoint", { url, eventTypes: ["a"], filterTypes: ["b"] }, /^422 body.filterTypes/],
    ["POST", "/app/acme/endpoint", { url, retrySchedule: ["5"] }, /^422 body.retrySchedule "5" is not a duration/],
    ["POST", "/app/acme/endpoint", { url, requestTimeout: "1h" }, /^422 body.requestTimeout 1h is not between/],
    ["POST", "/app/acme/endpoint", { url, guarantee: "exactly-once" }, /^422 body.guarantee must be one of/],
    ["POST", "/app/acme/endpoint", { url, signatureScheme: "custom" }, /^422 body.customScheme/],
    ["GET", "/app?limit=ten", undefined, "422 query.limit must be of type integer"],
    ["GET", "/app?limt=1", undefined, "422 query.limt is not a known field"],
    ["GET", "/app/acme?x=1", undefined, "422 query.x is not a known field"],
    ["GET", "/app/acme/msg?before=yesterday", undefined, /^422 query.before must be a date/],
    ["GET", "/app/%00", undefined, "404 not_found"],
    ["GET", "/app/%ff", undefined, "400 bad_request"],
    ["GET", "/nothing", undefined, "404 not_found"],
  ];
  for (const [method, path, body, expected] of cases) expect(summary(await call(method, path, body))).toMatch(expected);
  expect((await call("GET", "/app/acme/endpoint")).json.data).toEqual([]);
});
