import type { Static } from "typebox";
import { invalid } from "../../domain/errors.js";
import { secureContextOf, TLS_PROPERTIES } from "../broker-tls.js";
import type { Network, Server } from "../network.js";

// What the endpoint and the input of the kind `nats` are both configured with.

const MAX_SERVERS = 10;
const DEFAULT_PORT = 4222;

const secret = { type: "string", minLength: 1, maxLength: 16_384, writeOnly: true } as const;

export const SERVERS = {
  anyOf: [
    { type: "array", items: { type: "string", maxLength: 300 }, minItems: 1, maxItems: MAX_SERVERS },
    { type: "string", maxLength: 300 * MAX_SERVERS },
  ],
  title: "Servers",
  description: "The servers to try, in order. Write tls:// to require TLS, or else nats://.",
  examples: [["tls://nats.example.com:4222"]],
} as const;

export const LOGIN_PROPERTIES = {
  user: { type: "string", title: "User", description: "The name to sign in with.", minLength: 1, maxLength: 256 },
  password: { ...secret, title: "Password", description: "The user's password." },
  token: { ...secret, title: "Token", description: "A token, in place of a user and a password." },
  nkey: {
    ...secret,
    title: "NKey seed",
    description: "A user's seed, which starts with SU, in place of a user and a password.",
    pattern: "^SU[A-Z2-7]{56}$",
  },
  creds: {
    ...secret,
    title: "Credentials file",
    description: "The text of a .creds file, in place of a user and a password.",
    "x-multiline": true,
  },
  ...TLS_PROPERTIES,
  tlsFirst: {
    type: "boolean",
    title: "Start with TLS",
    description: "Turn this on if the server has handshake_first, or is behind a proxy that ends TLS.",
  },
} as const;

export type NatsConfig = Static<{
  type: "object";
  properties: { servers: typeof SERVERS } & typeof LOGIN_PROPERTIES;
  required: ["servers"];
}>;

export function serversOf({ servers, ca, identity, tlsFirst }: NatsConfig): Server[] {
  const texts = [servers].flat().flatMap((text) => text.split(",").map((each) => each.trim()));
  const list = texts.filter(Boolean).map((text): Server => {
    const whole = text.includes("://") ? text : `nats://${text}`;
    const url = URL.canParse(whole) ? new URL(whole) : undefined;
    // The text is not quoted, because it may hold a password.
    if (url?.username || url?.password)
      throw invalid(["config", "servers"], "must hold no login: give it as user and password, or as token");
    if (!url?.hostname || !/^(nats|tls):$/.test(url.protocol) || url.pathname.length > 1 || url.search || url.hash)
      throw invalid(["config", "servers"], "must be addresses such as tls://nats.example.com:4222 or nats://10.0.0.5");
    return {
      host: url.hostname.replace(/^\[|\]$/g, ""),
      port: Number(url.port || DEFAULT_PORT),
      encrypted: url.protocol === "tls:" || Boolean(ca || identity || tlsFirst),
    };
  });
  if (list.length > 0 && list.length <= MAX_SERVERS) return list;
  throw invalid(["config", "servers"], `must name from 1 to ${MAX_SERVERS} servers`);
}

export function checkConfig(config: NatsConfig, network: Network): void {
  for (const server of serversOf(config)) {
    const refusal = network.refusal(server);
    if (refusal) throw invalid(["config", "servers"], refusal);
  }
  const { user, password, token, nkey, creds } = config;
  if (password && !user) throw invalid(["config", "user"], "is required with a password", "missing");
  if ([user, token, nkey, creds].filter(Boolean).length > 1)
    throw invalid(["config"], "must have only one of user, token, nkey and creds");
  if (creds && !/BEGIN NATS USER JWT.*BEGIN USER NKEY SEED/s.test(creds))
    throw invalid(["config", "creds"], "must be the whole text of a .creds file, and not its path");
  secureContextOf(config);
}

/** Names the first server and something on it, such as `nats://host:4222/orders`. */
export function addressOf(config: NatsConfig, name: string): string {
  const { host, port } = serversOf(config)[0] as Server;
  return `nats://${host.includes(":") ? `[${host}]` : host}:${port}/${name}`;
}
