import { KIB, SECOND } from "../../domain/quantities.js";
import { VERSION } from "../../domain/version.js";
import { SendFailure } from "../http/failures.js";
import type { Network } from "../network.js";

// Sets up a client of the AWS SDK, so that it uses our sockets and takes no setting from the host.

/** The answer to a send is small, and the server that gives it may be a customer's. */
const MAX_RESPONSE_BYTES = 256 * KIB;
/** The SDK gives no signal to the requests that it makes for itself, as when it exchanges a pod's token for credentials. */
const OWN_REQUEST_TIMEOUT_MS = 10 * SECOND;

interface SdkRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number | undefined;
  path: string;
  query?: Record<string, string | string[] | null> | undefined;
  headers: Record<string, string>;
  body?: string | Uint8Array | undefined;
}

interface RequestHandler {
  handle(
    request: SdkRequest,
    options?: { abortSignal?: AbortSignal },
  ): Promise<{ response: { statusCode: number; headers: Record<string, string>; body: Uint8Array } }>;
}

export interface SdkClient {
  middlewareStack: { remove(name: string): boolean };
}

function urlOf({ protocol, hostname, port, path, query = {} }: SdkRequest): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => `${encodeURIComponent(name)}=${encodeURIComponent(value ?? "")}`),
  );
  return `${protocol}//${hostname}${port ? `:${port}` : ""}${path}${pairs.length > 0 ? "?" : ""}${pairs.join("&")}`;
}

async function readBody({ body }: Response, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new SendFailure("invalid_response", `The answer was longer than ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function requestHandler(network: Network, maxResponseBytes: number): RequestHandler {
  return {
    async handle(request, { abortSignal: signal = AbortSignal.timeout(OWN_REQUEST_TIMEOUT_MS) } = {}) {
      const { method, headers, body } = request;
      const answer = await network.fetch(urlOf(request), { method, headers, signal, ...(body && { body }) });
      const response = {
        statusCode: answer.status,
        headers: Object.fromEntries(answer.headers),
        body: await readBody(answer, maxResponseBytes),
      };
      return { response };
    },
  };
}

/** Makes a client. Each setting is spelled out, because the SDK would otherwise read it from the host's environment or files. */
export function createClient<Client extends SdkClient>(
  Service: new (options: object) => Client,
  network: Network,
  { maxResponseBytes = MAX_RESPONSE_BYTES, ...options }: Record<string, unknown> & { maxResponseBytes?: number },
): Client {
  const client = new Service({
    requestHandler: requestHandler(network, maxResponseBytes),
    // The endpoint's own schedule makes the retries, and logs each one.
    maxAttempts: 1,
    retryMode: "standard",
    defaultsMode: "standard",
    authSchemePreference: [],
    sigv4aSigningRegionSet: async () => undefined,
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    disableClockSkewCorrection: false,
    userAgentAppId: async () => undefined,
    defaultUserAgentProvider: async () => [["Hookwright", VERSION]],
    ...options,
  });
  // This step would copy the trace of the host's Lambda invocation into a customer's request.
  client.middlewareStack.remove("recursionDetectionMiddleware");
  return client;
}
