import type { FastifyReply, FastifyRequest } from "fastify";
import { hashToken } from "../access/issuing.js";
import type { Permission } from "../access/permissions.js";
import { PORTAL_TOKEN_PREFIX } from "../access/portal.js";
import type { Outcome } from "../access/principals.js";
import { type AuthenticatedPrincipal, Authenticator, type Caller, CHECK_EVERY_MS } from "../access/principals.js";
import { SESSION_TOKEN_PREFIX } from "../access/sign-in/session-holders.js";
import type { SignInSettings } from "../access/sign-in/sign-in-settings.js";
import { SECOND } from "../domain/quantities.js";
import { POLLER_TOKEN_PREFIX } from "../endpoints/poller.js";
import type { Hookwright } from "../hookwright.js";
import { clientAddress } from "../receiving/ingest/request.js";
import { within } from "../runtime/deadline.js";
import { ownerInPath } from "./api.js";
import { HttpError } from "./errors.js";
import type { Credential, Exposure } from "./exposure.js";
import { sessionTokenOf } from "./sign-in/cookie.js";
import { HOST_SIGN_IN_HEADER, personFromHost } from "./sign-in/host-sign-in.js";

const NO_TOKEN = "Send a token as Authorization: Bearer <token>.";
const WRONG_TOKEN = "The token is unknown, has expired or been revoked, or is not for this route.";
const LIMITED = "The token was not accepted, and too many wrong tokens have come from this address. Check the token.";

const MAX_SCRAPER_WAIT_MS = 2 * SECOND;

export interface Identify {
  /** Finds out who makes a request, and rejects if nobody can be found. */
  (request: FastifyRequest, reply: FastifyReply, access: Permission["access"]): Promise<AuthenticatedPrincipal>;
  /** Answers the requests that are being slowed, so that they do not hold up the server's closing. */
  close(): void;
}

/** Each part is worked out only when it is read, since a valid token usually needs none. */
class RequestCaller implements Caller {
  readonly #request: FastifyRequest;
  readonly #hooks: Hookwright;
  // The socket forgets its peer when it closes, and a guesser could hang up before its failure is counted.
  readonly #peer: string | undefined;
  readonly connection: object;
  readonly log: Caller["log"];

  constructor(request: FastifyRequest, hooks: Hookwright) {
    this.#request = request;
    this.#hooks = hooks;
    this.#peer = request.socket.remoteAddress;
    this.connection = request.socket;
    this.log = request.log;
  }

  get address(): Caller["address"] {
    return clientAddress({ peer: this.#peer, headers: this.#request.headers }, this.#hooks.trustProxy);
  }

  get poller(): Caller["poller"] {
    const request = this.#request;
    const owner = request.routeOptions.config.poller ? ownerInPath(request) : undefined;
    return owner && { owner, ref: (request.params as { poller_id: string }).poller_id };
  }
}

/** Metrics matter most while the database is down, so a token that was valid before may go on scraping. */
function orLastScraper(checking: Promise<Outcome>, { holders }: Hookwright, token: string): Promise<Outcome> {
  const known = holders.tokens.lastScraper(hashToken(token));
  if (!known) return checking;
  return within(
    MAX_SCRAPER_WAIT_MS,
    checking.catch(() => known),
    () => known,
  );
}

function credentialOf(token: string): Credential {
  if (token.startsWith(PORTAL_TOKEN_PREFIX)) return "portal";
  if (token.startsWith(SESSION_TOKEN_PREFIX)) return "session";
  return token.startsWith(POLLER_TOKEN_PREFIX) ? "poller" : "token";
}

export interface IdentifyOptions {
  /** An admin token that is accepted as well as the stored ones. */
  adminToken?: string | undefined;
  /** Without these, the server signs nobody in through a provider, and accepts no session. */
  signIn?: SignInSettings | undefined;
  /** The host's own sign-in, which gets a request in the host's form. */
  authenticate?: ((request: unknown) => unknown) | undefined;
}

export function createIdentify(hooks: Hookwright, exposure: Exposure, options: IdentifyOptions): Identify {
  const { adminToken, signIn, authenticate } = options;
  const authenticator = new Authenticator(hooks.holders, exposure.has("api", "metrics") ? adminToken : undefined);
  let closing = false;

  function takes(credential: Credential, request: FastifyRequest): boolean {
    if (credential === "session" && !signIn) return false;
    return exposure.takes(credential, request.routeOptions.config);
  }

  async function identify(
    request: FastifyRequest,
    reply: FastifyReply,
    access: Permission["access"],
  ): Promise<AuthenticatedPrincipal> {
    // The host's sign-in may use the Authorization header itself, so that is not read as one of our tokens.
    if (authenticate && HOST_SIGN_IN_HEADER in request.headers) {
      reply.header("cache-control", "no-store");
      return personFromHost(request, authenticate, hooks.publicUrl);
    }
    const { authorization } = request.headers;
    // A token wins over the cookie, so that a portal link shows a member of staff only what its customer sees.
    const token = authorization === undefined ? sessionTokenOf(request) : /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (token === undefined) throw new HttpError(401, "authentication_failed", NO_TOKEN);
    // A token of a part that is not exposed is never looked up, so nobody can learn here whether it is valid.
    if (!takes(credentialOf(token), request)) throw new HttpError(401, "authentication_failed", WRONG_TOKEN);
    const checking = authenticator.authenticate(token, new RequestCaller(request, hooks));
    const outcome = await (access === "metrics" ? orLastScraper(checking, hooks, token) : checking);
    // A connection that is kept alive would hold up the server's closing.
    if (closing) reply.header("connection", "close");
    if (outcome === "wrong") throw new HttpError(401, "authentication_failed", WRONG_TOKEN);
    if (outcome !== "limited") return outcome;
    reply.header("retry-after", CHECK_EVERY_MS / SECOND);
    throw new HttpError(429, "rate_limited", LIMITED);
  }

  function close(): void {
    closing = true;
    authenticator.close();
  }

  return Object.assign(identify, { close });
}
