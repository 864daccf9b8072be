import { HookwrightError, messageOf } from "../../../domain/errors.js";
import { openForReading } from "../connection.js";
import { createWhole } from "../files.js";

/**
 * Copies the database in one read transaction, so the copy is of one instant and writers are not held up. SQLite's page
 * copy would start over at each write.
 */
export function backUp(path: string, destination: string): void {
  const db = openForReading(path);
  try {
    createWhole(destination, (draft) => db.prepare("VACUUM INTO ?").run(draft));
  } catch (cause) {
    throw new HookwrightError("store_unavailable", `${path} could not be copied: ${messageOf(cause)}.`, { cause });
  } finally {
    db.close();
  }
}
