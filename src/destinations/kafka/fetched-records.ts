// Mends two faults in how kafkajs reads a fetch. Both use control records, which it moves past and does not hand on.

/** These positions are in the answer to this version of Fetch, which Kafka has had since 2.3, and in a batch of records. */
const FETCH_VERSION = 11;
const HEAD_BYTES = { answer: 14, topic: 6, partition: 42, abortedTransaction: 16, batch: 61 };
const IN_BATCH = { format: 16, lastOffsetDelta: 23, recordCount: 57 };

interface FetchedPartition {
  abortedTransactions: { producerId: string; firstOffset: string }[];
  messages: {
    offset: string;
    isControlRecord: boolean;
    batchContext: { producerId: string; inTransaction: boolean };
  }[];
}

export interface Fetched {
  responses: { topicName: string; partitions: FetchedPartition[] }[];
}

/**
 * kafkajs lets records of aborted transactions through when transactions overlap, or when a record's key is four zero bytes.
 */
function hideAborted(partition: FetchedPartition): void {
  const ahead = partition.abortedTransactions.splice(0);
  if (ahead.length === 0) return;
  ahead.sort((one, other) => Number(other.firstOffset) - Number(one.firstOffset));
  const aborting = new Set<string | undefined>();
  for (const message of partition.messages) {
    while (Number(ahead.at(-1)?.firstOffset) <= Number(message.offset)) aborting.add(ahead.pop()?.producerId);
    const { producerId, inTransaction } = message.batchContext;
    if (message.isControlRecord) aborting.delete(producerId);
    else message.isControlRecord = inTransaction && aborting.has(producerId);
  }
}

/** Compaction can leave a batch with no records. If nothing came with it, kafkajs would fetch that batch for ever. */
function passEmptyBatch({ messages }: FetchedPartition, batch: Buffer): void {
  if (messages.length > 0 || batch.length < HEAD_BYTES.batch) return;
  if (batch[IN_BATCH.format] !== 2 || batch.readInt32BE(IN_BATCH.recordCount) !== 0) return;
  const offset = String(batch.readBigInt64BE(0) + BigInt(batch.readInt32BE(IN_BATCH.lastOffsetDelta)));
  messages.push({ offset, isControlRecord: true, batchContext: { producerId: "", inTransaction: false } });
}

/** Changes `fetched`, which kafkajs has decoded from `bytes`. */
export function correctFetched(fetched: Fetched, bytes: Buffer, version: number): void {
  let at = HEAD_BYTES.answer;
  for (const { topicName, partitions } of fetched.responses) {
    at += HEAD_BYTES.topic + Buffer.byteLength(topicName);
    for (const partition of partitions) {
      if (version === FETCH_VERSION) {
        at += HEAD_BYTES.partition + HEAD_BYTES.abortedTransaction * partition.abortedTransactions.length;
        const size = Math.max(0, bytes.readInt32BE(at - 4));
        passEmptyBatch(partition, bytes.subarray(at, at + size));
        at += size;
      }
      hideAborted(partition);
    }
  }
}
