import type { Key } from "./keys.js";
import type { Received } from "./received.js";

export interface Outgoing {
  id: string;
  /** Seconds since 1970. */
  timestamp: number;
  body: string | Uint8Array;
  eventType?: string | undefined;
}

/** What a request's headers assert, before any key has been tried. */
export interface Assertion {
  /** Absent where the scheme signs no time. */
  timestamp?: string | undefined;
  signedBy(key: Key): Promise<boolean>;
}

export type Keys = readonly [newest: Key, ...older: Key[]];

export interface Scheme {
  /** Whether one request has room for a signature from each key. If not, `sign` uses the newest. */
  carriesSeveral: boolean;
  /** The headers that `sign` writes. */
  headerNames: readonly string[];
  signingKey(secret: string): Key;
  verifyingKey(secret: string): Key;
  sign(outgoing: Outgoing, keys: Keys): Promise<Record<string, string>>;
  read(request: Received): Assertion;
}
