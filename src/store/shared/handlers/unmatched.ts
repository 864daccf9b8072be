import { bestPattern, matchesType } from "../../../domain/routing/routing.js";
import { lockEndpoint } from "../blocks.js";
import { indexedScan, withEffects, write } from "../operation.js";
import type { Db } from "../tables.js";
import { removeRuns } from "../tasks/taking-back.js";
import { patternsIn, waitingOfType, waitingTypes } from "./waiting-types.js";

const BATCH = 500;

/** Lists the waiting types that `pattern` matches, and that none of the endpoint's own patterns does. */
async function unmatchedTypes(db: Db, endpointKey: number, pattern: string): Promise<string[]> {
  const row = await db.selectFrom("endpoints").select("settings").where("id", "=", endpointKey).executeTakeFirst();
  const patterns = row ? patternsIn(row.settings) : [];
  const types = (await waitingTypes(db, endpointKey)).map(({ type }) => type);
  return types.filter((type) => matchesType(pattern, type) && bestPattern(patterns, type) === undefined);
}

/** The runs that wait at a handled endpoint for a pattern which it no longer has, so that no handler can ever take them. */
export const unmatchedRuns = withEffects(["wakesNodes"], {
  listTypes: indexedScan(unmatchedTypes),

  /**
   * Removes a batch of them, and says how many. A delivery that was never tried goes too, so that its event is unhandled
   * and a later handler can catch up on it. Any other is cancelled.
   */
  remove: write(async (trx, endpointKey: number, pattern: string, now: number): Promise<number> => {
    if (!(await lockEndpoint(trx, endpointKey))) return 0;
    const [type] = await unmatchedTypes(trx, endpointKey, pattern);
    return type === undefined
      ? 0
      : (await removeRuns(trx, endpointKey, waitingOfType(trx, endpointKey, type).limit(BATCH), now)).length;
  }),
});
