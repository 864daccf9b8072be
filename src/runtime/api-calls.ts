import { setTimeout } from "node:timers/promises";
import { messageOf } from "../domain/errors.js";
import { MINUTE } from "../domain/quantities.js";

// The reconcilers and the Svix import share this code. Both call another service's API, with the operator's key.

/** A call that is told to wait longer than this is not retried, and is left to a later run. */
const MAX_WAIT_MS = 5 * MINUTE;

export type Wait = (ms: number, signal: AbortSignal) => Promise<void>;

export const sleep: Wait = (ms, signal) => setTimeout(ms, undefined, { signal });

/** Says whether a URL is on this machine, so that a key sent to it over plain HTTP stays off the network. */
export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** `fetch` says only that it failed, and keeps the reason in `cause`. */
export function whyFetchFailed(error: unknown): string {
  return (error instanceof Error && messageOf(error.cause ?? "")) || messageOf(error);
}

interface Retrying<Outcome> {
  tryOnce(): Promise<Outcome>;
  /** Gives the least time to wait before another try, or undefined if there is to be none. */
  retryInMs(outcome: Outcome, tries: number): number | undefined;
  firstBackoffMs: number;
  wait: Wait;
  signal: AbortSignal;
}

/** Tries a call with exponential backoff, and resolves to the outcome of the last try, good or bad. */
export async function withRetries<Outcome>(retrying: Retrying<Outcome>): Promise<Outcome> {
  const { tryOnce, retryInMs, firstBackoffMs, wait, signal } = retrying;
  for (let tries = 1; ; tries++) {
    signal.throwIfAborted();
    const outcome = await tryOnce();
    const leastMs = retryInMs(outcome, tries);
    if (leastMs === undefined || leastMs > MAX_WAIT_MS) return outcome;
    // The backoff has jitter, so that callers which share a key do not all come back at once.
    const backoffMs = Math.round(firstBackoffMs * 2 ** (tries - 1) * (1 + Math.random() / 2));
    await wait(Math.max(leastMs, backoffMs), signal);
  }
}
