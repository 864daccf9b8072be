import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster, EachBatchPayload, KafkaMessage, PartitionAssigner } from "kafkajs";
import { createClient, loadKafkajs, plainError } from "../../../destinations/kafka/client.js";
import { addDecompressors } from "../../../destinations/kafka/compression.js";
import type { TopicConfig } from "../../../destinations/kafka/config.js";
import { SECOND } from "../../../domain/quantities.js";
import { within } from "../../../runtime/deadline.js";
import type { InputRecord, InputTools } from "../input-kind.js";
import { groupOffsets } from "./kafka-offsets.js";

/** The partitions of a process that was killed wait this long for another. */
const SESSION_TIMEOUT_MS = 10 * SECOND;
const HEARTBEAT_MS = SECOND;
const REPORT_MS = 3 * SECOND;
const MAX_LEAVING_MS = 2 * SECOND;
/** Nothing more is fetched from a broker until this much has been stored. */
const MAX_FETCH_BYTES = 4 * 2 ** 20;
/** A broker sends its first batch whole, however large. This is more than it takes in one request by default. */
const MAX_ANSWER_BYTES = 2 ** 27;
const MAX_ACCEPTED_RECORDS = 500;
const PARTITIONS_AT_ONCE = 8;
/** Joining a group takes several tries while the group's coordinator starts, or while others join too. */
const RETRIES = 6;

function recordOf(where: string, { offset, timestamp, key, headers = {} }: KafkaMessage, body: Buffer): InputRecord {
  const position = `${where}@${offset}`;
  const texts = Object.entries(headers).map(([name, values]) => [
    name.toLowerCase(),
    String([values].flat().at(-1) ?? ""),
  ]);
  return {
    // A topic that is deleted and made again uses its offsets again, and a producer may give every record one timestamp.
    id: `${position}:${timestamp}:${hash("sha256", body, "base64url").slice(0, 16)}`,
    position,
    body,
    headers: Object.fromEntries(texts),
    key: key?.toString(isUtf8(key) ? "utf8" : "base64url") ?? null,
  };
}

/** Reads a topic as one member of a consumer group, until `tools.signal` aborts or something fails. */
export async function readTopic(
  config: TopicConfig,
  { groupId, skipsExisting }: { groupId: string; skipsExisting: boolean },
  tools: InputTools,
): Promise<void> {
  const { topic } = config;
  const kafkajs = await loadKafkajs();
  addDecompressors(kafkajs);
  // The sockets outlive the reading for a moment, in which the last offsets are committed and the group is left.
  const [reading, sockets] = [new AbortController(), new AbortController()];
  const limits = { maxAnswerBytes: MAX_ANSWER_BYTES, retries: RETRIES };
  const client = await createClient(config, { network: tools.network, signal: sockets.signal, ...limits });
  if (tools.signal.aborted) return;

  let cluster!: Cluster;
  const assigner: PartitionAssigner = (given) => {
    cluster = given.cluster;
    return kafkajs.PartitionAssigners.roundRobin(given);
  };
  const consumer = client.consumer({
    groupId,
    partitionAssigners: [assigner],
    allowAutoTopicCreation: false,
    readUncommitted: false,
    sessionTimeout: SESSION_TIMEOUT_MS,
    rebalanceTimeout: 30 * SECOND,
    heartbeatInterval: HEARTBEAT_MS,
    metadataMaxAge: 30 * SECOND,
    maxWaitTimeInMs: SECOND / 2,
    maxBytes: MAX_FETCH_BYTES,
    retry: { retries: RETRIES, restartOnFailure: async () => false },
  });
  const offsets = groupOffsets(cluster, groupId, topic);
  const stop = (): void => reading.abort();
  const fail = (error: unknown): void => reading.abort(error);
  const storing = new Set<Promise<unknown>>();

  /** Says whether the records were stored. The member stays in its group however long that takes. */
  async function store(records: InputRecord[], heartbeat: () => Promise<void>): Promise<boolean> {
    const stored = tools.accept(records).then(() => true, fail);
    const heartbeats = setInterval(() => heartbeat().catch(() => {}), HEARTBEAT_MS);
    storing.add(stored);
    const result = await stored;
    storing.delete(stored);
    clearInterval(heartbeats);
    return result === true;
  }

  /** kafkajs commits the offsets that are resolved here, and no others. */
  async function eachBatch(payload: EachBatchPayload): Promise<void> {
    const { batch, heartbeat, resolveOffset, commitOffsetsIfNecessary } = payload;
    const where = `${topic}[${batch.partition}]`;
    for (let at = 0; at < batch.messages.length && !reading.signal.aborted; at += MAX_ACCEPTED_RECORDS) {
      const messages = batch.messages.slice(at, at + MAX_ACCEPTED_RECORDS);
      // A tombstone has no value, and so nothing to publish.
      const records = messages.flatMap((message) => (message.value ? [recordOf(where, message, message.value)] : []));
      if (records.length > 0 && !(await store(records, heartbeat))) return;
      resolveOffset((messages.at(-1) as KafkaMessage).offset);
      // These throw when the group is rebalancing, and the rest is then read by the partition's next owner.
      await commitOffsetsIfNecessary();
      await heartbeat();
    }
  }

  async function keepReporting(): Promise<void> {
    for (; ; await sleep(REPORT_MS, undefined, { signal: reading.signal })) {
      const lag = await offsets.lag().catch(() => null);
      if (!reading.signal.aborted) tools.report(lag);
    }
  }

  async function start(): Promise<void> {
    await consumer.connect();
    await consumer.subscribe({ topics: [topic], fromBeginning: true });
    await offsets.awaitCoordinator(reading.signal);
    if (skipsExisting) await offsets.skipExisting();
    if (reading.signal.aborted) return;
    // With this threshold every resolved offset is committed, also that of a transaction's marker.
    const commits = { eachBatchAutoResolve: false, autoCommitThreshold: 1 };
    await consumer.run({ eachBatch, partitionsConsumedConcurrently: PARTITIONS_AT_ONCE, ...commits });
  }

  consumer.on(consumer.events.CRASH, ({ payload }) => fail(payload.error));
  // An input counts as connected only once a fetch has worked.
  const stopListening = consumer.on(consumer.events.FETCH, () => {
    stopListening();
    keepReporting().catch(fail);
  });
  tools.signal.addEventListener("abort", stop);
  const started = start().catch(fail);
  await once(reading.signal, "abort");

  tools.signal.removeEventListener("abort", stop);
  const leaving = started.then(() => consumer.disconnect()).catch(() => {});
  await Promise.all(storing);
  await within(MAX_LEAVING_MS, leaving, () => {});
  sockets.abort();
  if (!tools.signal.aborted) throw plainError(reading.signal.reason, topic);
}
