import type { InputKind } from "../input-kind.js";
import { kafkaInput } from "./kafka.js";
import { natsInput } from "./nats.js";
import { rabbitmqInput } from "./rabbitmq.js";
import { sqsInput } from "./sqs.js";

export const INPUT_KINDS: InputKind[] = [kafkaInput, sqsInput, rabbitmqInput, natsInput];
