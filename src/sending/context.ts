import type { Acceptor } from "../engine/accepting/acceptor.js";
import type { ContractCache } from "../engine/accepting/contract-cache.js";
import type { Context } from "../engine/context.js";
import type { Logger } from "../runtime/logger.js";
import type { Applications } from "./applications.js";

/** What the parts of sending share, beyond the engine's context. */
export interface SendingContext extends Context {
  acceptor: Acceptor;
  contractCache: ContractCache;
  apps: Applications;
  log: Logger;
  maxPayloadBytes: number;
}
