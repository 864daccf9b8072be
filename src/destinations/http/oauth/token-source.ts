import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type AttemptError, SHUTDOWN } from "../../../domain/attempts/attempt.js";
import type { AccessToken, Oauth } from "../../../domain/authentication.js";
import { formatDuration, SECOND } from "../../../domain/quantities.js";
import type { Tools } from "../../kind.js";
import { type ClientTls, tokenServerTls } from "../client-tls.js";
import type { Target } from "../target.js";
import type { StoredOauth, TokenChange } from "./stored-tokens.js";
import { MAX_REPLY_BYTES, readTokenReply, type TokenReply } from "./token-reply.js";
import { tokenRequest } from "./token-request.js";

/** A refresh outlasts the attempts that wait for it, because its answer may hold the only copy of the next refresh token. */
const REFRESH_TIMEOUT_MS = 30 * SECOND;
const CLAIM_MS = REFRESH_TIMEOUT_MS + 10 * SECOND;
const POLL_MS = 100;

/** An access token, with the other secrets that a response must not repeat. */
export type Token = AccessToken & { secrets: string[] };

const failure = (reason: string): AttemptError => ({ code: "oauth_error", message: `No OAuth token. ${reason}` });

const CHANGED: AttemptError = {
  code: "interrupted",
  message: "The endpoint's OAuth changed before the request was sent.",
};
const IN_DOUBT = failure(
  "A process stopped in the middle of a refresh, so the refresh token may have been spent. Save the endpoint's OAuth to try it again, or give a new one.",
);

const refreshTokenIn = ({ oauth, tokens }: StoredOauth): string | null =>
  tokens?.refresh ?? oauth?.refreshToken ?? null;

/**
 * Gets an endpoint's access tokens. Its sends share one fetch, and its nodes share the token through the database. A node
 * writes a claim there before it sends a refresh token, so that no other sends the same one.
 */
export class TokenSource {
  readonly #oauth: Oauth;
  readonly #tools: Tools;
  readonly #target: Target;
  #tls: ClientTls | undefined;
  #current: Token | undefined;
  #refused: Token | undefined;
  #pending: Promise<Token | AttemptError> | undefined;
  /** A change that has yet to be stored. It is kept through a fault of the database, since it may hold a refresh token. */
  #unstored: TokenChange | undefined;
  #closed = false;

  constructor(oauth: Oauth, target: Target, tools: Tools) {
    this.#oauth = oauth;
    this.#target = target;
    this.#tools = tools;
  }

  async get(timeoutMs: number): Promise<Token | AttemptError> {
    if (this.#current && this.#current.renewAt > this.#tools.clock.now()) return this.#current;
    this.#pending ??= this.#obtain(timeoutMs).finally(() => {
      this.#pending = undefined;
    });
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<AttemptError>((resolve) => {
      const error = failure(`Timed out: the token server did not answer within ${formatDuration(timeoutMs)}.`);
      timer = setTimeout(resolve, timeoutMs, error);
    });
    return Promise.race([this.#pending, late]).finally(() => clearTimeout(timer));
  }

  /** Stops using a token that the endpoint has refused. One that has been replaced already changes nothing. */
  refuse(token: Token): void {
    if (token === this.#current) [this.#current, this.#refused] = [undefined, token];
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#pending?.catch(() => {});
    await this.#store();
  }

  async #store(): Promise<void> {
    if (this.#unstored) await this.#tools.changeTokens(this.#tools.endpoint, this.#unstored);
    this.#unstored = undefined;
  }

  #usable(access: AccessToken | undefined): access is AccessToken {
    if (!access || access.renewAt <= this.#tools.clock.now()) return false;
    return access.value !== this.#refused?.value || access.renewAt !== this.#refused.renewAt;
  }

  #use(access: AccessToken, ...refreshTokens: (string | null | undefined)[]): Token {
    const secrets = [this.#oauth.clientSecret, this.#refused?.value, ...refreshTokens].flatMap(
      (secret) => secret ?? [],
    );
    this.#current = { ...access, secrets };
    return this.#current;
  }

  async #obtain(timeoutMs: number): Promise<Token | AttemptError> {
    const { endpoint, changeTokens, clock, sender } = this.#tools;
    await this.#store();
    const id = randomUUID();
    const claiming: TokenChange = ({ oauth, tokens = {} }) => {
      if (!oauth?.refreshToken || !isDeepStrictEqual(oauth, this.#oauth) || this.#usable(tokens.access))
        return undefined;
      if (tokens.claim && (tokens.claim.until > clock.now() || !tokens.reusable)) return undefined;
      // A claim whose write fails may have been committed all the same, and must then be given up.
      this.#unstored = (stored) =>
        stored.tokens?.claim?.id === id ? { ...stored.tokens, claim: undefined } : undefined;
      return { ...tokens, claim: { id, until: clock.now() + CLAIM_MS } };
    };
    for (let polls = 0; polls <= CLAIM_MS / POLL_MS; polls++) {
      if (this.#closed || sender.isClosed()) return SHUTDOWN;
      const stored = await changeTokens(endpoint, claiming);
      const { access, claim } = stored.tokens ?? {};
      // The tokens of new settings may be meant for a new URL, which this destination does not have.
      if (!isDeepStrictEqual(stored.oauth, this.#oauth)) return CHANGED;
      if (claim?.id === id) return this.#fetch(refreshTokenIn(stored), id, REFRESH_TIMEOUT_MS);
      if (this.#usable(access)) return this.#use(access, refreshTokenIn(stored));
      if (!this.#oauth.refreshToken) return this.#fetch(null, id, timeoutMs);
      if (claim && claim.until <= clock.now() && !stored.tokens?.reusable) return IN_DOUBT;
      await sleep(POLL_MS);
    }
    return failure("Another process is still asking for one.");
  }

  async #fetch(refreshToken: string | null, claimId: string, timeoutMs: number): Promise<Token | AttemptError> {
    const { sender, clock, credentials } = this.#tools;
    const { origin, pathname, search } = new URL(this.#oauth.tokenUrl);
    if (origin === this.#target.origin) this.#tls = this.#target.tls;
    else if (credentials.mtls) this.#tls ??= tokenServerTls(credentials.mtls, this.#oauth.byCustomer);
    const { secrets, ...request } = await tokenRequest(this.#oauth, refreshToken);
    const askedAt = clock.now();
    // The connection is new, since a request that met a stale one could not safely be repeated.
    const connection = { origin, tls: this.#tls, fresh: true, timeoutMs, maxResponseBytes: MAX_REPLY_BYTES };
    const sent = await sender.send({ ...request, ...connection, path: pathname + search });
    const reply = readTokenReply(sent, askedAt, secrets);
    if (refreshToken || "access" in reply) this.#unstored = this.#recording(reply, refreshToken, claimId);
    await this.#store();
    if ("access" in reply) return this.#use(reply.access, refreshToken, reply.refresh);
    return sent.error?.code === "interrupted" ? sent.error : failure(reply.reason);
  }

  /** Gives the change that stores a reply, in an endpoint that may have been edited since the request. */
  #recording(reply: TokenReply, sent: string | null, claimId: string): TokenChange {
    return (stored) => {
      if (!stored.oauth || refreshTokenIn(stored) !== sent) return undefined;
      const tokens = { ...stored.tokens };
      if ("access" in reply && isDeepStrictEqual(stored.oauth, this.#oauth)) tokens.access = reply.access;
      if (sent === null) return tokens;
      if ("access" in reply || reply.refresh) {
        tokens.refresh = reply.refresh ?? sent;
        tokens.reusable = tokens.refresh === sent;
      }
      // Even after a lost answer the token is tried again. If it was spent, nobody has the next one, so that can do no harm.
      if (tokens.claim?.id === claimId) tokens.claim = undefined;
      return tokens;
    };
  }
}
