import { checkTopicConfig, describeTopic, TOPIC_CONFIG } from "../../../destinations/kafka/config.js";
import { defineInput, type InputKind } from "../input-kind.js";

const CONFIG = {
  ...TOPIC_CONFIG,
  properties: {
    ...TOPIC_CONFIG.properties,
    groupId: {
      type: "string",
      minLength: 1,
      maxLength: 255,
      title: "Consumer group",
      description: "A group that nothing else uses. By default it is hookwright- followed by the input's id.",
    },
    startAt: {
      type: "string",
      enum: ["earliest", "latest"],
      default: "earliest",
      title: "Start at",
      description: "Whether a new group reads the records that are in the topic already, or only later ones.",
    },
  },
} as const;

export const kafkaInput: InputKind = defineInput({
  kind: "kafka",
  title: "Apache Kafka",
  config: CONFIG,
  exclusive: false,
  describe: describeTopic,
  check: checkTopicConfig,
  async read(config, tools) {
    const { groupId = `hookwright-${tools.inputId}`, startAt } = config;
    const { readTopic } = await import("./kafka-consumer.js");
    await readTopic(config, { groupId, skipsExisting: startAt === "latest" }, tools);
  },
});
