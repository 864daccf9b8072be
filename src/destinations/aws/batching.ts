import { PermanentError } from "../../domain/errors.js";
import { MIB } from "../../domain/quantities.js";
import { inBatches } from "../batches.js";
import type { DestinationClient, OutgoingMessage } from "../destination-kind.js";
import { judged, mayBeOneMessage, Refusal, translated } from "./errors.js";

/** SQS, SNS and EventBridge have these limits in common. A queue or a topic may have a lower one, and then refuses for itself. */
const MAX_ENTRIES = 10;
const MAX_MESSAGE_BYTES = MIB;

interface BatchService<Entry> {
  name: string;
  maxBatchBytes: number;
  /** Gives a message's entry, and its size as the service counts it. */
  entryOf(message: OutgoingMessage): { entry: Entry; bytes: number };
  /** Gives the service's id or an error for each entry. */
  call(entries: Entry[], signal: AbortSignal): Promise<(string | Error)[]>;
}

/** Makes a `send` that shares one call among the messages that are ready together. */
export function batchedSend<Entry>(service: BatchService<Entry>): DestinationClient["send"] {
  type Item = { entry: Entry; bytes: number; signal: AbortSignal };

  async function send(items: Item[]): Promise<(string | Error)[]> {
    try {
      // The first message began first, so its timeout is the batch's.
      const { signal } = items[0] as Item;
      const entries = items.map(({ entry }) => entry);
      return (await service.call(entries, signal)).map(judged);
    } catch (thrown) {
      const error = translated(thrown) as Error;
      if (items.length === 1) return [judged(error)];
      if (!mayBeOneMessage(error)) throw error;
      // A batch that was refused whole has stored nothing, so each message can be tried by itself.
      return (await Promise.all(items.map((item) => send([item])))).flat();
    }
  }

  const add = inBatches(
    { maxEntries: MAX_ENTRIES, maxBytes: service.maxBatchBytes, bytesOf: ({ bytes }) => bytes },
    send,
  );
  return async (message, signal) => {
    const { entry, bytes } = service.entryOf(message);
    if (bytes > MAX_MESSAGE_BYTES)
      throw new PermanentError(
        `The message is too large for ${service.name}: it has ${bytes} bytes with its attributes, and the limit is ${MAX_MESSAGE_BYTES}.`,
      );
    return add({ entry, bytes, signal });
  };
}

type Maybe = string | undefined;

interface BatchAnswer {
  Successful?: { Id?: Maybe; MessageId?: Maybe }[] | undefined;
  Failed?: { Id?: Maybe; Code?: Maybe; Message?: Maybe }[] | undefined;
}

/** Makes a batch call of SQS or SNS, which answer in no order, and gives the results in the order of the entries. */
export async function callNumbered<Entry>(
  entries: Entry[],
  call: (numbered: (Entry & { Id: string })[]) => Promise<BatchAnswer>,
): Promise<(string | Error)[]> {
  const numbered = entries.map((entry, index) => ({ ...entry, Id: String(index) }));
  const { Successful = [], Failed = [] } = await call(numbered);
  return numbered.map(({ Id }) => {
    const failed = Failed.find((each) => each.Id === Id);
    if (failed) return new Refusal(failed.Code, failed.Message);
    return Successful.find((each) => each.Id === Id)?.MessageId ?? new Error("The answer left this message out.");
  });
}
