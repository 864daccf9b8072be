import type { Database } from "better-sqlite3";
import { attemptReads, attemptWrites } from "../shared/attempts.js";
import { deliveryReads } from "../shared/deliveries.js";
import { endpointReads, endpointWrites } from "../shared/endpoints.js";
import { eventTypeReads, eventTypeWrites } from "../shared/event-types.js";
import { keyCheckReads, keyCheckWrites } from "../shared/key-check.js";
import { messageReads } from "../shared/messages.js";
import { ownerReads, ownerWrites } from "../shared/owners.js";
import { pruning } from "../shared/pruning.js";
import { replayWrites } from "../shared/replays.js";
import { taskReads } from "../shared/tasks.js";
import { tokenReads, tokenWrites } from "../shared/tokens.js";
import type { Operations } from "./calls.js";
import { acceptOn } from "./hot/accept.js";
import { claimOn } from "./hot/claim.js";
import { nodesOn } from "./hot/nodes.js";
import { settleOn } from "./hot/settle.js";
import { surveyOn } from "./hot/survey.js";
import { kyselyOn } from "./kysely.js";

// Which thread runs each of the store's operations.

/** On the writer's thread, whole, so that no transaction ever waits for the host's event loop. */
export function writes(database: Database): Operations {
  const db = kyselyOn(database);
  return {
    owners: ownerWrites(db),
    endpoints: endpointWrites(db),
    eventTypes: eventTypeWrites(db),
    tokens: tokenWrites(db),
    keyCheck: keyCheckWrites(db),
    attempts: attemptWrites(db),
    replays: replayWrites(db),
    pruning: pruning(db),
    messages: { accept: acceptOn(database) },
    queue: { claim: claimOn(database), settle: settleOn(database) },
    nodes: nodesOn(database),
    store: {
      open: (): void => {},
      ping: (): unknown =>
        database.prepare("INSERT OR REPLACE INTO hookwright_meta VALUES ('ping', ?)").run(String(Math.random()))
          .changes,
    },
  };
}

/** On the reader's thread: a filter may walk a million rows, and must stall neither the host nor the writer. */
export function scanningReads(database: Database): Operations {
  const db = kyselyOn(database);
  return { messages: messageReads(db), deliveries: deliveryReads(db), attempts: attemptReads(db) };
}

/** On the host's thread: lookups by index, which publishing needs and which must not queue behind a scan. */
export function quickReads(database: Database): Operations {
  const db = kyselyOn(database);
  return {
    owners: ownerReads(db),
    endpoints: endpointReads(db),
    eventTypes: eventTypeReads(db),
    tokens: tokenReads(db),
    keyCheck: keyCheckReads(db),
    tasks: taskReads(db),
    queue: { survey: surveyOn(database) },
  };
}
