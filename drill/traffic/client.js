import { Agent, request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** This timeout is shorter than the server's own waits, so that a repeat often meets its first try still under way. */
const TIMEOUT_MS = 2500;
/** The server allows a request two minutes, and checks that every 30 seconds. */
export const STALL_LIMIT_MS = 180_000;

export function createClient({ heard, atEnd }) {
  const agent = new Agent({ keepAlive: true, timeout: 4000 });
  atEnd(() => agent.destroy());

  function open(node, { path, headers, body }, length, options) {
    const all = { ...headers, "content-type": "application/json", "content-length": length };
    const request = httpRequest(node.url + path, { method: body ? "POST" : "GET", headers: all, ...options });
    const reply = new Promise((resolve) => {
      request.on("error", () => resolve(undefined));
      request.on("response", (response) =>
        text(response).then(
          (answer) => resolve({ status: response.statusCode, text: answer }),
          () => resolve(undefined),
        ),
      );
    });
    return { request, reply };
  }

  return {
    /** Resolves to `{ status, text }`, or to undefined if no whole answer came. */
    async send(node, call, { slowly = false, timeoutMs = TIMEOUT_MS } = {}) {
      if (!node.url) return undefined;
      const bytes = Buffer.from(call.body ?? "");
      const { request, reply } = open(node, call, bytes.length, { agent });
      const step = slowly ? Math.ceil(bytes.length / 12) : bytes.length;
      let sent = 0;
      for (; sent + step < bytes.length && !request.destroyed; sent += step) {
        request.write(bytes.subarray(sent, sent + step));
        await sleep(80);
      }
      request.end(bytes.subarray(sent));
      const timer = setTimeout(() => {
        node.avoidedUntil = performance.now() + TIMEOUT_MS;
        request.destroy();
      }, timeoutMs);
      const answer = await reply;
      clearTimeout(timer);
      if (answer?.status >= 500) heard.emit("text", answer.text);
      else if (answer) node.emit("answered");
      return answer;
    },

    /**
     * Promises a byte more than the body, and sends `share` of the body, so that even one which is whole and rightly
     * signed is unfinished. Resolves once that is written, to the socket and the reply that should never be a 2xx.
     */
    async sendPart(node, call, share) {
      const bytes = Buffer.from(call.body);
      const { request, reply } = open(node, call, bytes.length + 1, { agent: false });
      const part = bytes.subarray(0, Math.ceil(bytes.length * share));
      const written = await Promise.race([
        reply,
        new Promise((resolve) => request.write(part, (error) => resolve(!error))),
      ]);
      return { socket: written === true ? request.socket : undefined, reply };
    },
  };
}
