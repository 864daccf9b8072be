import { type DestinationKind, defineDestination } from "../destination-kind.js";
import { checkTopicConfig, describeTopic, TOPIC_CONFIG } from "./config.js";

export const kafka: DestinationKind = defineDestination({
  kind: "kafka",
  title: "Apache Kafka",
  config: TOPIC_CONFIG,
  guarded: true,
  describe: describeTopic,
  check: checkTopicConfig,
  open: async (config, tools) => (await import("./producer.js")).openProducer(config, tools),
});
