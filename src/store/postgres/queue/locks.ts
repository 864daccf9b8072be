import { LockTimeout } from "../errors.js";
import { V } from "../versioning.js";

// One statement serves many applications, so a row that some transaction keeps locked must not hold up the rest.
// A statement first waits for its locks, which is fair among nodes. If a wait times out, the statement is run again and
// passes over locked rows, as all statements then do for a few seconds. Its caller tries what was passed over later.

const LOCK_TIMEOUT_MS = 250;
const PASS_OVER_MS = 5000;

/** The function locks rows in the order of their keys, which avoids deadlocks, and gives the keys that it passed over. */
const lockFunction = (table: string): string => `
CREATE OR REPLACE FUNCTION hookwright.lock_${table}${V}(keys bigint[], pass_over boolean) RETURNS bigint[]
LANGUAGE plpgsql SET lock_timeout = ${LOCK_TIMEOUT_MS} AS $$
DECLARE
  locked bigint[];
BEGIN
  IF NOT pass_over THEN
    PERFORM FROM hookwright.${table} WHERE id = ANY (keys) ORDER BY id FOR NO KEY UPDATE;
    RETURN '{}';
  END IF;
  locked := ARRAY(SELECT id FROM hookwright.${table} WHERE id = ANY (keys) FOR NO KEY UPDATE SKIP LOCKED);
  RETURN ARRAY(SELECT id FROM hookwright.${table} WHERE id = ANY (keys) AND id <> ALL (locked));
END $$;
`;

export const LOCK_FUNCTIONS = lockFunction("owners") + lockFunction("endpoints");

/** Runs a statement that locks rows, and tells it whether to pass over those that others hold. */
export type Locking = <Result>(run: (passOver: boolean) => Promise<Result>) => Promise<Result>;

export function createLocking(): Locking {
  let passOverUntil = 0;
  return async (run) => {
    if (performance.now() < passOverUntil) return run(true);
    const startedAt = performance.now();
    try {
      return await run(false);
    } catch (error) {
      // A wait that lasted far longer was for a whole table, which cannot be passed over.
      if (!(error instanceof LockTimeout) || performance.now() - startedAt > PASS_OVER_MS - LOCK_TIMEOUT_MS)
        throw error;
      passOverUntil = performance.now() + PASS_OVER_MS;
      return run(true);
    }
  };
}
