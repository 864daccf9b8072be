import { invalid } from "../../domain/errors.js";
import { reconnecting } from "../broker-connections.js";
import { type DestinationKind, defineDestination } from "../destination-kind.js";
import { addressOf, checkConfig, LOGIN_PROPERTIES, SERVERS } from "./config.js";
import { connectNats, type NatsLink } from "./connection.js";
import { noStream, publish } from "./publishing.js";

const TYPE = "{type}";
/** Subjects that start with `$` or `_INBOX` are the server's own, and a message to one could be a command. */
const SUBJECT = /^(?!\$|_INBOX\b)[^\s.*>\p{Cc}]+(\.[^\s.*>\p{Cc}]+)*$/u;

/** A provider's event type may hold any text, and a subject may not. */
const asTokens = (type: string): string =>
  type
    .split(".")
    .map((token) => token.replace(/[^\w:/-]/g, "_") || "_")
    .join(".");

async function checkStream({ core, jetstream, client }: NatsLink, subject: string): Promise<void> {
  const { streams } = await jetstream.jetstreamManager(client, { checkAPI: false });
  try {
    const names = await streams.names(subject.replace(/[^.]*\{type\}.*/, ">")).next();
    if (names.length === 0) throw noStream(subject);
  } catch (error) {
    // A user who may publish need not be allowed to list streams.
    if (!((error as Error).cause instanceof core.PermissionViolationError)) throw error;
  }
}

export const nats: DestinationKind = defineDestination({
  kind: "nats",
  title: "NATS JetStream",
  guarded: true,
  config: {
    type: "object",
    properties: {
      servers: SERVERS,
      subject: {
        type: "string",
        title: "Subject",
        description: "The subject to publish on, which a stream must take. {type} stands for the event's type.",
        examples: ["webhooks.{type}"],
        maxLength: 256,
      },
      ...LOGIN_PROPERTIES,
    },
    required: ["servers", "subject"],
  },
  describe: (config) => addressOf(config, config.subject),

  check(config, { network }) {
    checkConfig(config, network);
    if (!SUBJECT.test(config.subject))
      throw invalid(
        ["config", "subject"],
        "must be words joined by dots, with no spaces or wildcards, and must not start with $ or _INBOX",
      );
  },

  open(config, { network, signal, endpointId }) {
    const { use, close } = reconnecting(() => connectNats(config, network, signal));
    const subjectOf = (type: string): string => config.subject.replaceAll(TYPE, () => asTokens(type));
    return {
      send: (message, sending) =>
        use(message.body.length, (link) => {
          sending.throwIfAborted();
          return publish(link, subjectOf(message.type), message, endpointId ?? "");
        }),
      test: () => use(0, (link) => checkStream(link, config.subject)),
      close,
    };
  },
});
