import { isIP } from "node:net";
import type { Static } from "typebox";
import { invalid } from "../../domain/errors.js";
import { secureContextOf, TLS_PROPERTIES } from "../broker-tls.js";
import type { Network } from "../network.js";

// What the destination and the input both need in order to reach a topic.

const MAX_BROKERS = 16;
const DEFAULT_PORT = 9092;

export const TOPIC_CONFIG = {
  type: "object",
  properties: {
    brokers: {
      type: ["array", "string"],
      items: { type: "string", maxLength: 300 },
      maxItems: MAX_BROKERS,
      maxLength: 300 * MAX_BROKERS,
      title: "Brokers",
      description: "The bootstrap servers, each as host:port, in a list or with commas between them.",
      examples: ["kafka-1.example.com:9093,kafka-2.example.com:9093"],
    },
    topic: {
      type: "string",
      pattern: "^[A-Za-z0-9._-]{1,249}$",
      "x-expected": "must be 1 to 249 letters, digits, dots, underscores or hyphens",
      title: "Topic",
      description: "The topic must exist already.",
      examples: ["webhooks"],
    },
    tls: {
      type: "boolean",
      default: false,
      title: "Use TLS",
      description: "Encrypts the connections, and checks each broker's certificate. Hosted brokers need this.",
    },
    ...TLS_PROPERTIES,
    username: {
      type: "string",
      minLength: 1,
      maxLength: 1024,
      title: "User name",
      description: "The SASL user name, or an API key.",
    },
    password: {
      type: "string",
      minLength: 1,
      maxLength: 4096,
      writeOnly: true,
      title: "Password",
      description: "The SASL password, or the API key's secret.",
    },
    saslMechanism: {
      enum: ["plain", "scram-sha-256", "scram-sha-512"],
      type: "string",
      default: "plain",
      title: "SASL mechanism",
      description: "How the user name and password are sent. It is not used without them.",
    },
  },
  required: ["brokers", "topic"],
} as const;

export type TopicConfig = Static<typeof TOPIC_CONFIG>;

export interface Address {
  host: string;
  port: number;
}

export const addressText = ({ host, port }: Address): string => `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;

export function bootstrapAddresses({ brokers }: TopicConfig): Address[] {
  const texts = [brokers].flat().flatMap((each) =>
    String(each)
      .split(",")
      .map((text) => text.trim())
      .filter(Boolean),
  );
  if (texts.length === 0 || texts.length > MAX_BROKERS)
    throw invalid(["config", "brokers"], `must name 1 to ${MAX_BROKERS} brokers`);
  return texts.map((text) => {
    const [, name, ipv6, port = DEFAULT_PORT] = /^(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?$/i.exec(text) ?? [];
    const host = name ?? ipv6;
    // The text is not quoted, because it may be a URL with a password in it.
    if (!host || Number(port) < 1 || Number(port) > 65_535)
      throw invalid(["config", "brokers"], "must each be host:port, such as kafka.example.com:9093, with no scheme");
    return { host, port: Number(port) };
  });
}

export const describeTopic = (config: TopicConfig): string =>
  `kafka://${bootstrapAddresses(config).map(addressText)[0]}/${config.topic}`;

export function checkTopicConfig(config: TopicConfig, { network }: { network: Network }): void {
  const { tls = false, ca, identity, username, password } = config;
  for (const { host } of bootstrapAddresses(config)) {
    const refusal = network.refusal({ host, encrypted: tls });
    if (refusal) throw invalid(["config", "brokers"], refusal);
  }
  if (username && !password) throw invalid(["config", "password"], "is required with a user name");
  if (password && !username) throw invalid(["config", "username"], "is required with a password");
  if ((ca || identity) && !tls) throw invalid(["config", "tls"], "must be true when ca or identity is given");
  secureContextOf(config);
}
