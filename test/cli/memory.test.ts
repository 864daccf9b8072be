import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { MIB } from "../../src/domain/quantities.js";
import { serve } from "../support/cli.js";
import { sqliteFile } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { share } from "../support/shared.js";

// This is the heap that Node gives itself in a container of 512 MiB. The budget follows from it.
const SMALL_CONTAINER = { NODE_OPTIONS: "--max-old-space-size=256 --max-semi-space-size=1" };

const server = share(async (atEnd) => {
  const started = await serve(sqliteFile(atEnd), [], SMALL_CONTAINER, atEnd);
  await started.call("POST", "/app", { name: "A", uid: "a" });
  const ingestUrl = async (source: object) =>
    (await started.call("POST", "/source", { name: "S", ...source })).json.ingestUrl as string;
  return {
    ...started,
    open: await ingestUrl({ type: "generic-webhook" }),
    mailgun: await ingestUrl({ type: "mailgun", config: { secret: "a signing key" } }),
    batch: `${started.url}/api/v1/app/a/msg/batch`,
  };
});

/** Resolves to the status, and any Retry-After. */
async function post(url: string, body: Buffer, headers: object = { "content-length": body.length }) {
  const sending = request(url, {
    method: "POST",
    headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", ...headers },
  });
  sending.write(body);
  const [response] = await once(sending.end(), "response");
  await once(response.resume(), "end");
  sending.on("error", () => {}).destroy();
  return [response.statusCode, response.headers["retry-after"]].join(" ").trim();
}

function filled(bytes: number, start: string, unit: string, end: string) {
  const count = Math.floor((bytes - Buffer.byteLength(start + end)) / unit.length);
  return Buffer.concat([Buffer.from(start), Buffer.alloc(count * unit.length, unit), Buffer.from(end)]);
}

const largest = () => filled(25 * MIB, '{"text":"€', "x", '"}');
const batchOf = (count: number) => {
  const message = { eventType: "a", payload: "x".repeat(MIB - 100) };
  return Buffer.from(JSON.stringify({ messages: Array(count).fill(message) }));
};

test("many large bodies at once are stored or told to come back, and small ones get through", async () => {
  const [event, batch] = [largest(), batchOf(16)];
  const flood = Array.from({ length: 24 }, (_, index) =>
    post(
      ...((index % 2 ? [server.open, event] : [server.batch, batch]) as [string, Buffer]),
      index % 4 < 2 ? {} : undefined,
    ),
  );
  for (let count = 0; count < 5; count++) expect(await post(server.open, Buffer.from("{}"))).toBe("200");
  const answers = new Set((await Promise.all(flood)).map((answer) => answer.replace("202", "200")));
  expect([...answers].sort()).toEqual(["200", "503 1"]);
});

test("a body that would take the whole heap is refused", async () => {
  expect(await post(server.open, filled(25 * MIB, "[", "{},", "0]"))).toBe("413");
  expect(await post(server.batch, batchOf(17))).toBe("413");
  const form = { "content-type": "application/x-www-form-urlencoded" };
  expect(await post(server.mailgun, filled(12 * MIB, "a=", "+", ""), form)).toBe("401");
  const spec = await server.call("POST", "/event-type/import/openapi", { specRaw: `a: [${"1,".repeat(MIB)}]` });
  expect(spec.json.detail[0].msg).toMatch(/too many values/);
});

test("a stranger who stalls makes way for a body of the largest size, and all of it fitted in the container", async () => {
  const { port, pathname } = new URL(server.mailgun);
  const stranger = connect(Number(port), "127.0.0.1");
  stranger.write(`POST ${pathname} HTTP/1.1\r\nHost: h\r\nContent-Length: ${25 * MIB}\r\n\r\n`);
  await new Promise((sent) => stranger.write(Buffer.alloc(24 * MIB), sent));
  const answered = once(stranger, "data");
  const event = largest();
  await expect.poll(() => post(server.open, event), { interval: 1000 }).toBe("200");
  expect(String(await answered)).toMatch(/^HTTP\/1.1 503/);
  stranger.destroy();

  if (process.platform !== "linux") return;
  const peakKib = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, "utf8"))?.[1];
  expect(Number(peakKib) / 1024).toBeLessThan(512);
});
