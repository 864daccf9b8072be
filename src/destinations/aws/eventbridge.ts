import { isUtf8 } from "node:buffer";
import type { PutEventsRequestEntry } from "@aws-sdk/client-eventbridge";
import { invalid, PermanentError } from "../../domain/errors.js";
import { KIB } from "../../domain/quantities.js";
import { loadClient } from "../client-packages.js";
import { type DestinationKind, defineDestination, type OutgoingMessage } from "../destination-kind.js";
import { type AttributeRules, chooseHeaders } from "./attributes.js";
import { batchedSend } from "./batching.js";
import { ACCESS_PROPERTIES, checkAccess, regionOfArn, withRegion } from "./config.js";
import { connect } from "./connect.js";
import { Refusal, testByReading } from "./errors.js";
import { roleSetup } from "./roles.js";

const BUS = /^(arn:aws[a-z-]*:events:[a-z\d-]+:\d{12}:event-bus\/)?[\w./-]{1,256}$/;
const DEFAULT_SOURCE = "hookwright";
const MAX_DETAIL_TYPE_LENGTH = 128;
/** EventBridge counts this many bytes for an entry's time. */
const TIME_BYTES = 14;

/** An event has no attributes, so the headers go in its list of resources, each as `name=value`. */
const RESOURCES: AttributeRules = {
  maxCount: 10,
  maxBytes: Number.POSITIVE_INFINITY,
  allows: (name, value) => name.length + value.length < 2048,
};

function detailOf(body: Buffer): string {
  const text = body.toString();
  try {
    if (isUtf8(body) && text.trimStart().startsWith("{") && JSON.parse(text)) return text;
  } catch {
    // Text that is not JSON gets the same error as JSON that is not an object.
  }
  throw new PermanentError(
    "EventBridge cannot carry this message: its body is not a JSON object. A transformation can wrap it in one.",
  );
}

function entryOf(
  message: OutgoingMessage,
  config: { eventBusName: string; source?: string; detailType?: string },
): { entry: PutEventsRequestEntry; bytes: number } {
  const { eventBusName, source = DEFAULT_SOURCE, detailType = message.type } = config;
  if (detailType.length > MAX_DETAIL_TYPE_LENGTH)
    throw new PermanentError(
      `EventBridge cannot carry this message: its type is longer than ${MAX_DETAIL_TYPE_LENGTH} characters. Set detailType.`,
    );
  const resources = chooseHeaders(message, RESOURCES).map((header) => header.join("="));
  const entry = {
    EventBusName: eventBusName,
    Source: source,
    DetailType: detailType,
    Time: message.time,
    Resources: resources,
    Detail: detailOf(message.body),
  };
  const bytes = TIME_BYTES + message.body.length + Buffer.byteLength(source + detailType + resources.join(""));
  return { entry, bytes };
}

export const eventbridge: DestinationKind = defineDestination({
  kind: "eventbridge",
  title: "Amazon EventBridge",
  config: {
    type: "object",
    properties: {
      eventBusName: {
        type: "string",
        title: "Event bus",
        description: "The name or the ARN of the event bus.",
        examples: ["default"],
        maxLength: 512,
      },
      detailType: {
        type: "string",
        title: "Detail type",
        description: "The detail-type of every event. Leave it empty to use each message's event type.",
        minLength: 1,
        maxLength: MAX_DETAIL_TYPE_LENGTH,
      },
      source: {
        type: "string",
        title: "Source",
        description: `The source of every event, which rules can match. Leave it empty to use "${DEFAULT_SOURCE}".`,
        minLength: 1,
        maxLength: 256,
      },
      ...ACCESS_PROPERTIES,
    },
    required: ["eventBusName"],
  },
  guarded: true,
  describe: (config) =>
    regionOfArn(config.eventBusName)
      ? config.eventBusName
      : `eventbridge://${withRegion(config).region}/${config.eventBusName}`,
  setup: roleSetup,

  check(config, tools) {
    if (!BUS.test(config.eventBusName))
      throw invalid(["config", "eventBusName"], "must be the name or the ARN of an event bus");
    if (config.source?.startsWith("aws."))
      throw invalid(["config", "source"], 'must not start with "aws.", which AWS keeps for its own events');
    checkAccess(withRegion(config, regionOfArn(config.eventBusName)), tools);
  },

  async open(config, tools) {
    const { EventBridge } = await loadClient(
      "@aws-sdk/client-eventbridge",
      () => import("@aws-sdk/client-eventbridge"),
    );
    const client = await connect(EventBridge, withRegion(config, regionOfArn(config.eventBusName)), tools);
    // EventBridge accepts and drops the events of a bus that does not exist, so the bus is looked up before any is sent.
    // That is also the whole test of the connection.
    await testByReading(
      client.describeEventBus({ Name: config.eventBusName }, { abortSignal: tools.signal }).then(({ Arn }) => Arn),
    );
    return {
      send: batchedSend({
        name: "EventBridge",
        maxBatchBytes: 256 * KIB,
        entryOf: (message) => entryOf(message, config),
        async call(Entries, abortSignal) {
          const { Entries: results = [] } = await client.putEvents({ Entries }, { abortSignal });
          if (results.length !== Entries.length) throw new Error("The answer did not have a result for each message.");
          return results.map(({ EventId, ErrorCode, ErrorMessage }) =>
            EventId && !ErrorCode ? EventId : new Refusal(ErrorCode, ErrorMessage),
          );
        },
      }),
    };
  },
});
