import type { Answer } from "../../signatures/provider.js";
import type { Fetcher } from "../../signatures/scheme.js";

export interface InboundRequest {
  method: string;
  /** The public URL that the provider called, with its query. */
  url: string;
  /** The headers, with their names in lower case. */
  headers: Readonly<Record<string, string | string[] | undefined>>;
  /** The body, decompressed if it had a content coding. */
  body: Buffer;
  /** The bytes as they came, if they had a content coding. A provider may have signed either form. */
  packed?: Buffer | undefined;
}

/** One event of a request. Its text is well formed, and has no control character. */
export interface InboundEvent {
  /** The provider's id for the event, of at most 1,024 characters. */
  id: string | null;
  /** A key of at most 256 characters that only this event's repeats share, or null if there is no sure one. */
  dedupeKey: string | null;
  /** What tells events apart, if different ones can share that key. */
  variant: string | null;
  /** The event type, of at most 256 characters. It is `unknown` if the request does not say. */
  type: string;
  body: Buffer;
  contentType: string;
  /** The headers that describe the event: none that carries a secret or a signature, or belongs to the connection. */
  headers: Record<string, string>;
  /** The query as it was sent, without the question mark and without any token of ours. */
  query: string | null;
  /** Names the provider's tenant that the event belongs to, in at most 256 characters. */
  account: string | null;
  /** Names the thing that the event is about, in at most 256 characters. */
  resourceKey: string | null;
  lacksVersion?: boolean | undefined;
  /** A finite number that rises with each change to the resource. A time is in milliseconds. */
  version: number | null;
  occurredAt: number | null;
  /** The parsed body, or undefined if it has no parsed form. */
  payload: unknown;
  /** Why the body cannot be parsed. It quotes nothing of the body. */
  invalid: string | null;
}

/** What a verified request amounts to. A handshake has no events. */
export interface Reading {
  events: InboundEvent[];
  /** The reply that the provider needs, or null if it takes the usual JSON acknowledgement. */
  reply: Answer | null;
  /** A signed value that may come with only one body, in a scheme whose signature does not cover the event. */
  nonce: string | null;
  /** The secret that a handshake has brought to a source that waits for one. It must be stored before the reply is sent. */
  brought?: BroughtSecret;
}

export interface BroughtSecret {
  secret: string;
  shown: boolean;
}

/** Says that a request can be neither accepted nor refused yet. The answer is a 503, so that the provider sends it again. */
export class NotReady extends Error {}

/** One source's way of reading requests. */
export interface Reader {
  methods: readonly string[];
  /** The provider's own reply to a request that does not verify, if it has one. */
  refusal: Answer | undefined;
  /** Whether the source has no secret yet, and takes the one that a handshake brings. */
  awaitsHandshake: boolean;
  /** Verifies a request and finds its events. Whatever it holds, this rejects only with `VerificationError` or `NotReady`. */
  read(request: InboundRequest, now: number, fetcher?: Fetcher): Promise<Reading>;
  /**
   * Finds the events in a body that did not come by webhook, and so has no signature. The body is read as JSON, or by its
   * content type if `form` is `as sent`.
   */
  describe(body: Buffer, headers: Record<string, string>, form?: "as sent"): InboundEvent[];
}
