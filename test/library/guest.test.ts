import { expect, test } from "vitest";
import { launch, ROOT } from "../support/cli.js";
import { KEY, tempDatabase } from "../support/database.js";
import { startReceiver } from "../support/receiver.js";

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

test("near its memory limit, a host gets no forced collection and no change of V8's flags", async () => {
  expect(JSON.parse(await runHost("full"))).toEqual({ flags: [], forced: 0 });
});
