import { HookwrightError } from "../domain/errors.js";

/** Says whether migrations are needed. Older code must not touch a newer database. */
export function isBehind(stored: number, known: number, mayMigrate: boolean): boolean {
  if (stored > known) {
    throw new HookwrightError(
      "newer_database",
      `This database has format ${stored}, and this Hookwright knows formats up to ${known}. Upgrade Hookwright.`,
    );
  }
  if (stored < known && !mayMigrate) {
    throw new HookwrightError(
      "migration_needed",
      `This database has format ${stored}, and this Hookwright needs format ${known}. Run "hookwright migrate".`,
    );
  }
  return stored < known;
}
