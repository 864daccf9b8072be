// An Express host with OpenTelemetry's stock instrumentations at their most talkative. It prints its spans when it stops.
import { createRequire } from "node:module";
import { registerInstrumentations } from "@opentelemetry/instrumentation";
import { ExpressInstrumentation } from "@opentelemetry/instrumentation-express";
import { HttpInstrumentation } from "@opentelemetry/instrumentation-http";
import { PgInstrumentation } from "@opentelemetry/instrumentation-pg";
import { UndiciInstrumentation } from "@opentelemetry/instrumentation-undici";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
registerInstrumentations({
  instrumentations: [
    new HttpInstrumentation(),
    new ExpressInstrumentation(),
    new UndiciInstrumentation(),
    new PgInstrumentation({ enhancedDatabaseReporting: true }),
  ],
});
// The instrumentations patch a package when it is required.
const [express, pg] = ["express", "pg"].map(createRequire(import.meta.url));
const { Hookwright } = await import("../../../dist/index.js");
const { drain } = await import("../../../dist/testing/index.js");

const [database, url] = process.argv.slice(2);
const pool = database.startsWith("postgres") ? new pg.Pool({ connectionString: database }) : undefined;
const hooks = await Hookwright.open({
  ...(pool ? { pool } : { database }),
  encryptionKey: process.env.KEY,
  allowNetwork: ["127.0.0.1"],
});
await hooks.apps.create({ uid: "acme", name: "Acme" });
await hooks.endpoints.create("acme", { url: `${url.replace("//", "//marker:marker@")}/services/marker?key=marker` });
const { ingestToken } = await hooks.sources.create({ uid: "in", type: "generic-webhook" });
hooks.handle("in", "*", () => fetch(`${url}/own`));
await hooks.start();

const app = express();
app.post("/in/:token", hooks.receiver("in").node);
app.post("/pay", express.json({ type: "*/*" }), async (request, response) => {
  const tx = await pool?.connect();
  await tx?.query("BEGIN");
  await hooks.publish("acme", { type: "paid", payload: request.body }, tx && { tx });
  await tx?.query("COMMIT");
  tx?.release();
  response.end();
});
app.post("/stop", async (_, response) => {
  await drain(hooks);
  await hooks.close();
  await pool?.end();
  response.setHeader("connection", "close").end();
  server.close();
  const spans = exporter.getFinishedSpans().map((span) => ({
    name: span.name,
    scope: span.instrumentationScope.name,
    id: span.spanContext().spanId,
    parent: span.parentSpanContext?.spanId,
    says: [span.attributes, span.events, span.status],
  }));
  console.log(JSON.stringify(spans));
});
const server = app.listen(0, "127.0.0.1", () =>
  console.log(`Token: ${ingestToken}\nURL: http://127.0.0.1:${server.address().port}`),
);
