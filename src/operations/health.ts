import { messageOf } from "../domain/errors.js";
import { within } from "../runtime/deadline.js";
import type { Loop } from "../runtime/loop.js";
import { singleFlight } from "../runtime/single-flight.js";
import type { Store } from "../store/store.js";

const DATABASE_TIMEOUT_MS = 2000;

/** Whether this process can store and deliver. */
export interface Health {
  ok: boolean;
  /** Each problem names the part that is failing: `database`, or a background loop. */
  problems: { part: string; error: string }[];
}

export function createHealthCheck(store: Pick<Store, "ping">, loops: readonly Loop[]): () => Promise<Health> {
  // The health route needs no token, so all who ask at once share one write.
  const ping = singleFlight(() => store.ping().then(() => undefined, messageOf));

  return async () => {
    const databaseFailure = await within(DATABASE_TIMEOUT_MS, ping(), () => "A write is taking too long.");
    const parts = [{ name: "database", failure: databaseFailure }, ...loops];
    const problems = parts.flatMap(({ name, failure }) =>
      failure === undefined ? [] : [{ part: name, error: failure }],
    );
    return { ok: problems.length === 0, problems };
  };
}
