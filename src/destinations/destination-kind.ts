import type { Static } from "typebox";
import type { ConfigSchema } from "./config.js";
import type { Network } from "./network.js";

// This is the public interface of a destination that is not HTTP. Our own queues and buckets use it too.

/** One message, ready to be sent. */
export interface OutgoingMessage {
  id: string;
  type: string;
  /** When the event happened, or else when it was published. */
  time: Date;
  /** Messages that share this key are given one at a time, in order. At an `ordered` endpoint, it is the id of that. */
  orderingKey: string | null;
  /** The exact bytes to send, after any transformation. */
  body: Buffer;
  contentType: string;
  /** The id, signature, type, time, content type and trace, and then any others. Names are in lower case, and the most needed come first. */
  headers: Record<string, string>;
  /** This is the message's id, unless a target that drops repeats must not drop this one: a replay, or a transformed body. */
  deduplicationId: string;
}

/** What sends one endpoint's messages from one process. */
export interface DestinationClient {
  /**
   * Sends one message, and resolves only when the other side has stored it. It may resolve to the other side's id for it,
   * which the attempt log keeps. Several sends may be in flight.
   *
   * Throw to have it retried, or throw a `PermanentError` if this message can never be taken, as when it is too large.
   * `signal` aborts at the endpoint's timeout and at shutdown.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that returns nothing must fit.
  send(message: OutgoingMessage, signal: AbortSignal): Promise<string | undefined | void>;
  /** Checks, without sending a message, that the target can be reached with this configuration. It throws if not. */
  test?(signal: AbortSignal): Promise<unknown>;
  /** Frees its connections. It is called when the endpoint has changed or is idle, after a send has timed out, and at shutdown. */
  close?(): unknown;
}

/** What a kind is given to open a client with. */
export interface DestinationTools {
  /** Opens sockets and makes HTTP requests through the address guard, and through any egress proxy. */
  network: Network;
  /** The id of the endpoint's application, source or group. */
  ownerId: string;
  /** The id of the endpoint, or null while a configuration that has not been saved is tested. */
  endpointId: string | null;
  /** Whether the endpoint is an application's. Such an endpoint must never use the host's own credentials. */
  forCustomer: boolean;
  /** It aborts when the client is closed, or is no longer wanted while it opens. */
  signal: AbortSignal;
}

/** A kind of endpoint that is made with `{ kind, config }`. */
export interface DestinationKind<Schema extends ConfigSchema = ConfigSchema> {
  /** The name that users give as `kind`. */
  kind: string;
  /** The name that people see, such as "Amazon SQS". */
  title: string;
  config: Schema;
  /** Whether it opens every socket through `tools.network`. Only such a kind can be offered to customers. */
  guarded?: boolean | undefined;
  /** Names the target in lists and logs, such as `nats://host/subject`. Customers read it, so it must hold no secret. */
  describe?(config: Static<Schema>): string;
  /** Checks what the schema cannot, when the endpoint is saved. It throws to refuse. */
  check?(config: Static<Schema>, tools: Pick<DestinationTools, "network" | "forCustomer">): void;
  /** Gives values that a user must copy to the other side, by their labels. A form shows them. */
  setup?(ownerId: string): Record<string, string>;
  /** Makes a client. It is called at the first send, and again after the client has been closed or has failed to open. */
  open(config: Static<Schema>, tools: DestinationTools): DestinationClient | Promise<DestinationClient>;
}

/**
 * Describes a kind of endpoint of your own, for `open({ destinations })`. The type of `config` is inferred from its schema.
 *
 * @example
 * const files = defineDestination({
 *   kind: "files",
 *   title: "A folder",
 *   config: { type: "object", properties: { folder: { type: "string" } }, required: ["folder"] },
 *   open: ({ folder }) => ({ send: async ({ id, body }) => console.log(folder, id, body.length) }),
 * });
 */
export function defineDestination<const Schema extends ConfigSchema>(kind: DestinationKind<Schema>): DestinationKind {
  return kind as unknown as DestinationKind;
}
