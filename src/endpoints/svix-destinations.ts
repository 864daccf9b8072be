import { KIND_OF_MODE } from "../domain/records.js";

/** One of Svix's types of destination, as the `/destination` routes and the importer see it. */
export interface DestinationType {
  /** Svix's name for it. */
  type: string;
  kind: string;
  /** The fields of its `config` that every reply has. These and the next two have the same names in our kind. */
  fields: readonly string[];
  optional: readonly string[];
  /** The field of its `config` that Svix never shows. */
  secret?: string;
}

const AWS = { optional: ["accessKeyId", "roleArn", "endpointUrl"], secret: "secretAccessKey" };

export const DESTINATION_TYPES: readonly DestinationType[] = [
  { type: "pollingEndpoint", kind: KIND_OF_MODE.pulled, fields: [], optional: [] },
  { type: "sqs", kind: "sqs", fields: ["queueUrl", "region"], ...AWS },
  { type: "sns", kind: "sns", fields: ["topicArn", "region"], ...AWS },
  {
    type: "eventBridge",
    kind: "eventbridge",
    fields: ["eventBusName", "detailType", "region"],
    ...{ ...AWS, optional: ["accessKeyId", "roleArn"] },
  },
  { type: "amazonS3", kind: "s3", fields: ["bucket", "region"], ...AWS },
  { type: "rabbitMq", kind: "rabbitmq", fields: ["routingKey"], optional: [], secret: "uri" },
];

export const takesRole = ({ optional }: DestinationType): boolean => optional.includes("roleArn");
