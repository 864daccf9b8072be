import type { ICustomPartitioner, Message } from "kafkajs";
import { PermanentError } from "../../domain/errors.js";
import { inBatches } from "../batches.js";
import type { DestinationClient, DestinationTools } from "../destination-kind.js";
import { createClient, loadKafkajs, plainError } from "./client.js";
import type { TopicConfig } from "./config.js";
import { REFUSALS } from "./corrections.js";

const ALL_IN_SYNC_REPLICAS = -1;
const MAX_BATCH_ENTRIES = 500;
/** This fits Kafka's default limit of a megabyte. A topic with a lower one refuses the batch, which is then split. */
const MAX_BATCH_BYTES = 900_000;
const RECORD_OVERHEAD_BYTES = 32;
/** The largest answer is the topic's metadata, which takes under a hundred bytes for each partition. */
const MAX_ANSWER_BYTES = 2 ** 20;

interface Entry extends Message {
  value: Buffer;
  headers: Record<string, string>;
  /** The partition that was chosen for it. */
  sentTo?: number;
  result?: string | Error;
}

function bytesOf({ key, value, headers }: Entry): number {
  let bytes = RECORD_OVERHEAD_BYTES + (key?.length ?? 0) + value.length;
  for (const [name, text] of Object.entries(headers)) bytes += name.length + text.length;
  return bytes;
}

function refusalOf({ key, value }: Entry, errorCode: number, topic: string): PermanentError {
  if (REFUSALS.tooLarge.includes(errorCode)) {
    const size = `${value.length} bytes and its headers`;
    return new PermanentError(`The message is too large: ${size} are more than max.message.bytes of ${topic}.`);
  }
  const hint = key ? "" : " A compacted topic takes only messages that have an ordering key.";
  return new PermanentError(`Kafka refused the message as invalid.${hint}`);
}

export async function openProducer(config: TopicConfig, tools: DestinationTools): Promise<DestinationClient> {
  const { topic } = config;
  const { network, signal } = tools;
  const { Partitioners } = await loadKafkajs();
  const client = await createClient(config, { network, signal, maxAnswerBytes: MAX_ANSWER_BYTES, retries: 0 });
  const createPartitioner: ICustomPartitioner = () => {
    const choose = Partitioners.DefaultPartitioner();
    return (given) => ((given.message as Entry).sentTo = choose(given));
  };
  const producer = client.producer({ createPartitioner, allowAutoTopicCreation: false, retry: { retries: 0 } });
  const explained = (error: unknown): never => {
    throw plainError(error, topic);
  };

  /** Gives each entry its result. A partition takes its share whole or not at all, so a share that it refuses is split. */
  async function produce(entries: Entry[]): Promise<void> {
    try {
      const answers = await producer.send({ topic, acks: ALL_IN_SYNC_REPLICAS, messages: entries });
      const halves: Entry[][] = [];
      for (const partition of new Set(entries.map(({ sentTo }) => sentTo))) {
        const share = entries.filter(({ sentTo }) => sentTo === partition);
        const answer = answers.find((each) => each.partition === partition && each.topicName === topic);
        if (!answer) continue;
        const { errorCode, baseOffset = "0" } = answer;
        if (errorCode !== 0 && share.length > 1) halves.push(share.splice(0, share.length >> 1), share);
        else {
          share.forEach((entry, index) => {
            const offset = BigInt(baseOffset) + BigInt(index);
            entry.result = errorCode === 0 ? `${topic}[${partition}]@${offset}` : refusalOf(entry, errorCode, topic);
          });
        }
      }
      await Promise.all(halves.map(produce));
    } catch (error) {
      for (const entry of entries) entry.result ??= plainError(error, topic) as Error;
    }
  }

  const limits = { maxEntries: MAX_BATCH_ENTRIES, maxBytes: MAX_BATCH_BYTES, bytesOf };
  const send = inBatches<Entry, string>(limits, async (entries) => {
    await produce(entries);
    return entries.map(({ result }) => result ?? new Error("The broker's answer left this message out."));
  });

  await producer.connect().catch(explained);
  // There is no `close`, because the sockets end with `tools.signal`.
  return {
    send: ({ orderingKey, body, headers }) => send({ key: orderingKey, value: body, headers }),

    async test() {
      const admin = client.admin({ retry: { retries: 0 } });
      await admin.connect().catch(explained);
      // The offsets come from each partition's leader, so this also tries the addresses that the cluster advertises.
      await admin.fetchTopicOffsets(topic).catch(explained);
    },
  };
}
