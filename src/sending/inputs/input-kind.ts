import type { Static } from "typebox";
import type { ConfigSchema, StoredConfig } from "../../destinations/config.js";
import type { Network } from "../../destinations/network.js";
import type { Vault } from "../../domain/vault.js";

/** One record that has been read from a broker. */
export interface InputRecord {
  /**
   * What the broker gives this record each time that it delivers it, and gives no other record of the input. It is null
   * if there is no such thing, and a record that is delivered again is then told only by its own `eventId`.
   */
  id: string | null;
  /** Where the record was, in words for a person, such as `orders[3]@1042`. */
  position: string;
  body: Buffer;
  /** Its headers or attributes, with their names in lower case. */
  headers: Record<string, string>;
  /** Its key or its group's id, which becomes the ordering key of a message that has none. */
  key: string | null;
}

export interface InputTools {
  /** The input's id, which never changes. A default name for a consumer is made from it. */
  inputId: string;
  /** Opens sockets under the operator's address policy. */
  network: Network;
  /** It aborts when the input has changed or been paused, when another process has taken it over, and at shutdown. */
  signal: AbortSignal;
  /**
   * Stores records in their order. It resolves when each has been committed or is found to be a repeat, and
   * only then may they be acknowledged. If it rejects, none may be, and none that follows them may be given.
   */
  accept(records: InputRecord[]): Promise<void>;
  /** Says that the input is connected, and how many records wait at the broker, if that is known. Call it every few seconds. */
  report(lag: number | null): void;
}

/** A broker that events can be published from. */
export interface InputKind<Schema extends ConfigSchema = ConfigSchema> {
  kind: string;
  title: string;
  config: Schema;
  /** Whether only one process may read it at a time, because its broker would not keep the order among several. */
  exclusive: boolean;
  /** Names what is read, in lists and logs. It must hold no secret. */
  describe(config: Static<Schema>): string;
  /** Checks what the schema cannot, when the input is saved. It throws to refuse. */
  check?(config: Static<Schema>, tools: Pick<InputTools, "network">): void;
  /**
   * Reads until `tools.signal` aborts, and then closes its connections and resolves. It holds a bounded number of records,
   * whatever the backlog. On any trouble it closes its connections and rejects, and is called again after a wait.
   */
  read(config: Static<Schema>, tools: InputTools): Promise<void>;
}

/** Infers the type of a kind's configuration from its schema. */
export function defineInput<const Schema extends ConfigSchema>(kind: InputKind<Schema>): InputKind {
  return kind as unknown as InputKind;
}

export function configOf(vault: Vault, { id, sealed }: { id: string; sealed: string }): StoredConfig {
  return JSON.parse(vault.open(sealed, id)) as StoredConfig;
}
