import type { DestinationKind } from "../destination-kind.js";
import { eventbridge } from "./eventbridge.js";
import { s3 } from "./s3.js";
import { sns } from "./sns.js";
import { sqs } from "./sqs.js";

export const AWS_KINDS: DestinationKind[] = [sqs, sns, eventbridge, s3];
