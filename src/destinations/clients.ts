import type { AttemptError, SendResult } from "../domain/attempts/attempt.js";
import type { RetryAfter } from "../domain/attempts/retry-after.js";
import { HookwrightError, messageOf } from "../domain/errors.js";
import { MINUTE, SECOND } from "../domain/quantities.js";
import type { Destination } from "../engine/destination.js";
import { within } from "../runtime/deadline.js";
import { untraced } from "../runtime/tracing.js";
import { configMasker, type StoredConfig, wholeConfig } from "./config.js";
import type { DestinationClient, DestinationKind, DestinationTools } from "./destination-kind.js";
import { explain, isNetworkError } from "./http/failures.js";
import type { Tools } from "./kind.js";
import { messageMaker } from "./outgoing-message.js";

// Turns a kind's client into what the engine sends through, and decides when that client is opened and closed.

const IDLE_MS = MINUTE;
/** Beyond this many, opening a client closes the one that has been idle longest. The scheduler bounds the busy ones. */
const MAX_IDLE_CLIENTS = 500;
const MAX_CLOSING_MS = SECOND;
const TEST_TIMEOUT_MS = 10 * SECOND;
const MAX_TESTS_OF_OWNER = 5;

/** Describes a client's error for the attempt log, which customers read. */
export function explainClientError(error: unknown, config: StoredConfig): AttemptError {
  // A client wraps the error of its socket in one of its own.
  let cause = error;
  for (let depth = 0; depth < 5 && cause instanceof Error && !isNetworkError(cause); depth++) cause = cause.cause;
  const { code, message }: AttemptError =
    cause instanceof Error && isNetworkError(cause)
      ? explain(cause)
      : { code: "destination_error", message: messageOf(error) };
  return { code, message: configMasker(config)(message) };
}

/** A client that is opening or open. */
class Connection {
  readonly client: Promise<DestinationClient>;
  sends = 0;
  readonly #ending = new AbortController();
  #closed: Promise<void> | undefined;

  constructor(kind: DestinationKind, config: StoredConfig, tools: Promise<Omit<DestinationTools, "signal">>) {
    this.client = tools.then((given) => kind.open(wholeConfig(config), { ...given, signal: this.#ending.signal }));
  }

  /** Lets the client close in its own way first, and then destroys whatever sockets it has left. It never rejects. */
  close(): Promise<void> {
    const closing = (): Promise<unknown> => this.client.then((client) => client.close?.()).catch(() => {});
    this.#closed ??= within(MAX_CLOSING_MS, closing(), () => {}).then(() => this.#ending.abort());
    return this.#closed;
  }
}

export function clientDestination(kind: DestinationKind, tools: Tools): Destination {
  const { endpoint, credentials, sender, ownerIdOf, idleClients, settings } = tools;
  const config = credentials.config ?? { shown: {}, secrets: {} };
  const makeMessage = messageMaker(endpoint, credentials, settings.sendTracestate);
  const given = { network: sender.network, endpointId: endpoint.id, forCustomer: endpoint.ownerKind === "app" };
  let current: Connection | undefined;
  let idleTimer: NodeJS.Timeout | undefined;

  function notIdle(): void {
    clearTimeout(idleTimer);
    idleClients.delete(close);
  }

  async function close(): Promise<void> {
    const closing = current;
    current = undefined;
    notIdle();
    await closing?.close();
  }

  function take(): Connection {
    notIdle();
    if (!current && idleClients.size >= MAX_IDLE_CLIENTS) idleClients.values().next().value?.();
    current ??= new Connection(
      kind,
      config,
      ownerIdOf(endpoint).then((ownerId) => ({ ...given, ownerId })),
    );
    current.sends++;
    return current;
  }

  function giveBack(connection: Connection): void {
    if (--connection.sends > 0) return;
    if (connection !== current) return void connection.close();
    idleClients.add(close);
    idleTimer = setTimeout(close, IDLE_MS).unref();
  }

  const send: Destination["send"] = async (outgoing, signal): Promise<SendResult> => {
    const message = await makeMessage(outgoing);
    signal.throwIfAborted();
    const connection = take();
    const retire = (): void => {
      if (current === connection) current = undefined;
    };
    // A client whose send hangs is replaced, and is closed when its other sends have ended, so that it cannot send this one late.
    const abandon = (): void => {
      retire();
      giveBack(connection);
    };
    signal.addEventListener("abort", abandon);
    try {
      const client = await connection.client.catch((error: unknown) => {
        retire();
        throw error;
      });
      signal.throwIfAborted();
      const id = await client.send(message, signal);
      return { outcome: "delivered", log: { response: typeof id === "string" ? Buffer.from(id) : null } };
    } catch (error) {
      const log = { error: explainClientError(error, config) };
      // The error is known by its name, because a kind that the CLI has imported uses another copy of the class.
      const { name, waitMs } = Object(error) as Partial<RetryAfter>;
      if (name === "PermanentError") return { outcome: "rejected", log };
      return { outcome: "retry", log, ...(name === "RetryAfter" && { retryAfterMs: waitMs ?? 0 }) };
    } finally {
      signal.removeEventListener("abort", abandon);
      if (!signal.aborted) giveBack(connection);
    }
  };
  return { send, close };
}

/** How many tests each owner has under way. A customer can start them, and each may hold sockets until its timeout. */
const testsUnderWay = new Map<string, number>();

function countTest(ownerId: string, change: 1 | -1): void {
  const count = (testsUnderWay.get(ownerId) ?? 0) + change;
  if (count > MAX_TESTS_OF_OWNER)
    throw new HookwrightError(
      "overloaded",
      `${MAX_TESTS_OF_OWNER} connections are being tested already. Wait for those.`,
    );
  if (count === 0) testsUnderWay.delete(ownerId);
  else testsUnderWay.set(ownerId, count);
}

/** Opens a client only to test it, and gives the error if that fails. */
export async function testConnection(
  kind: DestinationKind,
  config: StoredConfig,
  tools: Omit<DestinationTools, "signal">,
): Promise<AttemptError | null> {
  countTest(tools.ownerId, 1);
  const connection = untraced(() => new Connection(kind, config, Promise.resolve(tools)));
  const testing = connection.client
    .then((client) => untraced(() => client.test?.(AbortSignal.timeout(TEST_TIMEOUT_MS))))
    .then(
      () => null,
      (error: unknown) => explainClientError(error, config),
    );
  const timedOut: AttemptError = {
    code: "timeout",
    message: `Timed out: there was no answer within ${TEST_TIMEOUT_MS / SECOND} seconds.`,
  };
  return within(TEST_TIMEOUT_MS, testing, () => timedOut).finally(() => {
    countTest(tools.ownerId, -1);
    void connection.close();
  });
}
