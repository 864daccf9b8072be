import { setTimeout as sleep } from "node:timers/promises";
import type { Message, SQS } from "@aws-sdk/client-sqs";
import { isDenied, Refusal, translated } from "../../../destinations/aws/errors.js";
import { checkQueue, connectToQueue, describeQueue, QUEUE_PROPERTIES } from "../../../destinations/aws/queue.js";
import { isFifo } from "../../../destinations/aws/queue-message.js";
import { MIB, SECOND } from "../../../domain/quantities.js";
import { defineInput, type InputKind, type InputRecord, type InputTools } from "../input-kind.js";

// SQS gives out no more of a FIFO group while any of its messages is received and not deleted. So any number of receivers,
// on any number of nodes, keep a group's order if each stores its batch in order before it deletes it.

const BATCH_SIZE = 10;
/** Each receiver holds one batch. All but the first run only while the batches are full. */
const MAX_RECEIVERS = 8;
/** A batch is at most 10 MiB of text, which JSON's escapes can triple. */
const MAX_RESPONSE_BYTES = 32 * MIB;
const LONG_POLL_SECONDS = 20;
const DEFAULT_VISIBILITY_SECONDS = 30;
const CALL_TIMEOUT_MS = 10 * SECOND;
const LAG_INTERVAL_MS = 5 * SECOND;
/** A reader that is stopping has this long to delete what it has stored, which would otherwise hold up its groups. */
const STOP_GRACE_MS = SECOND;

function recordOf({ MessageId, Body = "", MessageAttributes = {}, Attributes }: Message, fifo: boolean): InputRecord {
  const headers = Object.entries(MessageAttributes).map(([name, { StringValue, BinaryValue }]) => [
    name.toLowerCase(),
    StringValue ?? Buffer.from(BinaryValue ?? []).toString(),
  ]);
  return {
    id: MessageId ?? null,
    position: MessageId ?? "",
    body: Buffer.from(Body),
    headers: Object.fromEntries(headers),
    // On a standard queue, a group id names a tenant and asks for no order.
    key: (fifo && Attributes?.MessageGroupId) || null,
  };
}

/** Makes one call, which ends at its timeout or when `stop` aborts. */
async function call<Result>(
  stop: AbortSignal,
  timeoutMs: number,
  make: (options: { abortSignal: AbortSignal }) => Promise<Result>,
): Promise<Result> {
  stop.throwIfAborted();
  const ending = new AbortController();
  const abort = (): void => ending.abort();
  const timer = setTimeout(() => ending.abort(new Error("SQS did not answer in time.")), timeoutMs);
  stop.addEventListener("abort", abort);
  try {
    return await make({ abortSignal: ending.signal });
  } catch (error) {
    throw translated(error);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", abort);
  }
}

async function readQueue(client: SQS, QueueUrl: string, VisibilityTimeout: number, tools: InputTools): Promise<void> {
  const stopping = new AbortController();
  const stopped = new AbortController();
  const loops = new Set<Promise<void>>();
  let receivers = 1;
  let failure: { error: unknown } | undefined;

  function stop(): void {
    stopping.abort();
    setTimeout(() => stopped.abort(), STOP_GRACE_MS).unref();
  }

  function run(loop: () => Promise<void>): void {
    const running = loop()
      .catch((error: unknown) => {
        if (!stopping.signal.aborted) failure = { error };
        stop();
      })
      .finally(() => loops.delete(running));
    loops.add(running);
  }

  async function receive(WaitTimeSeconds: number): Promise<Message[]> {
    const { Messages = [] } = await call(stopping.signal, WaitTimeSeconds * SECOND + CALL_TIMEOUT_MS, (options) =>
      client.receiveMessage(
        {
          QueueUrl,
          WaitTimeSeconds,
          VisibilityTimeout,
          MaxNumberOfMessages: BATCH_SIZE,
          MessageAttributeNames: ["All"],
          MessageSystemAttributeNames: ["MessageGroupId"],
        },
        options,
      ),
    );
    stopping.signal.throwIfAborted();
    return Messages;
  }

  async function store(messages: Message[]): Promise<void> {
    if (messages.length === 0) return;
    if (messages.length === BATCH_SIZE && receivers < MAX_RECEIVERS) run(drain);
    await tools.accept(messages.map((message) => recordOf(message, isFifo(QueueUrl))));
    const Entries = messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    const { Failed: [failed] = [] } = await call(stopped.signal, CALL_TIMEOUT_MS, (options) =>
      client.deleteMessageBatch({ QueueUrl, Entries }, options),
    );
    if (failed) throw new Refusal(failed.Code, failed.Message);
  }

  async function drain(): Promise<void> {
    receivers++;
    for (let full = true; full; ) {
      const messages = await receive(1);
      await store(messages);
      full = messages.length === BATCH_SIZE;
    }
    receivers--;
  }

  async function reportLag(): Promise<void> {
    const counts = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"] as const;
    for (;;) {
      const lag = await call(stopping.signal, CALL_TIMEOUT_MS, (options) =>
        client.getQueueAttributes({ QueueUrl, AttributeNames: [...counts] }, options),
      ).then(
        ({ Attributes }) => counts.reduce((sum, name) => sum + Number(Attributes?.[name] ?? 0), 0),
        (error: unknown) => (isDenied(error) ? null : Promise.reject(error)),
      );
      tools.report(lag);
      await sleep(LAG_INTERVAL_MS, undefined, { signal: stopping.signal });
    }
  }

  if (tools.signal.aborted) return;
  tools.signal.addEventListener("abort", stop);
  run(async () => {
    // The first call does not wait, so that the input is soon reported as connected, but only if it may receive.
    const first = await receive(0);
    run(reportLag);
    await store(first);
    for (;;) await store(await receive(LONG_POLL_SECONDS));
  });
  while (loops.size > 0) await Promise.all(loops);
  tools.signal.removeEventListener("abort", stop);
  if (failure) throw failure.error;
}

export const sqsInput: InputKind = defineInput({
  kind: "sqs",
  title: "Amazon SQS",
  config: {
    type: "object",
    properties: {
      ...QUEUE_PROPERTIES,
      accessKeyId: {
        ...QUEUE_PROPERTIES.accessKeyId,
        description: "Give an access key with its secret, or a role, or neither to use the server's own credentials.",
      },
      roleArn: { ...QUEUE_PROPERTIES.roleArn, description: "A role to assume in place of an access key." },
      visibilityTimeoutSeconds: {
        type: "integer",
        title: "Visibility timeout",
        description: "The seconds after which SQS gives a message out again, if the process that took it has died.",
        default: DEFAULT_VISIBILITY_SECONDS,
        minimum: 1,
        maximum: 43_200,
      },
    },
    required: ["queueUrl"],
  },
  exclusive: false,
  describe: describeQueue,
  check: (config, { network }) => checkQueue(config, { network, forCustomer: false }),

  async read(config, tools) {
    const signer = { network: tools.network, ownerId: tools.inputId, forCustomer: false };
    const client = await connectToQueue(config, signer, { maxResponseBytes: MAX_RESPONSE_BYTES });
    await readQueue(client, config.queueUrl, config.visibilityTimeoutSeconds ?? DEFAULT_VISIBILITY_SECONDS, tools);
  },
});
