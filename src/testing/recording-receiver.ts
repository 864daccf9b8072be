import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

/** A request that a `recordingReceiver` has been sent. */
export interface RecordedRequest {
  /** The path, with any query. */
  path: string;
  /** The headers, with their names in lower case. */
  headers: Record<string, string>;
  /** The exact bytes that were sent. */
  body: Buffer;
  /** Parses the body, and throws if it is not JSON. */
  json(): unknown;
}

/** A server on a free loopback port, to use as an endpoint. */
export interface RecordingReceiver {
  /** The URL to give an endpoint. */
  url: string;
  /** The requests so far, in the order of their arrival. */
  requests: RecordedRequest[];
  /** Stops the server, and drops its connections. */
  close(): Promise<void>;
}

/**
 * Starts a loopback server that records what it is sent. `answer` gives each request's status, 204 by default. If it
 * throws, the status is 500.
 *
 * @example
 * const receiver = await recordingReceiver((request, index) => (index === 0 ? 500 : 204));
 * await hooks.endpoints.create("acme", { url: receiver.url });
 */
export async function recordingReceiver(
  answer: (request: RecordedRequest, index: number) => number | Promise<number> = () => 204,
): Promise<RecordingReceiver> {
  const requests: RecordedRequest[] = [];
  const server = createServer(async (request, response) => {
    try {
      const body = await buffer(request);
      const headers = request.headers as Record<string, string>;
      const recorded = { path: request.url ?? "", headers, body, json: (): unknown => JSON.parse(body.toString()) };
      response.writeHead(await answer(recorded, requests.push(recorded) - 1)).end();
    } catch (error) {
      response.writeHead(500).end(String(error));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
