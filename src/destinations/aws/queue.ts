import type { SQS } from "@aws-sdk/client-sqs";
import { invalid } from "../../domain/errors.js";
import { loadClient } from "../client-packages.js";
import {
  ACCESS_PROPERTIES,
  type Access,
  checkAccess,
  checkServer,
  DEFAULT_REGION,
  parseUrl,
  type RegionalAccess,
  withRegion,
} from "./config.js";
import { connect } from "./connect.js";
import type { RoleTools } from "./roles.js";

// Names and reaches an SQS queue, for the destination and for the input.

export const QUEUE_PROPERTIES = {
  queueUrl: {
    type: "string",
    title: "Queue URL",
    description: "The URL of a standard or a FIFO queue.",
    examples: ["https://sqs.us-east-1.amazonaws.com/123456789012/webhooks"],
    maxLength: 2048,
  },
  ...ACCESS_PROPERTIES,
} as const;

type Queue = Access & { queueUrl: string };

const REGION_IN_HOST = /(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\.(?:\w+\.)?(?:amazonaws\.com(?:\.cn)?|api\.aws)$/;

function accessOf(queue: Queue): RegionalAccess {
  const { hostname, origin } = parseUrl("queueUrl", queue.queueUrl);
  const named = REGION_IN_HOST.exec(hostname)?.[1];
  const region = queue.region ?? named ?? DEFAULT_REGION;
  return withRegion({ ...queue, region, endpointUrl: queue.endpointUrl ?? origin }, named);
}

export const describeQueue = ({ queueUrl }: Queue): string => queueUrl.replace(/^https?/i, "sqs");

export function checkQueue(queue: Queue, tools: Omit<RoleTools, "ownerId">): void {
  if (parseUrl("queueUrl", queue.queueUrl).pathname === "/")
    throw invalid(["config", "queueUrl"], "must end with the account and the name of the queue");
  if (queue.endpointUrl === undefined) checkServer("queueUrl", queue.queueUrl, tools);
  checkAccess(accessOf(queue), tools);
}

export async function connectToQueue(queue: Queue, tools: RoleTools, options?: Record<string, unknown>): Promise<SQS> {
  const { SQS } = await loadClient("@aws-sdk/client-sqs", () => import("@aws-sdk/client-sqs"));
  return connect(SQS, accessOf(queue), tools, options);
}
