import { context, propagation, ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { NodeTracerProvider, type ReadableSpan } from "@opentelemetry/sdk-trace-node";
import Database from "better-sqlite3";
import pg from "pg";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { createApi } from "../../src/api/index.js";
import { RetryAfter } from "../../src/index.js";
import { SpanNames } from "../../src/runtime/tracing.js";
import { sampleRequest, sampleSecret } from "../../src/testing/index.js";
import { memoryBroker } from "../support/broker.js";
import { isPostgres } from "../support/database.js";
import { EVENT, openInstance, withEndpoint } from "../support/instance.js";
import { type Answer, startReceiver } from "../support/receiver.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";

const FOREIGN = { traceId: "4bf92f3577b34da6a3ce929d0e0e4736", spanId: "00f067aa0ba902b7" };
const traceparent = `00-${FOREIGN.traceId}-${FOREIGN.spanId}-01`;

const shared = shareServer();
let spans: ReadableSpan[] = [];
let throwsAt: "start" | "end" | undefined;

// The SDK is registered after the instance has been opened and started.
beforeAll(() => {
  const fault = (moment: typeof throwsAt) => {
    if (throwsAt === moment) throw new Error("The processor is broken.");
  };
  const processor = {
    onStart: () => fault("start"),
    onEnd: (span: ReadableSpan) => void (spans.push(span) && fault("end")),
    forceFlush: async () => {},
    shutdown: async () => {},
  };
  new NodeTracerProvider({ spanProcessors: [processor] }).register();
});
beforeEach(() => {
  [spans, throwsAt] = [[], undefined];
});
afterAll(() => {
  for (const api of [trace, context, propagation]) api.disable();
});

const idsOf = (span: Pick<Span, "spanContext">) => {
  const { traceId, spanId } = span.spanContext();
  return { traceId, spanId };
};
const headerOf = (span: ReadableSpan) => `00-${idsOf(span).traceId}-${idsOf(span).spanId}-01`;
const linksOf = (span: ReadableSpan) => span.links.map((link) => idsOf({ spanContext: () => link.context }));
const said = () =>
  JSON.stringify(spans.map(({ name, attributes, events, status }) => [name, attributes, events, status]));

async function ended(name: string, count = 1) {
  const named = () => spans.filter((span) => span.name === name);
  await expect.poll(named).toHaveLength(count);
  return named();
}

/** Does the work inside a span of the host's, which has baggage. */
function inRequest<Result>(work: (span: Span) => Result, from = ROOT_CONTEXT) {
  const withBaggage = propagation.setBaggage(from, propagation.createBaggage({ user: { value: "7" } }));
  return trace.getTracer("host").startActiveSpan("request", {}, withBaggage, async (span) => {
    await work(span);
    span.end();
    return idsOf(span);
  });
}

async function customer(endpoint: object | ((url: string) => object) = {}, answer?: Answer) {
  const [{ id: app }, receiver] = await Promise.all([shared.hooks.apps.create({ name: "A" }), startReceiver(answer)]);
  const fields = typeof endpoint === "function" ? endpoint(receiver.url) : endpoint;
  await shared.hooks.endpoints.create(app, { uid: "main", url: receiver.url, ...fields });
  return { app, receiver };
}

async function stripeSource() {
  const { id } = await shared.hooks.sources.create({ type: "stripe", config: { secret: sampleSecret("stripe") } });
  async function post(headers = {}) {
    const sample = await sampleRequest({ type: "stripe", eventType: "charge.failed", id: "evt_marker" });
    const request = new Request(sample.url, { ...sample, headers: { ...sample.headers, ...headers } });
    return (await shared.hooks.receiver(id).fetch(request)).status;
  }
  return { id, post };
}

test("one trace leads from the host's request to the endpoint, which gets no baggage", async () => {
  const { app, receiver } = await customer();
  let id = "";
  const request = await inRequest(async () => ({ id } = await shared.hooks.publish(app, EVENT)));
  const [[publish], [deliver]] = [await ended("publish invoice.paid"), await ended("deliver invoice.paid")];
  const messaging = {
    "messaging.system": "hookwright",
    "messaging.operation.type": "send",
    "messaging.destination.name": "invoice.paid",
    "messaging.message.id": id,
  };
  expect(publish).toMatchObject({
    kind: SpanKind.PRODUCER,
    instrumentationScope: { name: "hookwright" },
    parentSpanContext: request,
    attributes: { ...messaging, "hookwright.app": app },
  });
  expect(deliver).toMatchObject({
    kind: SpanKind.CLIENT,
    parentSpanContext: idsOf(publish),
    status: { code: SpanStatusCode.UNSET },
    attributes: {
      ...messaging,
      "http.request.method": "POST",
      "http.response.status_code": 204,
      "server.address": "127.0.0.1",
      "server.port": receiver.port,
    },
  });
  expect(linksOf(deliver)).toEqual([idsOf(publish)]);
  const { headers } = receiver.arrivals[0];
  expect([headers.traceparent, headers.baggage]).toEqual([headerOf(deliver), undefined]);
});

test("a retry two days later on another node, and a resend, each start a trace that links to the publish", async () => {
  const answer: Answer = (_, index) => (index === 0 ? 503 : 204);
  const first = await withEndpoint({ answer, endpoint: { retrySchedule: ["1d"] } });
  const id = await first.publish();
  await first.attempted(id, 1);
  await first.hooks.close();
  const { hooks, clock } = await openInstance({ database: first.database });
  clock.jump(2 * 24 * 3_600_000);
  await hooks.start();
  await expect.poll(async () => (await hooks.deliveries.listByMessage("acme", id)).data[0].status).toBe("delivered");
  await hooks.deliveries.resend("acme", id, "main");
  const [[publish], attempts] = [await ended("publish invoice.paid"), await ended("deliver invoice.paid", 3)];
  expect(attempts.map(linksOf)).toEqual(Array(3).fill([idsOf(publish)]));
  expect(attempts.map((span) => span.parentSpanContext?.spanId)).toEqual([idsOf(publish).spanId, undefined, undefined]);
  expect(attempts).toMatchObject([
    { status: { code: SpanStatusCode.ERROR }, attributes: { "error.type": "503" } },
    { status: { code: SpanStatusCode.UNSET }, attributes: { "http.request.resend_count": 1 } },
    { attributes: { "hookwright.replay": true } },
  ]);
});

test("messages that share a commit or the relay keep their own traces, in batches and transactions too", async () => {
  const [{ app }, { hooks, database }] = [await customer(), shared];
  async function inTransaction(type: string) {
    const event = { ...EVENT, type };
    if (!isPostgres(database)) {
      const tx = new Database(database);
      tx.transaction(() => hooks.publishSync(app, event, { tx })).immediate();
      return void tx.close();
    }
    const tx = new pg.Client(database);
    await tx.connect();
    await tx.query("BEGIN");
    await (type === "tx.one" ? hooks.publish(app, event, { tx }) : hooks.publishBatch(app, [event], { tx }));
    await tx.query("COMMIT").finally(() => tx.end());
  }
  const ways: Record<string, (type: string) => unknown> = {
    "tx.one": inTransaction,
    "tx.two": inTransaction,
    "plain.one": (type) => hooks.publish(app, { ...EVENT, type }),
    "plain.two": (type) => hooks.publish(app, { ...EVENT, type }),
    batch: (type) => hooks.publishBatch(app, Array(2).fill({ ...EVENT, type })),
  };
  const requests = await Promise.all(Object.entries(ways).map(([type, way]) => inRequest(() => way(type))));
  for (const [at, type] of Object.keys(ways).entries()) {
    const [publish] = await ended(`publish ${type}`);
    expect(publish.parentSpanContext).toMatchObject(requests[at]);
    for (const deliver of await ended(`deliver ${type}`, type === "batch" ? 2 : 1))
      expect(deliver.parentSpanContext).toMatchObject(idsOf(publish));
  }
});

test("a traceparent from the REST API, an option or a broker is the publish's parent, and is sent unchanged", async () => {
  const [{ app, receiver }, { hooks }, broker] = [await customer(), shared, memoryBroker()];
  await shared.call("POST", `/app/${app}/msg`, { eventType: "rest", payload: {} }, { traceparent });
  const request = await inRequest(() => hooks.publish(app, { ...EVENT, type: "option" }, { traceparent }));
  await hooks.inputs.create(broker.fields as never);
  broker.produce({ body: { app, type: "input", payload: {} }, headers: { traceparent } });
  for (const type of ["rest", "option", "input"]) {
    const [[publish], [deliver]] = [await ended(`publish ${type}`), await ended(`deliver ${type}`)];
    expect([publish.parentSpanContext, deliver.parentSpanContext]).toMatchObject([FOREIGN, idsOf(publish)]);
    expect(linksOf(publish)).toEqual(type === "option" ? [request] : []);
  }
  await hooks.inputs.delete("orders");
  expect(receiver.arrivals.map(({ headers }) => headers.traceparent)).toEqual(Array(3).fill(traceparent));
});

test("a handler runs inside its own span, in the trace of the request that brought the event", async () => {
  const [{ id, post }, forwarder] = [await stripeSource(), await startReceiver()];
  await shared.hooks.sources.endpoints.create(id, { url: forwarder.url });
  let baggage: unknown = "not run";
  shared.hooks.handle(id, "*", async () => {
    await null;
    baggage = propagation.getActiveBaggage();
    trace.getTracer("host").startSpan("save").end();
  });
  const request = await inRequest(() => post());
  const [[receive], [process]] = [await ended(`receive ${id}`), await ended("process charge.failed")];
  const [[save], [deliver]] = [await ended("save"), await ended("deliver charge.failed")];
  expect([receive, process, save, deliver]).toMatchObject([
    { parentSpanContext: request, attributes: { "http.response.status_code": 200, "hookwright.events.stored": 1 } },
    { parentSpanContext: idsOf(receive), kind: SpanKind.CONSUMER },
    { parentSpanContext: idsOf(process) },
    { parentSpanContext: idsOf(receive) },
  ]);
  expect([baggage, forwarder.arrivals[0].headers.traceparent]).toEqual([undefined, headerOf(deliver)]);
});

test.runIf(ON_SQLITE)(
  "a provider's traceparent is only linked to, even if the host's server has obeyed it",
  async () => {
    const { id, post } = await stripeSource();
    await post({ traceparent: traceparent.replace(/01$/, "00") });
    const request = await inRequest(() => post({ traceparent }), propagation.extract(ROOT_CONTEXT, { traceparent }));
    const received = await ended(`receive ${id}`, 2);
    expect(received.map((span) => [span.kind, span.parentSpanContext, linksOf(span)])).toEqual([
      [SpanKind.SERVER, undefined, [FOREIGN]],
      [SpanKind.SERVER, undefined, [request]],
    ]);
  },
);

test.runIf(ON_SQLITE)("a failure is told by its code, with no payload, secret, response or error's text", async () => {
  const { hooks } = shared;
  const secretly = (url: string) => ({ url: `${url.replace("//", "//marker:marker@")}/T1/marker?key=marker` });
  const { app } = await customer(secretly, ({ response }) => void response.writeHead(500).end("marker"));
  await hooks.publish(app, { type: "leaky", payload: { card: "marker" } });
  await expect(hooks.publish(app, { type: "a marker", payload: {} })).rejects.toThrow();
  const { id, post } = await stripeSource();
  hooks.handle(id, "*", ({ attempt, body }) => {
    throw attempt === 1 ? new RetryAfter("10ms") : new Error(String(body));
  });
  expect([await post({ "stripe-signature": "t=1,v1=marker" }), await post()]).toEqual([401, 200]);
  await hooks.receiver("marker").fetch(new Request("http://localhost/marker?marker", { method: "POST" }));
  const failures = [await ended("deliver leaky"), await ended("publish"), await ended("process charge.failed", 2)];
  expect(failures.flat().map(({ attributes, status }) => [attributes["error.type"], status.code])).toEqual([
    ["500", SpanStatusCode.ERROR],
    ["invalid_input", SpanStatusCode.ERROR],
    [undefined, SpanStatusCode.UNSET],
    ["handler_error", SpanStatusCode.ERROR],
  ]);
  expect((await ended(`receive ${id}`, 2))[0].attributes["hookwright.rejection"]).toEqual(expect.any(String));
  expect((await ended("receive"))[0].attributes["http.response.status_code"]).toBe(404);
  expect(said()).not.toContain("marker");
  await Promise.all([hooks.apps.delete(app), hooks.sources.delete(id)]);
});

test.runIf(ON_SQLITE)(
  "a mounted API continues the host's span, and takes an ingest URL's token out of it",
  async () => {
    const [{ app }, { hooks }] = [await customer(), shared];
    const api = await createApi(hooks, { basePath: "/hooks", expose: ["api", "ingest"] });
    onTestFinished(() => api.close());
    const { token } = await hooks.tokens.create({ name: "tracing", role: "admin" });
    const { id, ingestToken } = await hooks.sources.create({ type: "generic-webhook" });
    const post = (path: string, body: object) =>
      inRequest((span) => {
        span.updateName(`POST ${path.split("?")[0]}`).setAttribute("http.target", path);
        const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
        return api.fetch(
          new Request(`http://localhost${path}`, { method: "POST", headers, body: JSON.stringify(body) }),
        );
      });
    const ingestPath = `/hooks/ingest/api/v1/source/${id}/in/`;
    const requests = await Promise.all([
      post(`/hooks/api/v1/app/${app}/msg`, { eventType: "mounted", payload: {} }),
      post(`${ingestPath}${ingestToken}?key=1`, {}),
    ]);
    const own = [...(await ended("publish mounted")), ...(await ended(`receive ${id}`))];
    expect(own.map((span) => span.parentSpanContext)).toMatchObject(requests);
    expect((await ended(`POST ${ingestPath}REDACTED`))[0].attributes).toEqual({
      "http.target": `${ingestPath}REDACTED`,
    });
  },
);

test.runIf(ON_SQLITE)("each logged attempt has a span, also where one step makes two", async () => {
  const { app } = await customer({ signatureScheme: "github" }, (_, index) => (index === 0 ? 401 : 204));
  await shared.hooks.endpoints.rotateSecret(app, "main");
  const { id } = await shared.hooks.publish(app, { ...EVENT, type: "twice" });
  const attempts = async () => (await shared.hooks.attempts.listByMessage(app, id)).data.map(({ id }) => id).sort();
  await expect.poll(attempts).toHaveLength(2);
  const traced = (await ended("deliver twice", 2)).map(({ attributes }) => attributes["hookwright.attempt.id"]);
  expect(traced.sort()).toEqual(await attempts());
});

test.runIf(ON_SQLITE).each(["start", "end"] as const)(
  "a span processor that throws at a span's %s loses and repeats nothing",
  async (moment) => {
    const [{ app }, { id, post }, { hooks }] = [await customer(), await stripeSource(), shared];
    let runs = 0;
    hooks.handle(id, "*", () => void runs++);
    throwsAt = moment;
    const message = await hooks.publish(app, EVENT);
    expect(await post()).toBe(200);
    await expect.poll(async () => (await hooks.sources.messages.list(id)).data[0].state).toBe("delivered");
    await expect
      .poll(async () => (await hooks.deliveries.listByMessage(app, message.id)).data[0].status)
      .toBe("delivered");
    expect([runs, (await hooks.attempts.listByMessage(app, message.id)).data.length]).toEqual([1, 1]);
  },
);

test.runIf(ON_SQLITE)("a sender that invents types cannot make span names without end", () => {
  const names = new SpanNames();
  expect(["two words", "x".repeat(101)].map((type) => names.of("process", type))).toEqual(["process", "process"]);
  const made = new Set(Array.from({ length: 1000 }, (_, n) => names.of("process", `order.${n}`)));
  expect([made.size, names.of("process", "order.0")]).toEqual([257, "process order.0"]);
});
