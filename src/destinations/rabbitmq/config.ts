import { unescape as percentDecoded } from "node:querystring";
import { invalid } from "../../domain/errors.js";
import { secureContextOf, type TlsConfig } from "../broker-tls.js";
import type { Network, Server } from "../network.js";

// What the endpoint and the input of the kind `rabbitmq` are both configured with.

/** AMQP's limit on a name, a routing key and most properties. */
export const MAX_NAME_BYTES = 255;

export const URI = {
  type: "string",
  title: "URI",
  description: "The server, the login and the virtual host. Write amqps:// to require TLS, or else amqp://.",
  examples: ["amqps://user:password@rabbitmq.example.com/vhost"],
  maxLength: 4096,
  writeOnly: true,
} as const;

export interface RabbitConfig extends TlsConfig {
  uri: string;
}

export interface ParsedUri extends Server {
  user: string;
  password: string;
  virtualHost: string;
}

export function parseUri(uri: string): ParsedUri {
  const url = URL.canParse(uri) ? new URL(uri) : undefined;
  if (!url?.hostname || !/^amqps?:$/.test(url.protocol) || url.hash)
    throw invalid(
      ["config", "uri"],
      "must be like amqps://user:password@host/vhost, with any /, ? or # in the password percent-encoded",
    );
  const encrypted = url.protocol === "amqps:";
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || (encrypted ? 5671 : 5672)),
    encrypted,
    user: percentDecoded(url.username),
    password: percentDecoded(url.password),
    virtualHost: percentDecoded(url.pathname.slice(1)) || "/",
  };
}

/** `names` are the other properties that AMQP limits, which it does in bytes. */
export function checkConfig(config: RabbitConfig, network: Network, names: Record<string, string | undefined>): void {
  const server = parseUri(config.uri);
  const refusal = network.refusal(server);
  if (refusal) throw invalid(["config", "uri"], refusal);
  if (!server.encrypted && (config.ca || config.identity))
    throw invalid(["config", "uri"], "must start with amqps:// when ca or identity is given");
  for (const [property, name = ""] of Object.entries(names))
    if (Buffer.byteLength(name) > MAX_NAME_BYTES)
      throw invalid(["config", property], `must have at most ${MAX_NAME_BYTES} bytes`);
  secureContextOf(config);
}

/** Names the server and something on it. The virtual host is left out, since some hosts name it after the user. */
export function addressOf({ uri }: RabbitConfig, name: string): string {
  const { protocol, host } = new URL(uri);
  return `${protocol}//${host}/${name}`;
}
