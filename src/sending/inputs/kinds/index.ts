import type { InputKind } from "../input-kind.js";
import { KAFKA_INPUTS } from "./kafka.js";
import { NATS_INPUTS } from "./nats.js";
import { RABBITMQ_INPUTS } from "./rabbitmq.js";
import { SQS_INPUTS } from "./sqs.js";

export const INPUT_KINDS: InputKind[] = [...KAFKA_INPUTS, ...SQS_INPUTS, ...RABBITMQ_INPUTS, ...NATS_INPUTS];
