import { invalid } from "../../domain/errors.js";
import type { Context } from "../../messages/context.js";
import type { OutboxValues, SqliteTransaction, Transaction } from "../../store/caller-transactions.js";
import { checkEvent, toMessage } from "../event.js";
import { eachOfBatch } from "../publisher.js";
import { toRow } from "./rows.js";

/** The id that the message will have, once the transaction has committed and its row has been relayed. */
export interface Enlisted {
  id: string;
}

/** Publishing inside the caller's transaction. All that can be checked without the database is checked first. */
export interface Enlister {
  publish(app: string, event: unknown, options: { tx: Transaction }): Promise<Enlisted>;
  publishBatch(app: string, events: readonly unknown[], options: { tx: Transaction }): Promise<Enlisted[]>;
  publishSync(app: string, event: unknown, options: { tx: SqliteTransaction }): Enlisted;
}

function transactionOf<Tx>(options: { tx: Tx }): Tx {
  const other = Object.keys(options ?? {}).find((name) => name !== "tx");
  if (other !== undefined)
    throw invalid([other], "cannot be given with tx. To drop repeats, give the event an eventId");
  if (!options?.tx) throw invalid(["tx"], "is required", "missing");
  return options.tx;
}

export function createEnlister(
  { store, clock, newId }: Pick<Context, "store" | "clock" | "newId">,
  maxPayloadBytes: number,
): Enlister {
  function prepare(app: string, input: unknown): Enlisted & { row: OutboxValues } {
    const [event, now] = [checkEvent(input), clock.now()];
    const message = toMessage(event, newId("msg", now), now, maxPayloadBytes);
    return { id: message.id, row: toRow(app, event, message) };
  }

  return {
    async publish(app, event, options) {
      const { id, row } = prepare(app, event);
      await store.callerTransactions.insert(transactionOf(options), [row]);
      return { id };
    },

    async publishBatch(app, events, options) {
      const prepared = eachOfBatch(events, (event) => prepare(app, event));
      await store.callerTransactions.insert(
        transactionOf(options),
        prepared.map(({ row }) => row),
      );
      return prepared.map(({ id }) => ({ id }));
    },

    publishSync(app, event, options) {
      const { id, row } = prepare(app, event);
      store.callerTransactions.insertSync(transactionOf(options), row);
      return { id };
    },
  };
}
