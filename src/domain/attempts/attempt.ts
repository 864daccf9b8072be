import { KIB } from "../quantities.js";

export const MAX_RESPONSE_BYTES = 16 * KIB;

/** Why an attempt failed, where its status code does not say. */
export type AttemptErrorCode =
  | "dns"
  | "connection_refused"
  | "connection_reset"
  | "connection_failed"
  | "tls"
  | "timeout"
  | "blocked_address"
  | "proxy"
  | "invalid_response"
  | "destination_error"
  | "oauth_error"
  | "script_error"
  | "handler_error"
  | "permanent_error"
  | "retry_after"
  | "rolled_back"
  | "lease_lost"
  | "interrupted"
  | "internal";

/** Why no response, or no whole response, came. */
export interface AttemptError {
  code: AttemptErrorCode;
  message: string;
}

/** What the attempt log keeps of one try. */
export interface AttemptLog {
  /** Where the message went. It must hold no secret, since customers read it. */
  url: string;
  /** The HTTP status, or 0 if nothing answered. Other destinations are logged with `DELIVERED_STATUS` or 0. */
  statusCode: number;
  response: Uint8Array | null;
  error: AttemptError | null;
  durationMs: number;
}

/** What came of sending one message. A failure is data here, and not an exception. */
export interface SendResult {
  /**
   * `delivered` means that the other side has said so. `retry` follows the retry schedule. `rejected` fails this
   * delivery for good, and `gone` disables the endpoint as well.
   */
  outcome: "delivered" | "retry" | "rejected" | "gone";
  /** The dispatcher fills in what is left out. */
  log: Partial<AttemptLog>;
  /** The other side has asked not to be tried again for this long. */
  retryAfterMs?: number;
  /** A handler has asked to run again after this long, at no cost in retry steps. */
  delayMs?: number;
  /** The reason that a rejected delivery ends with, if that is not `rejected`. */
  reason?: "configuration" | "permanent_error";
  /** See `causeOf` for the default. */
  cause?: FailureCause;
  /** Whether a handler's transaction has touched the run, and so may still hold its lock. */
  touched?: boolean;
}

/**
 * What a failure says about the endpoint. A `message` that it has read and refused says nothing about the next one.
 * Any other failure counts toward probing and disabling, and `overload` also lowers how many are sent at once.
 */
export type FailureCause = "message" | "endpoint" | "overload";

export function causeOf({ outcome, cause }: Pick<SendResult, "outcome" | "cause">): FailureCause {
  return cause ?? (outcome === "rejected" ? "message" : "overload");
}

export function succeeded({ statusCode }: Pick<AttemptLog, "statusCode">): boolean {
  return statusCode >= 200 && statusCode < 300;
}

export const SHUTDOWN: AttemptError = {
  code: "interrupted",
  message: "Hookwright shut down before the endpoint answered.",
};

export const LEASE_LOST: AttemptError = {
  code: "interrupted",
  message: "The process that held this delivery stopped before it recorded a result. The request may have been sent.",
};

/** A success that has no HTTP status, such as a handler's, is logged with this one. */
export const DELIVERED_STATUS = 200;
