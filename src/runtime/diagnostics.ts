import { channel } from "node:diagnostics_channel";
import type { AttemptError } from "../domain/attempts/attempt.js";
import { HookwrightError } from "../domain/errors.js";
import type { EndpointRecord, OwnerKind, OwnerRecord } from "../domain/records.js";

type Owner = Pick<OwnerRecord, "key" | "kind">;
type Endpoint = Pick<EndpointRecord, "key" | "ownerKey" | "ownerKind">;

/**
 * The events that Hookwright announces, each on the channel `hookwright:<name>` as `{ from, event }`. Publishing and
 * ingest share the first three, and the owner's kind tells them apart. An event holds the engine's own records, which
 * are not copied, so a subscriber must not change them or log them whole.
 */
export interface DiagnosticEvents {
  /** Messages have been committed, with their deliveries. */
  accept: {
    owner: Owner;
    group?: Owner | undefined;
    at: number;
    messages: readonly { id: string; type: string; invalid: string | null }[];
    deliveries: readonly { endpoint: Endpoint }[];
  };
  /** Messages were not stored, because they repeat ones that are. */
  duplicate: { owner: Owner; count: number };
  /**
   * A message was refused. The owner's key is 0 where it is not known. `reason` becomes a metric's label, so it must
   * come from a fixed list.
   */
  reject: { owner: Owner; reason: string; error?: unknown };
  /** The result of a delivery's requests, or of a handler's run, has been committed. */
  attempt: {
    endpoint: Endpoint;
    at: number;
    attempts: readonly { statusCode: number; durationMs: number; error: AttemptError | null }[];
    willRetry: boolean;
  };
  /** A reconciliation has ended, and found this many missed events. */
  reconcile: { owner: Owner; found: number };
}

type Name = keyof DiagnosticEvents;
export type Subscribers = { [Each in Name]?: (event: DiagnosticEvents[Each]) => void };

const CHANNELS = {
  accept: channel("hookwright:accept"),
  duplicate: channel("hookwright:duplicate"),
  reject: channel("hookwright:reject"),
  attempt: channel("hookwright:attempt"),
  reconcile: channel("hookwright:reconcile"),
} satisfies Record<Name, unknown>;

/**
 * Publishes and subscribes for one instance. Channels belong to the whole process, so each message says which instance
 * it is from.
 */
export class Diagnostics {
  readonly #announcedErrors = new WeakSet<object>();

  announce<Each extends Name>(name: Each, event: DiagnosticEvents[Each]): void {
    CHANNELS[name].publish({ from: this, event });
  }

  /** Announces a rejection for which only the error is known. */
  announceError(kind: OwnerKind, error: unknown, otherwise = "internal_error"): void {
    // The library and then the API may both report one error, which subscribers must hear of once.
    if (this.#announcedErrors.has(error as object)) return;
    if (error instanceof Object) this.#announcedErrors.add(error);
    const reason = error instanceof HookwrightError ? error.code : otherwise;
    // A conflict is a duplicate, and has been announced as one.
    if (reason !== "conflict") this.announce("reject", { owner: { kind, key: 0 }, reason, error });
  }

  /** Calls the subscribers with this instance's events, until the returned function is called. */
  subscribe(subscribers: Subscribers): () => void {
    const stops = Object.entries(subscribers).map(([name, subscriber]) => {
      const listener = (message: unknown): void => {
        const { from, event } = message as { from: Diagnostics; event: never };
        if (from === this) subscriber(event);
      };
      CHANNELS[name as Name].subscribe(listener);
      return () => CHANNELS[name as Name].unsubscribe(listener);
    });
    return () => {
      for (const stop of stops) stop();
    };
  }
}
