import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** How an endpoint of the demo answers. */
export type Behaviour = "healthy" | "flaky" | "slow" | "dead" | "gone" | "strict";

/** The customer whose first event the strict endpoint refuses, which blocks that ordering key. */
export const REFUSED_CUSTOMER = "cus_1007";

export interface Receivers {
  /**
   * Registers an endpoint's behaviour, and returns its URL. `resolveExample` resolves any name under `.example` to this
   * server.
   */
  url(host: string, path: string, behaviour: Behaviour): string;
  /**
   * Slow answers wait for `live`, so that filling in the past is quick. Lasting failures wait for `outage`, because an
   * endpoint that had failed for a day would only be probed.
   */
  phase: "past" | "outage" | "live";
  close(): Promise<void>;
}

/** Resolves the demo's host names to loopback, so that the demo never asks a name server. */
export async function resolveExample(hostname: string): Promise<string[]> {
  return /(^localhost|\.example)$/.test(hostname) ? ["127.0.0.1"] : [];
}

const OK = [200, '{"received":true}'] as const;

function answer(
  behaviour: Behaviour,
  body: string,
  phase: Receivers["phase"],
): readonly [status: number, body: string] {
  if (behaviour === "flaky" && randomInt(4) === 0) return [500, '{"error":"could not get a database connection"}'];
  if (behaviour === "dead" && phase !== "past")
    return [502, "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>"];
  if (behaviour === "gone" && phase !== "past") return [410, '{"error":"this integration has been removed"}'];
  if (behaviour === "strict" && body.includes(REFUSED_CUSTOMER))
    return [422, JSON.stringify({ error: `no ledger account for ${REFUSED_CUSTOMER}` })];
  return OK;
}

/** Starts one loopback server that stands in for every customer's endpoint. */
export async function startReceivers(): Promise<Receivers> {
  const behaviours = new Map<string, Behaviour>();
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    const behaviour = behaviours.get(`${request.headers.host}${request.url}`) ?? "healthy";
    if (receivers.phase === "live")
      await sleep(behaviour === "slow" ? randomInt(900, 2600) : randomInt(15, 120), null, { ref: false });
    const [status, reply] = answer(behaviour, body, receivers.phase);
    response.writeHead(status, { "content-type": reply.startsWith("<") ? "text/html" : "application/json" }).end(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const receivers: Receivers = {
    phase: "past",
    url(host, path, behaviour) {
      const address = `${host}:${(server.address() as AddressInfo).port}${path}`;
      behaviours.set(address, behaviour);
      return `http://${address}`;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
    },
  };
  return receivers;
}
