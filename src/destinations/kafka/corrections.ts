import { SendFailure } from "../http/failures.js";
import { correctFetched, type Fetched } from "./fetched-records.js";
import { notKafka } from "./sockets.js";

// kafkajs has had no release since 2.2.4, and no option reaches these faults. A host may use the same copy of it, so all
// but the refusal of malformed answers applies only to connections that have our client id.

export const CLIENT_ID = "hookwright";
/** The codes with which a broker refuses records for what they are. It has then stored none of that partition's. */
export const REFUSALS = { tooLarge: [10, 18], invalid: [87] };

/** kafkajs takes quadratic time over these lists, during which the process does nothing else. */
const MAX_CLUSTER_BROKERS = 500;
const MAX_PARTITIONS = 5000;
/** Kafka's own limit is 16,384. A much higher count would hold one of the process's four worker threads for minutes. */
const MAX_SCRAM_ITERATIONS = 65_536;

interface Decoder {
  buffer: Buffer;
  offset: number;
  readArray(reader: unknown): unknown[];
  readString(): string | null;
}

interface Exchange {
  request: { apiName: string; apiVersion: number };
  response: { decode(bytes: Buffer): unknown; parse(answer: never): unknown };
}

interface Connection {
  clientId: string;
  supportAuthenticationProtocol: boolean | null;
  requestQueue: { pending: unknown[]; scheduleCheckPendingRequests(): void };
  send(exchange: Exchange): Promise<unknown>;
}

function limit(list: unknown[], max: number, noun: string): void {
  if (list.length > max) throw new SendFailure("invalid_response", `The broker names more than ${max} ${noun}.`);
}

/** Each of these sees a decoded answer first, by the name of its request. It gives true if kafkajs is not to judge the answer. */
const INSPECTIONS: Record<string, (answer: never, bytes: Buffer, version: number) => boolean> = {
  // kafkajs would fail the whole request for one partition's refusal, and hide that the others have stored their records.
  Produce: ({ topics }: { topics: { partitions: { errorCode: number }[] }[] }) =>
    topics.every(({ partitions }) =>
      partitions.every(({ errorCode }) => [0, ...REFUSALS.tooLarge, ...REFUSALS.invalid].includes(errorCode)),
    ),

  Fetch(fetched: Fetched, bytes, version) {
    correctFetched(fetched, bytes, version);
    return false;
  },

  Metadata({ brokers, topicMetadata }: { brokers: unknown[]; topicMetadata: { partitionMetadata: unknown[] }[] }) {
    limit(brokers, MAX_CLUSTER_BROKERS, "brokers");
    for (const { partitionMetadata } of topicMetadata) limit(partitionMetadata, MAX_PARTITIONS, "partitions");
    return false;
  },

  ListOffsets({ responses }: { responses: { partitions: unknown[] }[] }) {
    if (responses.length > 1) throw notKafka();
    for (const { partitions } of responses) limit(partitions, MAX_PARTITIONS, "partitions");
    return false;
  },

  SaslAuthenticate({ authBytes }: { authBytes: Buffer }) {
    const counts = authBytes
      .toString("latin1", 4)
      .split(",")
      .filter((part) => part.startsWith("i="));
    if (counts.every((part) => Number(part.slice(2)) <= MAX_SCRAM_ITERATIONS)) return false;
    throw new SendFailure("invalid_response", `The broker asks for more than ${MAX_SCRAM_ITERATIONS} iterations.`);
  },
};

/** kafkajs would look at an empty queue every millisecond, for as long as its connection is open. */
function restWhenIdle(queue: Connection["requestQueue"]): void {
  if (Object.hasOwn(queue, "scheduleCheckPendingRequests")) return;
  const schedule = queue.scheduleCheckPendingRequests.bind(queue);
  queue.scheduleCheckPendingRequests = () => queue.pending.length > 0 && schedule();
}

function correctConnection(prototype: Connection): void {
  const { send } = prototype;
  prototype.send = function (exchange) {
    if (this.clientId !== CLIENT_ID) return send.call(this, exchange);
    restWhenIdle(this.requestQueue);
    const { request, response } = exchange;
    // The older kind of SASL exchange does not come through here, so it could not be inspected.
    if (request.apiName === "SaslHandshake" && !this.supportAuthenticationProtocol)
      return Promise.reject(new SendFailure("invalid_response", "SASL needs Kafka 1.0 or later."));
    const inspect = INSPECTIONS[request.apiName];
    let received: Buffer;
    const inspected: Exchange["response"] = {
      decode(bytes) {
        received = bytes;
        return response.decode(bytes);
      },
      parse: (answer) => (inspect?.(answer, received, request.apiVersion) ? answer : response.parse(answer)),
    };
    return send.call(this, { ...exchange, response: inspected });
  };
}

/** kafkajs trusts the lengths inside an answer, so a few bytes could make it fill the heap. */
function correctDecoder(prototype: Decoder): void {
  const { readArray, readString } = prototype;
  prototype.readArray = function (reader) {
    if (this.buffer.readInt32BE(this.offset) > this.buffer.length - this.offset) throw notKafka();
    return readArray.call(this, reader);
  };
  prototype.readString = function () {
    if (this.buffer.readInt16BE(this.offset) < -1) throw notKafka();
    return readString.call(this);
  };
}

/** Applies the corrections. It must be called once. */
export async function correctKafkajs(): Promise<void> {
  // @ts-expect-error kafkajs has no types for its inner files.
  correctConnection((await import("kafkajs/src/network/connection.js")).default.prototype);
  // @ts-expect-error kafkajs has no types for its inner files.
  correctDecoder((await import("kafkajs/src/protocol/decoder.js")).default.prototype);
}
