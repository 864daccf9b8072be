import type { Static, TObject } from "typebox";
import type { ClientErrors } from "../domain/attempts/retrying.js";
import type { Credentials } from "../domain/credentials.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Destination } from "../engine/destination.js";
import type { Clock } from "../runtime/clock.js";
import type { Transformed } from "../scripts/jobs.js";
import type { Payload, Script } from "../scripts/transformation.js";
import type { AddressPolicy } from "./address-guard.js";
import type { Sender } from "./http/sender.js";

/** What a kind is given to open a destination with. */
export interface Tools {
  endpoint: EndpointRecord;
  /** The endpoint's signing secrets and headers, decrypted. */
  credentials: Credentials;
  /** Makes HTTP requests through the address guard. A kind must open no socket that the guard has not checked. */
  sender: Sender;
  clock: Clock;
  settings: { clientErrors: ClientErrors; sendTracestate: boolean };
}

/** One kind of endpoint. `kinds.ts` lists them. */
export interface EndpointKind<Config extends TObject = TObject> {
  /** Names an endpoint of this kind in an error, as in "cannot be set on an HTTP endpoint". */
  noun: string;
  /**
   * The schema of the endpoint's `config`, which is stored encrypted. A property that is marked `writeOnly` is a
   * secret, and no reply shows it.
   */
  config?: Config;
  /**
   * Makes what sends the endpoint's messages. It must not wait, so a client connects at its first `send`. A kind whose
   * messages are not pushed has none.
   */
  open?(config: Static<Config>, tools: Tools): Destination;
  /** Checks what a transformation has asked for, and makes the payload. A kind without this takes no transformation. */
  applyScript?(
    script: Script,
    payload: Payload,
    asked: Transformed,
    endpoint: EndpointRecord,
    policy: AddressPolicy,
  ): Payload;
}

/** Infers the type of `open`'s configuration from the schema. */
export function defineKind<Config extends TObject>(kind: EndpointKind<Config>): EndpointKind {
  return kind;
}
