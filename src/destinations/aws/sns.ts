import { invalid } from "../../domain/errors.js";
import { KIB } from "../../domain/quantities.js";
import { loadClient } from "../client-packages.js";
import { type DestinationKind, defineDestination } from "../destination-kind.js";
import { batchedSend, callNumbered } from "./batching.js";
import { ACCESS_PROPERTIES, checkAccess, regionOfArn, withRegion } from "./config.js";
import { connect } from "./connect.js";
import { testByReading } from "./errors.js";
import { isFifo, queueMessage } from "./queue-message.js";
import { roleSetup } from "./roles.js";

const TOPIC_ARN = /^arn:aws[a-z-]*:sns:[a-z\d-]+:\d+:[\w-]{1,256}(\.fifo)?$/;
const EXAMPLE = "arn:aws:sns:us-east-1:123456789012:webhooks";

export const sns: DestinationKind = defineDestination({
  kind: "sns",
  title: "Amazon SNS",
  config: {
    type: "object",
    properties: {
      topicArn: {
        type: "string",
        title: "Topic ARN",
        description: "The ARN of a standard or a FIFO topic.",
        examples: [EXAMPLE],
        maxLength: 512,
      },
      ...ACCESS_PROPERTIES,
    },
    required: ["topicArn"],
  },
  guarded: true,
  describe: ({ topicArn }) => topicArn,
  setup: roleSetup,

  check(config, tools) {
    if (!TOPIC_ARN.test(config.topicArn))
      throw invalid(["config", "topicArn"], `must be a topic's ARN, such as ${EXAMPLE}`);
    checkAccess(withRegion(config, regionOfArn(config.topicArn)), tools);
  },

  async open(config, tools) {
    const { topicArn: TopicArn } = config;
    const { SNS } = await loadClient("@aws-sdk/client-sns", () => import("@aws-sdk/client-sns"));
    const client = await connect(SNS, withRegion(config, regionOfArn(TopicArn)), tools);
    const target = { service: "SNS", fifo: isFifo(TopicArn), endpointId: tools.endpointId };
    return {
      send: batchedSend({
        name: target.service,
        // This is a topic's limit unless its owner has raised it, so a larger message goes alone.
        maxBatchBytes: 256 * KIB,
        entryOf(message) {
          const { text, fields, bytes } = queueMessage(message, target);
          return { entry: { Message: text, ...fields }, bytes };
        },
        call: (entries, abortSignal) =>
          callNumbered(entries, (numbered) =>
            client.publishBatch({ TopicArn, PublishBatchRequestEntries: numbered }, { abortSignal }),
          ),
      }),
      test: (abortSignal) =>
        testByReading(client.getTopicAttributes({ TopicArn }, { abortSignal }).then(({ Attributes }) => Attributes)),
    };
  },
});
