import type { IncomingMessage } from "node:http";
import type { ChunkSource } from "../../runtime/bodies/held-body.js";

/** What a host's server tells about a request that it hands to a mount. */
export interface Hosted {
  /** The request in the host's own form, which `authenticate` gets. */
  request: unknown;
  /** The path and the query, with the base path. */
  target: string;
  /** Hands a request that is for none of our routes back to the host. */
  next?: (() => void) | undefined;
  /** The mount had been closed when the request came. */
  closed?: boolean;
  /** This is set if the host has already read the body. */
  consumed?: ConsumedBody | undefined;
}

/** What is left of a body that the host has read. */
export interface ConsumedBody {
  /** The bytes, if the host has kept them. */
  bytes?: Buffer | undefined;
  /** What the host's parser made of them. */
  parsed?: unknown;
  /** A sentence that tells the host's programmer how to leave the body to us. */
  advice: string;
}

const HOSTED = new WeakMap<IncomingMessage, Hosted>();

export const hostedOf = (request: IncomingMessage): Hosted | undefined => HOSTED.get(request);

export const markHosted = (request: IncomingMessage, hosted: Hosted): void => void HOSTED.set(request, hosted);

/** Gives the bytes that the host has kept as a body's one chunk. If it has kept none, it throws what `lost` makes. */
export const keptChunks =
  ({ bytes, advice }: ConsumedBody, lost: (message: string) => Error): ChunkSource =>
  async (take) => {
    if (!bytes) throw lost(lostBytes(advice));
    take(bytes);
  };

export const lostBytes = (advice: string): string =>
  `A body parser has already read this request, and this route needs its exact bytes. ${advice}`;
