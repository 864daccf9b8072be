import { inFreshProcess } from "./fresh.js";
import { withHooks } from "./library.js";
import { countRows, withSql } from "./sql.js";
import { addEndpoints, expectCount } from "./workload.js";

const isOurs = ({ sender }) => sender === "library" || sender === "rest";

// Only 204s are counted, since the seeded history has other statuses.
const successes = (database) =>
  withSql(database, (sql) => countRows(sql, "hookwright.attempts WHERE status_code = 204"));

/**
 * Runs one of measures/ in a fresh process, on a database that is ready. For Hookwright, it also checks that every
 * delivery was logged.
 */
export async function trialOn(run, contender, database, measure, workload) {
  const { sender } = contender;
  const before = isOurs(contender) && (await successes(database));
  const module = new URL(`../measures/${measure}.js`, import.meta.url);
  const result = await inFreshProcess(
    run,
    module,
    measure,
    { sender, database, workload },
    { hosts: sender === "library" },
  );
  if (isOurs(contender))
    expectCount("successful attempts in the log", (await successes(database)) - before, result.delivered);
  return result;
}

/**
 * Runs a measure on a new database. Endpoints are added here, so that adding them is in no profile and no peak of
 * memory.
 */
export function trial(run, contender, measure, workload) {
  const { path, apps, secure, fanOut } = workload;
  const origin = secure ? run.sink.secureOrigin : run.sink.origin;
  return contender.lend(async (database) => {
    if (isOurs(contender)) await withHooks(database, (hooks) => addEndpoints(hooks, path, apps, origin, fanOut));
    return trialOn(run, contender, database, measure, workload);
  });
}
