import { expect, test } from "vitest";
import { runCli, serve } from "../support/cli.js";
import { sqliteFile } from "../support/database.js";
import { type Answer, hang, startReceiver } from "../support/receiver.js";

const TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736";
const traceparent = `00-${TRACE_ID}-00f067aa0ba902b7-01`;

/** Runs the built server through one delivery and one received event, and stops it before its exporter's timer is due. */
async function served(env: Record<string, string>, answer: Answer = () => 200) {
  const [collector, receiver] = [await startReceiver(answer), await startReceiver()];
  const { call, child, exited, url } = await serve(sqliteFile(), [], {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_BSP_SCHEDULE_DELAY: "600000",
    // Node then names each module that it loads.
    NODE_DEBUG: "esm",
    ...env,
  });
  await call("POST", "/app", { uid: "acme", name: "Acme" });
  await call("POST", "/app/acme/endpoint", { url: `${receiver.url}/marker?marker` });
  await call("POST", "/app/acme/msg", { eventType: "invoice.paid", payload: { card: "marker" } }, { traceparent });
  const { ingestUrl } = (await call("POST", "/source", { uid: "in", name: "In", type: "generic-webhook" })).json;
  const { pathname } = new URL(ingestUrl, url);
  await fetch(`${url}${pathname}?marker`, { method: "POST", body: "{}", headers: { traceparent } });
  await receiver.received(1);
  child.kill("SIGTERM");
  const { code, stdout, stderr } = await exited;
  expect(code).toBe(0);
  const loadedSdk = stderr.includes("otlp.chunk.js");
  return { exports: collector.arrivals, loadedSdk, output: stdout + stderr, token: pathname.split("/").at(-1)! };
}

const spansIn = ({ text }: { text: string }): any[] => JSON.parse(text).resourceSpans[0].scopeSpans[0].spans;

test("serve exports JSON with its headers and resource, and flushes at shutdown", async () => {
  const { exports, token } = await served({
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_HEADERS: "x-api-key=k%20y",
    OTEL_SERVICE_NAME: "webhooks",
    OTEL_RESOURCE_ATTRIBUTES: "region=eu",
  });
  expect(exports).toMatchObject([{ path: "/v1/traces", headers: { "x-api-key": "k y" } }]);
  const [{ resource, scopeSpans }] = JSON.parse(exports[0].text).resourceSpans;
  const attributes = Object.fromEntries(resource.attributes.map(({ key, value }: any) => [key, value.stringValue]));
  expect([attributes, scopeSpans[0].scope]).toMatchObject([
    { "service.name": "webhooks", region: "eu" },
    { name: "hookwright" },
  ]);
  const spans = Object.fromEntries(spansIn(exports[0]).map((span) => [span.name, span]));
  expect(spans).toMatchObject({
    "publish invoice.paid": { traceId: TRACE_ID },
    "deliver invoice.paid": { traceId: TRACE_ID, parentSpanId: spans["publish invoice.paid"].spanId },
    "receive in": { traceId: expect.not.stringContaining(TRACE_ID), links: [{ traceId: TRACE_ID }] },
  });
  expect(exports[0].text).not.toMatch(new RegExp(`marker|${token}`));
});

test("serve exports protobuf by default, as the service hookwright, and obeys the sampler", async () => {
  const { exports, loadedSdk } = await served({ OTEL_TRACES_SAMPLER: "parentbased_always_off" });
  expect([loadedSdk, exports]).toMatchObject([true, [{ headers: { "content-type": "application/x-protobuf" } }]]);
  const [{ body, text }] = exports;
  expect(text).toMatch(/service\.name.{4}hookwright/s);
  expect([body.includes(Buffer.from(TRACE_ID, "hex")), text.includes("deliver invoice.paid")]).toEqual([true, true]);
  expect(text).not.toContain("receive in");
});

test("serve does not load the SDK unless it is to export", async () => {
  expect(await served({ OTEL_SDK_DISABLED: "true" })).toMatchObject({ exports: [], loadedSdk: false });
});

test("a collector that refuses spans is logged by its status, and one that hangs does not hold up a stop", async () => {
  const refused = await served({}, ({ response }) => void response.writeHead(401).end("marker"));
  expect(refused.output).toMatch(/"reason":"401".*spans could not be exported/);
  const hung = await served({ OTEL_EXPORTER_OTLP_TIMEOUT: "3600000", OTEL_BSP_EXPORT_TIMEOUT: "3600000" }, hang);
  expect(hung.output).toContain("the collector did not take the last spans in time");
}, 120_000);

test("serve refuses gRPC at once", async () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: (await startReceiver()).url, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" };
  const { code, stderr } = await runCli(["serve", "--database", sqliteFile(), "--port", "0"], { env });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/OTEL_EXPORTER_OTLP_PROTOCOL.*gRPC/)]);
});
