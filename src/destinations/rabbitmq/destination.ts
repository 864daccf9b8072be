import { invalid } from "../../domain/errors.js";
import { reconnecting } from "../broker-connections.js";
import { TLS_PROPERTIES } from "../broker-tls.js";
import { type DestinationKind, defineDestination } from "../destination-kind.js";
import { addressOf, checkConfig, URI } from "./config.js";
import { connectRabbit, type RabbitLink } from "./connection.js";
import { headerBytesOf, Publisher } from "./publisher.js";

const TYPE = "{type}";

async function checkTarget({ client }: RabbitLink, exchange: string, routingKey: string): Promise<void> {
  const channel = await client.createChannel();
  // The check's own rejection gives the reason.
  channel.on("error", () => {});
  if (exchange) await channel.checkExchange(exchange);
  else if (!routingKey.includes(TYPE)) await channel.checkQueue(routingKey);
  await channel.close();
}

export const rabbitmq: DestinationKind = defineDestination({
  kind: "rabbitmq",
  title: "RabbitMQ",
  guarded: true,
  config: {
    type: "object",
    properties: {
      uri: URI,
      exchange: {
        type: "string",
        title: "Exchange",
        description: "The exchange to publish to. Leave it out to send straight to a queue.",
      },
      routingKey: {
        type: "string",
        title: "Routing key",
        description:
          "The routing key, or the queue's name if there is no exchange. {type} stands for the event's type.",
        examples: ["webhooks"],
      },
      ...TLS_PROPERTIES,
    },
    required: ["uri"],
  },
  describe: (config) => addressOf(config, [config.exchange, config.routingKey].filter(Boolean).join("/")),

  check(config, { network }) {
    const { exchange, routingKey } = config;
    checkConfig(config, network, { exchange, routingKey });
    if (!exchange && !routingKey)
      throw invalid(["config", "routingKey"], "must name a queue when there is no exchange", "missing");
  },

  open(config, { network, signal }) {
    const { exchange = "", routingKey = "" } = config;
    const { use, close } = reconnecting(async () => new Publisher(await connectRabbit(config, network, signal)));
    const routingKeyOf = (type: string): string => routingKey.replaceAll(TYPE, () => type);
    return {
      send: (message, sending) =>
        use(message.body.length + headerBytesOf(message), (publisher) =>
          publisher.publish(exchange, routingKeyOf(message.type), message, sending),
        ),
      test: () => use(0, ({ link }) => checkTarget(link, exchange, routingKey)),
      close,
    };
  },
});
