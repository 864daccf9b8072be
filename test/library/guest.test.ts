import { expect, test } from "vitest";
import { launch, ROOT, serving } from "../support/cli.js";
import { KEY, tempDatabase } from "../support/database.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE } from "../support/shared.js";

async function runHost(name: string, ...args: string[]) {
  const program = `${ROOT}test/support/hosts/${name}.js`;
  const { code, stdout, stderr } = await launch(process.execPath, [program, await tempDatabase(), ...args], {
    env: { KEY },
  }).exited;
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

test("no delivery, handler or job runs in a caller's context, and a request has one traceparent, of its own trace", async () => {
  const { url, arrivals } = await startReceiver();
  expect(await runHost("traced", url)).toBe("nobody,nobody");
  expect(arrivals).toHaveLength(50);
  const publishers = arrivals.map(({ text }) => JSON.parse(text));
  for (const [index, { response }] of arrivals.entries()) {
    const { traceparent, tracestate, baggage } = response.req.headersDistinct;
    expect([traceparent?.length, tracestate, baggage]).toEqual([1, undefined, undefined]);
    const own = publishers[index].traceparent;
    if (own) expect(traceparent).toEqual([own]);
    else expect(publishers.filter(({ traceId }) => traceparent![0].includes(traceId))).toEqual([publishers[index]]);
  }
});

test("stock instrumentations join one trace, and record no secret, no payload and none of our background work", async () => {
  const receiver = await startReceiver();
  const args = [`${ROOT}test/support/hosts/instrumented.js`, await tempDatabase(), receiver.url];
  const { url, output, exited } = await serving(launch(process.execPath, args, { env: { KEY } }));
  const token = /^Token: (\S+)/m.exec(output.stdout)![1];
  for (const path of ["/pay", `/in/${token}?key=marker`, "/stop"])
    expect((await fetch(url + path, { method: "POST", body: '{"card": "marker"}' })).status).toBe(200);
  const { stdout } = await exited;
  const text = stdout.slice(stdout.indexOf("[{"));
  const spans: { name: string; scope: string; id: string; parent?: string }[] = JSON.parse(text);
  const pathTo = (span?: (typeof spans)[0]): string[] =>
    span ? [...pathTo(spans.find(({ id }) => id === span.parent)), span.name] : [];
  const endsOf = (scope: string) =>
    spans.filter((span) => span.scope.endsWith(scope)).map((span) => `${pathTo(span)[0]} > ${span.name}`);

  expect(endsOf("hookwright").sort()).toEqual([
    "POST /in/:token > process unknown",
    "POST /in/:token > receive in",
    "POST /pay > deliver paid",
    "POST /pay > publish paid",
  ]);
  expect(spans.flatMap(({ parent, name }) => (parent || name === "POST /stop" ? [] : name)).sort()).toEqual([
    "POST /in/:token",
    "POST /pay",
  ]);
  // The handler's own request and the host's own statements show that the instrumentations are at work.
  expect(endsOf("undici")).toEqual(["POST /in/:token > GET"]);
  const statements = endsOf("pg").flatMap((line) => /pg\.query:(\w+)/.exec(line)?.[1] ?? []);
  expect(statements).toEqual(ON_SQLITE ? [] : ["BEGIN", "COMMIT"]);
  expect([text.includes("marker"), text.includes(token)]).toEqual([false, false]);
  const delivery = receiver.arrivals.find(({ id }) => id)!.response.req.headersDistinct;
  expect(delivery.traceparent).toEqual([
    expect.stringContaining(spans.find(({ name }) => name === "deliver paid")!.id),
  ]);
});

test("near its memory limit, a host gets no forced collection and no change of V8's flags", async () => {
  expect(JSON.parse(await runHost("full"))).toEqual({ flags: [], forced: 0 });
});
