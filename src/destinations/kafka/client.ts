import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import type * as Kafkajs from "kafkajs";
import type { AttemptErrorCode } from "../../domain/attempts/attempt.js";
import { SECOND } from "../../domain/quantities.js";
import { secureContextOf } from "../broker-tls.js";
import { loadClient } from "../client-packages.js";
import { SendFailure } from "../http/failures.js";
import { bootstrapAddresses, type TopicConfig } from "./config.js";
import { CLIENT_ID, correctKafkajs } from "./corrections.js";
import { CONNECT_TIMEOUT_MS, KafkaSocket, notKafka, type SocketOptions } from "./sockets.js";

/** kafkajs splits a bootstrap address at its first colon, so those of an IPv6 address travel as this. */
const COLON = "%3A";

let corrected: Promise<void> | undefined;

export async function loadKafkajs(): Promise<Omit<typeof Kafkajs, "default">> {
  const { default: kafkajs } = await loadClient("kafkajs", () => import("kafkajs"));
  corrected ??= correctKafkajs();
  await corrected;
  return kafkajs;
}

interface ClientOptions extends Omit<SocketOptions, "secureContext"> {
  /** How often kafkajs may repeat a step. It may always try each bootstrap server once. */
  retries: number;
}

/** Makes a client whose every socket passes the address guard, and is destroyed when `signal` aborts. */
export async function createClient(config: TopicConfig, { retries, ...given }: ClientOptions): Promise<Kafkajs.Kafka> {
  const { Kafka, logLevel } = await loadKafkajs();
  const { username, password, saslMechanism: mechanism = "plain" } = config;
  const options = { ...given, secureContext: config.tls ? secureContextOf(config) : undefined };
  // Each socket listens, and Node would warn on the console at the eleventh.
  setMaxListeners(0, given.signal);
  const brokers = bootstrapAddresses(config).map(({ host, port }) => `${host.replaceAll(":", COLON)}:${port}`);
  // Each client starts at another server, so that one which hangs does not stop them all.
  brokers.push(...brokers.splice(0, Math.floor(Math.random() * brokers.length)));

  return new Kafka({
    clientId: CLIENT_ID,
    // An empty list is an error that kafkajs does not retry.
    brokers: () => (given.signal.aborted ? [] : brokers),
    ...(username && password && { sasl: { mechanism, username, password } as Kafkajs.SASLOptions }),
    socketFactory: ({ host, port, onConnect }) =>
      new KafkaSocket({ host: host.replaceAll(COLON, ":"), port }, options, onConnect) as unknown as Socket,
    // The sockets keep time themselves, because kafkajs would go on using one whose requests time out.
    connectionTimeout: CONNECT_TIMEOUT_MS + SECOND,
    enforceRequestTimeout: false,
    retry: { retries: Math.max(retries, brokers.length - 1), initialRetryTime: 100, maxRetryTime: SECOND },
    logLevel: logLevel.NOTHING,
    // KAFKAJS_LOG_LEVEL overrides the level.
    logCreator: () => () => {},
  });
}

/** Finds the error that kafkajs has wrapped, and puts it into words for the attempt log. */
export function plainError(error: unknown, topic: string): unknown {
  if (!(error instanceof Error) || error instanceof SendFailure) return error;
  if (error.cause) return plainError(error.cause, topic);
  const { name, message, type, code } = error as Error & { type?: string; code?: AttemptErrorCode };
  if (name === "KafkaJSConnectionError")
    return new SendFailure(code ?? "connection_failed", message.replace(/^Connection error: /, ""));
  if (type === "UNKNOWN_TOPIC_OR_PARTITION")
    return new SendFailure("destination_error", `The topic ${topic} does not exist. Create it first.`);
  // kafkajs drops the reason for this one.
  if (name === "KafkaJSGroupCoordinatorNotFound")
    return new SendFailure(
      "destination_error",
      "No broker would serve the consumer group. Check that the user may read it.",
    );
  if (type) return new SendFailure("destination_error", `Kafka answered ${type}: ${message}`);
  // Reading past the end of an answer throws this.
  return String(code) === "ERR_OUT_OF_RANGE" || String(code) === "ERR_BUFFER_OUT_OF_BOUNDS" ? notKafka() : error;
}
