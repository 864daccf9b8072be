import type { Database } from "better-sqlite3";
import { sql } from "kysely";
import { type Operations, sharedReads, sharedWrites } from "../shared/operations.js";
import { kyselyOn } from "./kysely.js";
import { acceptOn } from "./queue/accept.js";
import { listBacklogsOn } from "./queue/backlogs.js";
import { claimOn } from "./queue/claim.js";
import { nodesOn } from "./queue/nodes.js";
import { closeHandlerRunOn, settleOn } from "./queue/settle.js";

export function writes(database: Database): Operations {
  const ping = database.prepare("INSERT OR REPLACE INTO hookwright_meta VALUES ('ping', hex(randomblob(8)))");
  return {
    ...sharedWrites(kyselyOn(database)),
    messages: { accept: acceptOn(database) },
    queue: { claim: claimOn(database), settle: settleOn(database), closeHandlerRun: closeHandlerRunOn(database) },
    nodes: nodesOn(database),
    store: { open: (): void => {}, ping: (): void => void ping.run() },
  };
}

export function reads(database: Database): Operations {
  return {
    ...sharedReads(kyselyOn(database), (column) => sql`cast(${column} as blob)`),
    queue: { listBacklogs: listBacklogsOn(database) },
  };
}
