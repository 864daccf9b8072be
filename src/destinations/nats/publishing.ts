import type { PubAck } from "@nats-io/jetstream";
import type { MsgHdrs } from "@nats-io/transport-node";
import { messageOf, PermanentError } from "../../domain/errors.js";
import { SECOND } from "../../domain/quantities.js";
import type { OutgoingMessage } from "../destination-kind.js";
import { SendFailure } from "../http/failures.js";
import type { NatsLink } from "./connection.js";

const ACK_TIMEOUT_MS = 10 * SECOND;
const ENDPOINT_HEADER = "hookwright-endpoint-id";
/** JetStream's codes for a message, and for its headers, being over the stream's limit. */
const TOO_LARGE = [10054, 10097];
/** Older servers find their own headers' names anywhere, also inside a value that a stranger has chosen. */
const COMMAND = /Nats-(Msg-Id|Expected-|Rollup)/;

export const noStream = (subject: string): Error =>
  new Error(
    `No JetStream stream takes the subject ${subject}. Make one that does, on a server with JetStream enabled.`,
  );

function headersOf({ core }: NatsLink, { headers }: OutgoingMessage, id: string, endpointId: string): MsgHdrs {
  const all = core.headers();
  all.append("Nats-Msg-Id", id);
  all.append(ENDPOINT_HEADER, endpointId);
  // A provider's forwarded header must not give the server an order, such as to purge the stream.
  for (const [name, value] of Object.entries(headers))
    if (!name.startsWith("nats-") && !COMMAND.test(value)) all.append(name, value);
  return all;
}

function explained(link: NatsLink, error: unknown, subject: string, bytes: number): unknown {
  const { core, jetstream, client, socket } = link;
  if (socket.failure) return socket.failure;
  const maxBytes = client.info?.max_payload ?? Number.POSITIVE_INFINITY;
  if (bytes > maxBytes)
    return new PermanentError(
      `The message is too large: it has ${bytes} bytes with its headers, and the server's max_payload is ${maxBytes}.`,
    );
  if (error instanceof jetstream.JetStreamApiError && TOO_LARGE.includes(error.code))
    return new PermanentError(`The message is too large for the stream: ${error.message}.`);
  if (error instanceof Error && error.cause instanceof core.RequestError && error.cause.isNoResponders())
    return noStream(subject);
  if (error instanceof SyntaxError) return notAcknowledged(subject);
  if (!(error instanceof core.TimeoutError)) return new Error(`NATS refused the message: ${messageOf(error)}`);
  link.retired = true;
  const seconds = ACK_TIMEOUT_MS / SECOND;
  return new SendFailure(
    "timeout",
    `Timed out: JetStream gave no acknowledgement within ${seconds} seconds. Check that a stream takes the subject ${subject}.`,
  );
}

const notAcknowledged = (subject: string): Error =>
  new SendFailure("invalid_response", `Something other than a JetStream stream answered on the subject ${subject}.`);

/** Says whether the stream's earlier copy is this endpoint's. It gives false if the copy is gone, or may not be read. */
async function isOwnCopy(
  { jetstream, client }: NatsLink,
  { stream, seq }: PubAck,
  endpointId: string,
): Promise<boolean> {
  try {
    const { streams } = await jetstream.jetstreamManager(client, { checkAPI: false, timeout: 2 * SECOND });
    return (await streams.getMessage(stream, { seq }))?.header.get(ENDPOINT_HEADER) === endpointId;
  } catch {
    return false;
  }
}

/** Publishes a message, waits for JetStream's acknowledgement, and gives its place, such as `ORDERS:42`. */
export async function publish(
  link: NatsLink,
  subject: string,
  message: OutgoingMessage,
  endpointId: string,
): Promise<string> {
  async function publishAs(id: string): Promise<PubAck> {
    const headers = headersOf(link, message, id, endpointId);
    const ack = await link.jetstream
      .jetstream(link.client)
      .publish(subject, message.body, { headers, timeout: ACK_TIMEOUT_MS })
      .catch((error: unknown) => {
        throw explained(link, error, subject, message.body.length + Buffer.byteLength(String(headers)));
      });
    // The client takes any JSON for an acknowledgement.
    if (typeof ack.stream !== "string" || !(ack.seq > 0 || ack.duplicate)) throw notAcknowledged(subject);
    return ack;
  }

  let ack = await publishAs(message.deduplicationId);
  // A stream drops repeats of an id whatever their subject, so another endpoint's copy can make ours look like one.
  if (ack.duplicate && !(await isOwnCopy(link, ack, endpointId)))
    ack = await publishAs(`${message.deduplicationId}.${endpointId}`);
  return `${ack.stream}:${ack.seq}`;
}
