import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { PermanentError } from "../../domain/errors.js";
import type { OutgoingMessage } from "../destination-kind.js";
import { type AttributeRules, chooseHeaders } from "./attributes.js";

// SQS and SNS take a message in the same form. A topic's messages often go on to a queue, so both keep to SQS's rules.

const NOT_XML_TEXT = /[^\t\n\r -\u{D7FF}\u{E000}-\u{FFFD}\u{10000}-\u{10FFFF}]/u;
const ATTRIBUTE_NAME = /^(?!aws\.|amazon\.)(?=.{1,256}$)[\w-]+(\.[\w-]+)*$/;
const DATA_TYPE = "String";

const ATTRIBUTES: AttributeRules = {
  maxCount: 10,
  maxBytes: Number.POSITIVE_INFINITY,
  allows: (name, value) => ATTRIBUTE_NAME.test(name) && value !== "" && !NOT_XML_TEXT.test(value),
};

interface QueueMessage {
  text: string;
  bytes: number;
  fields: {
    MessageAttributes: Record<string, { DataType: string; StringValue: string }>;
    MessageGroupId?: string;
    MessageDeduplicationId?: string;
  };
}

/** A queue's URL and a topic's ARN end in this if, and only if, it is FIFO. */
export const isFifo = (target: string): boolean => /\.fifo\/?$/.test(target);

/** A FIFO id is 1 to 128 printable ASCII characters. Any other text is replaced by its hash. */
const fifoId = (text: string): string => (/^[!-~]{1,128}$/.test(text) ? text : `sha256:${hash("sha256", text)}`);

function textOf(body: Buffer, service: string): string {
  const refuse = (why: string): Error => new PermanentError(`${service} cannot carry this message: its body ${why}.`);
  if (body.length === 0) throw refuse("is empty");
  if (!isUtf8(body)) throw refuse("is not UTF-8 text");
  const text = body.toString();
  const code = NOT_XML_TEXT.exec(text)?.[0].charCodeAt(0);
  if (code !== undefined) throw refuse(`has the character U+${code.toString(16).toUpperCase().padStart(4, "0")}`);
  return text;
}

export function queueMessage(
  message: OutgoingMessage,
  { service, fifo, endpointId }: { service: string; fifo: boolean; endpointId: string | null },
): QueueMessage {
  const text = textOf(message.body, service);
  const fields: QueueMessage["fields"] = { MessageAttributes: {} };
  let bytes = message.body.length;
  for (const [name, value] of chooseHeaders(message, ATTRIBUTES)) {
    fields.MessageAttributes[name] = { DataType: DATA_TYPE, StringValue: value };
    bytes += name.length + DATA_TYPE.length + Buffer.byteLength(value);
  }
  if (fifo) {
    // A message with no key is a group of its own, so that readers need not take all such messages one at a time.
    fields.MessageGroupId = fifoId(message.orderingKey ?? message.id);
    // Two endpoints may share a queue, which would otherwise drop the second one's copy as a repeat.
    fields.MessageDeduplicationId = fifoId(`${message.deduplicationId}.${endpointId}`);
  }
  return { text, bytes, fields };
}
