import { type Migration, stepsSql } from "../formats.js";
import { FORMAT_1 } from "./migrations/001-first-tables.js";
import { FORMAT_2 } from "./migrations/002-safe-defaults.js";
import { ACCEPT_FUNCTION } from "./queue/accept.js";
import { LIST_BACKLOGS_FUNCTION } from "./queue/backlogs.js";
import { BURST_FUNCTION } from "./queue/bursts.js";
import { CLAIM_FUNCTIONS } from "./queue/claim.js";
import { ENDING_FUNCTIONS } from "./queue/endings.js";
import { LINE_FUNCTIONS } from "./queue/lines.js";
import { LOCK_FUNCTIONS } from "./queue/locks.js";
import { NODE_FUNCTIONS } from "./queue/nodes.js";
import { SETTLE_FUNCTION } from "./queue/settle.js";
import { TAKE_FUNCTIONS } from "./queue/take.js";
import { TENANT_FUNCTIONS } from "./queue/tenants.js";
import { FORMAT_FUNCTION } from "./versioning.js";

const MIGRATIONS: readonly Migration[] = [FORMAT_1, FORMAT_2];

/**
 * Every upgrade ends by creating these functions, named for its format, so a change to one needs a migration, even an
 * empty one. Those of the format before are kept, since its processes may still be running.
 */
const FUNCTIONS = [
  FORMAT_FUNCTION,
  LOCK_FUNCTIONS,
  LINE_FUNCTIONS,
  ENDING_FUNCTIONS,
  TAKE_FUNCTIONS,
  BURST_FUNCTION,
  TENANT_FUNCTIONS,
  ACCEPT_FUNCTION,
  SETTLE_FUNCTION,
  CLAIM_FUNCTIONS,
  LIST_BACKLOGS_FUNCTION,
  NODE_FUNCTIONS,
];

// The lock waits for writes that are under way, and makes later ones see the new format.
// Every write queues behind it meanwhile, so it gives up before they do.
const LOCK = `
SET LOCAL lock_timeout = '4s';
DO $$ BEGIN
  LOCK TABLE hookwright.meta;
EXCEPTION WHEN lock_not_available THEN
  RAISE lock_not_available USING MESSAGE = 'a backup or a long transaction is using the tables, so they cannot be upgraded until it ends';
END $$;`;

export function migrationSql(fromVersion: number): string {
  const lock = fromVersion === 0 ? [] : [LOCK];
  return [...lock, stepsSql(MIGRATIONS, fromVersion, "hookwright.meta"), ...FUNCTIONS].join("\n");
}
