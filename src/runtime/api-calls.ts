import { setTimeout } from "node:timers/promises";
import { messageOf } from "../domain/errors.js";
import { formatSize, MINUTE } from "../domain/quantities.js";
import { VERSION } from "../domain/version.js";
import { readAll } from "./streams.js";

// The reconcilers and the Svix import share this code. Both call another service's API, with the operator's key.

/** A call that is told to wait longer than this is not retried, and is left to a later run. */
const MAX_WAIT_MS = 5 * MINUTE;
export const USER_AGENT = `Hookwright/${VERSION}`;

export type Wait = (ms: number, signal: AbortSignal) => Promise<void>;

export const sleep: Wait = (ms, signal) => setTimeout(ms, undefined, { signal });

/** Says whether a URL is on this machine, so that a key sent to it over plain HTTP stays off the network. */
export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** The outcome of one try. If no whole reply came, the status is 0 and the text is the reason. */
export interface Reply {
  status: number;
  headers: Headers;
  text: string;
  tooLarge?: boolean;
}

interface ApiCall {
  send(): Promise<Response>;
  /** Gives the least time to wait before another try, or undefined if there is to be none. */
  retryInMs(reply: Reply, tries: number): number | undefined;
  maxResponseBytes: number;
  firstBackoffMs: number;
  wait: Wait;
  signal: AbortSignal;
}

async function tryOnce({ send, maxResponseBytes, signal }: ApiCall): Promise<Reply> {
  const tooLarge = new Error(`the reply is larger than ${formatSize(maxResponseBytes)}`);
  try {
    const { status, headers, body } = await send();
    return { status, headers, text: String(await readAll(body, maxResponseBytes, () => tooLarge)) };
  } catch (error) {
    signal.throwIfAborted();
    // `fetch` says only that it failed, and keeps the reason in `cause`.
    const text = (error instanceof Error && messageOf(error.cause ?? "")) || messageOf(error);
    return { status: 0, headers: new Headers(), text, tooLarge: error === tooLarge };
  }
}

/** Tries a call with exponential backoff, and resolves to the last reply, good or bad. */
export async function callApi(call: ApiCall): Promise<Reply> {
  const { retryInMs, firstBackoffMs, wait, signal } = call;
  for (let tries = 1; ; tries++) {
    signal.throwIfAborted();
    const reply = await tryOnce(call);
    const leastMs = retryInMs(reply, tries);
    if (leastMs === undefined || leastMs > MAX_WAIT_MS) return reply;
    // The backoff has jitter, so that callers which share a key do not all come back at once.
    const backoffMs = Math.round(firstBackoffMs * 2 ** (tries - 1) * (1 + Math.random() / 2));
    await wait(Math.max(leastMs, backoffMs), signal);
  }
}
