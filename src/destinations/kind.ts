import type { ClientErrors } from "../domain/attempts/retrying.js";
import type { Credentials } from "../domain/credentials.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Destination } from "../engine/destination.js";
import type { Clock } from "../runtime/clock.js";
import type { Transformed } from "../scripts/jobs.js";
import type { Payload, Script } from "../scripts/transformation.js";
import type { AddressPolicy } from "./address-guard.js";
import type { DestinationKind } from "./destination-kind.js";
import type { ChangeTokens } from "./http/oauth/stored-tokens.js";
import type { Sender } from "./http/sender.js";

/** What a kind is given to open a destination with. */
export interface Tools {
  endpoint: EndpointRecord;
  /** The endpoint's signing secrets, headers and configuration, decrypted. */
  credentials: Credentials;
  /** Makes HTTP requests through the address guard. A kind must open no socket that the guard has not checked. */
  sender: Sender;
  clock: Clock;
  changeTokens: ChangeTokens;
  ownerIdOf(endpoint: EndpointRecord): Promise<string>;
  /** The instance's open clients that have no send in flight, longest idle first, each as the function that closes it. */
  idleClients: Set<() => void>;
  settings: { clientErrors: ClientErrors; sendTracestate: boolean };
}

/** One kind of endpoint, as the rest of Hookwright sees it. `kinds.ts` lists them. */
export interface EndpointKind {
  title: string;
  /** Names an endpoint of this kind in an error, as in "cannot be set on an HTTP endpoint". */
  noun: string;
  /** What a kind that is made with a `config` was described as. */
  described?: DestinationKind;
  /** Makes what sends the endpoint's messages. It must not wait. A kind whose messages are not pushed has none. */
  open?(tools: Tools): Destination;
  /** Checks what a transformation has asked for, and makes the payload. A kind without this takes no transformation. */
  applyScript?(
    script: Script,
    payload: Payload,
    asked: Transformed,
    endpoint: EndpointRecord,
    policy: AddressPolicy,
  ): Payload;
}
