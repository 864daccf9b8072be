import pg from "pg";
import { closedError } from "../../domain/errors.js";
import { untraced } from "../../runtime/tracing.js";
import { brokeTheConnection, classified, lostARace, sqlStateOf, unavailable } from "./errors.js";
import { type Clients, ignoreError, type PoolClient } from "./pool.js";
import { DURABLE } from "./queue/endings.js";

const MAX_TRIES = 10;
const { BOOL, BYTEA, FLOAT8, INT2, INT4, INT8, JSON: JSON_TEXT } = pg.types.builtins;

export type Query = <Row>(text: string, values?: unknown[]) => Promise<Row[] & { count: number }>;

/** Runs a statement that gives one value. */
export type Ask = <Value>(text: string, values: unknown[]) => Promise<Value>;

// These are settings of the transaction, because a pooler would pass a session's settings on to its next client. The
// idle timeout frees the locks of a node that has frozen in mid-transaction.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '5s';
  SET LOCAL idle_in_transaction_session_timeout = '3s'; SELECT ${DURABLE}`;

const PARSERS = new Map<number, (text: string) => unknown>([
  ...[INT2, INT4, INT8, FLOAT8].map((oid) => [oid, Number] as const),
  [BYTEA, pg.types.getTypeParser(BYTEA)],
  [BOOL, (text) => text === "t"],
  [JSON_TEXT, JSON.parse],
]);

// The parsers are given with each query, so that on a shared pool the host's parsers and ours do not affect each other.
const types = { getTypeParser: (oid: number): ((text: string) => unknown) => PARSERS.get(oid) ?? String };

/**
 * Runs statements and transactions on a pool. It turns failures into our errors, and tries again when it loses a race.
 */
export class Connections {
  readonly #pool: Clients;
  readonly #timeoutMs: number;
  readonly #running = new Set<Promise<unknown>>();
  #closed = false;
  /** Our functions need READ COMMITTED. Where that is not the default, each needs a transaction around it. */
  defaultIsolationSuits = true;

  /** `timeoutMs` is how long a server may stay silent before its connection counts as dead. */
  constructor(pool: Clients, timeoutMs: number) {
    this.#pool = pool;
    this.#timeoutMs = timeoutMs;
  }

  readonly query: Query = <Row>(text: string, values?: unknown[]) =>
    this.#use((query) => query<Row>(text, values), lostARace);

  /** `uncertain` is called if the connection breaks once the statement may have been sent. */
  asker(uncertain?: () => void): Ask {
    return async <Value>(text: string, values: unknown[]) => {
      const work = (query: Query): Promise<Record<string, Value>[]> => query(text, values);
      const [row] = await (this.defaultIsolationSuits
        ? this.#use(work, lostARace, uncertain)
        : this.transaction(work, uncertain));
      return Object.values(row ?? {})[0] as Value;
    };
  }

  /**
   * Runs `work` in a transaction. A unique violation counts as a lost race too, since the next try sees the winner's
   * row.
   */
  transaction<Result>(work: (query: Query) => Promise<Result>, uncertain?: () => void): Promise<Result> {
    return this.#use(
      async (query) => {
        await query(BEGIN);
        try {
          const result = await work(query);
          await query("COMMIT");
          return result;
        } catch (error) {
          await query("ROLLBACK").catch(ignoreError);
          throw error;
        }
      },
      (error) => lostARace(error) || sqlStateOf(error) === "23505",
      uncertain,
    );
  }

  /** Waits for what is running. It does not end the pool, which may be the host's. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#running);
  }

  async #use<Result>(
    work: (query: Query) => Promise<Result>,
    retriable: (error: unknown) => boolean,
    uncertain?: () => void,
  ): Promise<Result> {
    for (let tries = 1; ; tries++) {
      if (this.#closed) throw closedError();
      const running = untraced(() => this.#withClient(work, uncertain));
      this.#running.add(running);
      try {
        return await running;
      } catch (error) {
        if (!retriable(error)) throw error;
        if (tries === MAX_TRIES) throw lostARace(error) ? unavailable(error) : error;
      } finally {
        this.#running.delete(running);
      }
    }
  }

  async #withClient<Result>(work: (query: Query) => Promise<Result>, uncertain?: () => void): Promise<Result> {
    const client: PoolClient = await this.#pool.connect().catch((error: unknown) => Promise.reject(classified(error)));
    let failure: unknown;
    const query: Query = async <Row>(text: string, values?: unknown[]) => {
      if (failure) throw failure;
      try {
        const { rows = [], rowCount } = await client.query({ text, values, types, query_timeout: this.#timeoutMs });
        return Object.assign(rows as Row[], { count: rowCount ?? 0 });
      } catch (error) {
        if (!brokeTheConnection(error)) throw classified(error);
        uncertain?.();
        failure = classified(error);
        throw failure;
      }
    };
    try {
      return await work(query);
    } finally {
      // A broken client keeps the listener, since it may still report its end.
      if (!failure) client.off("error", ignoreError);
      client.release(!!failure);
    }
  }
}
