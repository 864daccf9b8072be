import { retryAfterMs } from "../domain/attempts/retrying.js";
import { messageOf } from "../domain/errors.js";
import { MIB, SECOND } from "../domain/quantities.js";
import { callApi, sleep, USER_AGENT, type Wait } from "../runtime/api-calls.js";

export const MAX_IN_FLIGHT = 8;
const MAX_TRIES = 8;
// Until the server has answered once, a failure most likely means a wrong URL, which should be reported quickly.
const MAX_TRIES_UNANSWERED = 2;
const MAX_FAILURES_IN_A_ROW = 5;
const FIRST_BACKOFF_MS = 250;
const TIMEOUT_MS = 30 * SECOND;
const MAX_REPLY_BYTES = 64 * MIB;
const REGIONS = ["us", "eu", "in", "ca", "au"];

/** Returns hosted Svix's URL for a token, which names its region after its first dot. */
export function hostedUrl(token: string): string | undefined {
  const region = REGIONS.find((name) => name === token.split(".")[1]);
  return region && `https://api.${region}.svix.com`;
}

/** A failed request to Svix. The message never quotes a reply, which may hold a secret. */
export class SvixError extends Error {
  override readonly name = "SvixError";
  /** The HTTP status, or 0 if there was no usable reply. */
  readonly status: number;

  constructor(message: string, status = 0) {
    super(message);
    this.status = status;
  }
}

export interface SvixAccess {
  /** The API's address, without a trailing slash. */
  url: string;
  token: string;
  /** Replaces the wait between tries, for tests. */
  wait?: Wait | undefined;
}

const isTransient = (status: number): boolean => [0, 408, 429].includes(status) || (status >= 500 && status !== 501);

/** Reads from Svix's API, with retries and a bound on requests in flight. It never changes anything there. */
export class SvixClient {
  readonly #access: SvixAccess;
  readonly #stop = new AbortController();
  readonly #queue: (() => void)[] = [];
  #inFlight = 0;
  #answered = false;
  #failuresInARow = 0;

  constructor(access: SvixAccess) {
    this.#access = access;
  }

  /** Aborts, with the cause, when further requests are pointless. */
  get stopped(): AbortSignal {
    return this.#stop.signal;
  }

  stop(cause: unknown): void {
    this.#stop.abort(cause);
  }

  /** A 401 stops the whole run, unless the route is `internal`: Svix may keep such a one from a token that is good. */
  async get<Body>(path: string, check: (value: unknown) => Body, { internal = false } = {}): Promise<Body> {
    // A request still counts as in flight while it waits to be retried, so a rate limit slows the whole import.
    if (this.#inFlight === MAX_IN_FLIGHT) await new Promise<void>((resume) => this.#queue.push(resume));
    else this.#inFlight++;
    try {
      return await this.#ask(path, check, internal);
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#inFlight--;
    }
  }

  async #ask<Body>(path: string, check: (value: unknown) => Body, internal: boolean): Promise<Body> {
    const { status, text } = await callApi({
      send: () => this.#send(path),
      retryInMs: (last, tries) =>
        isTransient(last.status) && tries < (this.#answered ? MAX_TRIES : MAX_TRIES_UNANSWERED)
          ? retryAfterMs(last.headers.get("retry-after"), Date.now())
          : undefined,
      maxResponseBytes: MAX_REPLY_BYTES,
      firstBackoffMs: FIRST_BACKOFF_MS,
      wait: this.#access.wait ?? sleep,
      signal: this.stopped,
    });
    const route = `GET ${path.split("?", 1)[0]}`;
    const failure = status
      ? new SvixError(`Svix answered ${route} with ${status}.`, status)
      : new SvixError(`${this.#access.url} did not answer ${route}: ${text}.`);
    if (status === 401 && !internal) this.stop(new SvixError("Svix refused the token. Check it, and the URL.", status));
    this.#failuresInARow = isTransient(status) ? this.#failuresInARow + 1 : 0;
    if (this.#failuresInARow === MAX_FAILURES_IN_A_ROW) this.stop(failure);
    if (status !== 200) throw failure;
    try {
      return check(JSON.parse(text));
    } catch (error) {
      if (error instanceof SyntaxError)
        throw new SvixError(`The reply to ${route} is not JSON. Check that the URL is that of Svix's API.`);
      const fault = JSON.stringify(messageOf(error).slice(0, 200));
      throw new SvixError(`The reply to ${route} is not what Svix's API gives: ${fault}.`);
    }
  }

  async #send(path: string): Promise<Response> {
    const { url, token } = this.#access;
    const response = await fetch(url + path, {
      headers: { authorization: `Bearer ${token}`, accept: "application/json", "user-agent": USER_AGENT },
      // Redirects are not followed, so that the token goes only to the address that the operator gave.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    this.#answered = true;
    return response;
  }
}
