import type { BrokerConnection } from "../../../destinations/broker-connections.js";
import { SECOND } from "../../../domain/quantities.js";
import type { InputTools } from "../input-kind.js";

// The loop that reads from a broker which pushes its records, as NATS and RabbitMQ do.

const REPORT_INTERVAL_MS = 2 * SECOND;
const MAX_IDLE_MS = 250;
/** The connection outlives the input's signal by this long, so that what has just been committed is acknowledged. */
const MAX_STOPPING_MS = SECOND;

export const KEY_HEADER = {
  type: "string",
  title: "Ordering key header",
  description: "The header that holds a record's ordering key. Records with the same key are delivered in order.",
  default: "ordering-key",
  minLength: 1,
  maxLength: 256,
} as const;

export interface Consumer {
  /** Has the records that have arrived accepted, and acknowledges them. It gives false if it could store none. */
  store(): Promise<boolean>;
  lag(): Promise<number>;
}

/** Does an input's `read`. `subscribe` calls `arrived` for each record, and ends the socket on any trouble. */
export async function consume<Connection extends BrokerConnection>(
  { signal, report }: InputTools,
  connect: (signal: AbortSignal) => Promise<Connection>,
  subscribe: (connection: Connection, arrived: () => void) => Promise<Consumer>,
): Promise<void> {
  if (signal.aborted) return;
  const ending = new AbortController();
  let wake = (): void => {};
  const stop = (): void => {
    setTimeout(() => ending.abort(), MAX_STOPPING_MS).unref();
    wake();
  };
  signal.addEventListener("abort", stop);
  let connection: Connection | undefined;
  try {
    connection = await connect(ending.signal);
    const consumer = await subscribe(connection, () => wake());
    for (let reportAt = 0; !signal.aborted; ) {
      if (connection.socket.failure) throw connection.socket.failure;
      if (performance.now() >= reportAt) {
        report(await consumer.lag());
        reportAt = performance.now() + REPORT_INTERVAL_MS;
      } else if (!(await consumer.store())) {
        let timer: NodeJS.Timeout | undefined;
        await new Promise<void>((resolve) => {
          wake = resolve;
          timer = setTimeout(resolve, MAX_IDLE_MS);
        });
        clearTimeout(timer);
      }
    }
  } catch (error) {
    if (!signal.aborted) throw connection?.socket.failure ?? error;
  } finally {
    signal.removeEventListener("abort", stop);
    await connection?.close();
    ending.abort();
  }
}
