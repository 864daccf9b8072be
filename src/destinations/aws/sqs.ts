import { MIB } from "../../domain/quantities.js";
import { type DestinationKind, defineDestination } from "../destination-kind.js";
import { batchedSend, callNumbered } from "./batching.js";
import { testByReading } from "./errors.js";
import { checkQueue, connectToQueue, describeQueue, QUEUE_PROPERTIES } from "./queue.js";
import { isFifo, queueMessage } from "./queue-message.js";
import { roleSetup } from "./roles.js";

export const sqs: DestinationKind = defineDestination({
  kind: "sqs",
  title: "Amazon SQS",
  config: { type: "object", properties: QUEUE_PROPERTIES, required: ["queueUrl"] },
  guarded: true,
  describe: describeQueue,
  check: checkQueue,
  setup: roleSetup,

  async open(config, tools) {
    const { queueUrl: QueueUrl } = config;
    const client = await connectToQueue(config, tools);
    const target = { service: "SQS", fifo: isFifo(QueueUrl), endpointId: tools.endpointId };
    return {
      send: batchedSend({
        name: target.service,
        maxBatchBytes: MIB,
        entryOf(message) {
          const { text, fields, bytes } = queueMessage(message, target);
          return { entry: { MessageBody: text, ...fields }, bytes };
        },
        call: (entries, abortSignal) =>
          callNumbered(entries, (Entries) => client.sendMessageBatch({ QueueUrl, Entries }, { abortSignal })),
      }),
      test: (abortSignal) =>
        testByReading(
          client
            .getQueueAttributes({ QueueUrl, AttributeNames: ["QueueArn"] }, { abortSignal })
            .then(({ Attributes }) => Attributes),
        ),
    };
  },
});
