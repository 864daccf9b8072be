import type { ConsumerConfig, ConsumerInfo, JsMsg } from "@nats-io/jetstream";
import type { Static } from "typebox";
import { addressOf, checkConfig, LOGIN_PROPERTIES, SERVERS } from "../../../destinations/nats/config.js";
import { connectNats, type NatsLink } from "../../../destinations/nats/connection.js";
import { invalid } from "../../../domain/errors.js";
import { MIB, SECOND } from "../../../domain/quantities.js";
import { defineInput, type InputKind, type InputRecord, type InputTools } from "../input-kind.js";
import { type Consumer, consume, KEY_HEADER } from "./consuming.js";

/** The consumer that we make has at most this many records unacknowledged, which is all that is ever held in memory. */
const MAX_HELD = 256;
const MAX_HELD_BY_NAMED_CONSUMER = 1000;
/** Reading waits this long after a crash. It may be short, since a record that comes twice makes one message. */
const ACK_WAIT_MS = 5 * SECOND;
/** A record that has not come again after this many ack waits is not waited for, or it could stop the input for good. */
const MAX_ACK_WAITS = 4;
/** A server drops a client for which it has more than 64 MB waiting. */
const MAX_PULLED_BYTES = 32 * MIB;

const name = { type: "string", maxLength: 255, pattern: "^[^\\s.*>/\\\\]+$" } as const;

const CONFIG = {
  type: "object",
  properties: {
    servers: SERVERS,
    stream: { ...name, title: "Stream", description: "The stream to read. It must exist." },
    subject: {
      type: "string",
      title: "Subject",
      description: "Read only the records on this subject, which may have wildcards.",
      maxLength: 256,
      pattern: "^[^\\s.]+(\\.[^\\s.]+)*$",
    },
    startAt: {
      type: "string",
      enum: ["all", "new"],
      default: "all",
      title: "Start at",
      description: "Whether the first reading takes all that the stream holds, or only new records.",
    },
    consumer: {
      ...name,
      title: "Consumer",
      description: "A durable pull consumer that you have made. Without it, Hookwright makes its own.",
    },
    keyHeader: KEY_HEADER,
    ...LOGIN_PROPERTIES,
  },
  required: ["servers", "stream"],
} as const;

type Config = Static<typeof CONFIG>;

function checkConsumer({ name, config }: ConsumerInfo): void {
  const { ack_policy, max_deliver = -1, max_ack_pending = 0, headers_only, deliver_subject } = config;
  const bounded = max_ack_pending > 0 && max_ack_pending <= MAX_HELD_BY_NAMED_CONSUMER;
  if (ack_policy === "explicit" && max_deliver < 0 && bounded && !headers_only && !deliver_subject) return;
  throw new Error(
    `The consumer ${name} must be a pull consumer of whole messages, with explicit acknowledgement, no limit on deliveries, ` +
      `and a max_ack_pending of at most ${MAX_HELD_BY_NAMED_CONSUMER}.`,
  );
}

async function findConsumer(
  { core, jetstream, client }: NatsLink,
  config: Config,
  inputId: string,
): Promise<ConsumerInfo> {
  const { stream, subject = "", consumer, startAt } = config;
  const { consumers } = await jetstream.jetstreamManager(client, { checkAPI: false });
  if (consumer) return consumers.info(stream, consumer);
  const durable_name = `hookwright-${inputId}`;
  const filter: Partial<ConsumerConfig> = subject ? { filter_subject: subject } : {};
  const found = await consumers.info(stream, durable_name).catch((error: unknown) => {
    if (!(error instanceof jetstream.JetStreamApiError && error.code === jetstream.JetStreamApiCodes.ConsumerNotFound))
      throw error;
    return consumers.add(stream, {
      durable_name,
      ...filter,
      deliver_policy: startAt ?? "all",
      ack_policy: "explicit",
      ack_wait: core.nanos(ACK_WAIT_MS),
      max_ack_pending: MAX_HELD,
    });
  });
  if ((found.config.filter_subject ?? "") === subject) return found;
  return consumers.update(stream, durable_name, { filter_subject: subject });
}

function headersOf(message: JsMsg): [string, string][] {
  try {
    return [...(message.headers ?? [])].map(([name, [value = ""]]) => [name.toLowerCase(), value]);
  } catch {
    // The client cannot parse every header that the server stores, and such a record must not hold up the rest.
    return [];
  }
}

function recordOf(message: JsMsg, { stream, keyHeader = KEY_HEADER.default }: Config): InputRecord {
  const { seq, timestampNanos, subject, data } = message;
  const headers = new Map([...headersOf(message), ["nats-subject", subject]]);
  return {
    // A stream that is made again counts from 1 again, so the time at which it stored the record is part of the id.
    id: `${seq}@${timestampNanos}`,
    position: `${stream}@${seq}`,
    body: Buffer.from(data),
    headers: Object.fromEntries(headers),
    key: headers.get(keyHeader.toLowerCase()) || null,
  };
}

async function subscribe(link: NatsLink, config: Config, tools: InputTools, arrived: () => void): Promise<Consumer> {
  const { core, jetstream, client, socket } = link;
  const found = await findConsumer(link, config, tools.inputId);
  checkConsumer(found);
  const consumer = jetstream.jetstream(client).consumers.getConsumerFromInfo(found);

  const held = new Map<number, JsMsg>();
  let lastDelivery = found.delivered.consumer_seq;
  // Records that went to a reader which has since died come again only after the ack wait, behind newer ones. So while any
  // may be missing, nothing is stored until every record that awaits its acknowledgement is held here.
  let mayLackRecords = found.num_ack_pending > 0;
  let waitingSince: number | undefined;
  const maxWaitMs = MAX_ACK_WAITS * Math.max(ACK_WAIT_MS, core.millis(found.config.ack_wait ?? 0));

  async function holdsAll(): Promise<boolean> {
    mayLackRecords = false;
    waitingSince ??= performance.now();
    // They are listed first, since one that arrives meanwhile may not be in the server's count.
    const sequences = [...held.keys()];
    const { num_ack_pending, ack_floor } = await consumer.info();
    const lacking = sequences.filter((seq) => seq > ack_floor.stream_seq).length < num_ack_pending;
    mayLackRecords ||= lacking && performance.now() - waitingSince < maxWaitMs;
    if (!mayLackRecords) waitingSince = undefined;
    return !mayLackRecords;
  }

  const fitting = Math.floor(MAX_PULLED_BYTES / (client.info?.max_payload ?? MIB));
  const messages = await consumer.consume({
    max_messages: Math.max(1, Math.min(fitting, MAX_HELD, found.config.max_batch || MAX_HELD)),
    expires: 5 * SECOND,
    abort_on_missing_resource: true,
    callback(message) {
      const { deliverySequence } = message.info;
      mayLackRecords ||= deliverySequence !== lastDelivery + 1;
      lastDelivery = deliverySequence;
      held.set(message.seq, message);
      arrived();
    },
  });
  void messages.closed().then((error) => error && socket.end(error));

  return {
    async store() {
      if (held.size === 0 || (mayLackRecords && !(await holdsAll()))) return false;
      const batch = [...held.values()].sort((a, b) => a.seq - b.seq);
      await tools.accept(batch.map((message) => recordOf(message, config)));
      for (const message of batch) {
        message.ack();
        held.delete(message.seq);
      }
      return true;
    },
    async lag() {
      const { num_pending, num_ack_pending } = await consumer.info();
      return num_pending + num_ack_pending;
    },
  };
}

export const natsInput: InputKind = defineInput({
  kind: "nats",
  title: "NATS JetStream",
  config: CONFIG,
  exclusive: true,
  describe: (config) => addressOf(config, config.stream),

  check(config, { network }) {
    checkConfig(config, network);
    if (config.consumer && (config.subject || config.startAt === "new"))
      throw invalid(["config", "consumer"], "has its own subject and start, so it cannot be given with them");
  },

  read: (config, tools) =>
    consume(
      tools,
      (signal) => connectNats(config, tools.network, signal),
      (link, arrived) => subscribe(link, config, tools, arrived),
    ),
});
