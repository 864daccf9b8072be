import { hasCode, invalid } from "../domain/errors.js";
import type { Applications } from "./applications.js";
import type { Prepared } from "./event.js";

/**
 * Runs `use`. If the application does not exist and one of the events describes it, this creates the application and
 * runs `use` again.
 */
export function withApplication<Result>(
  apps: Pick<Applications, "getOrCreate">,
  app: string,
  prepared: readonly Prepared[],
  use: () => Promise<Result>,
): Promise<Result> {
  const application = prepared.find((each) => each.application)?.application;
  if (!application) return use();
  return use().catch(async (error: unknown) => {
    if (!hasCode(error, "not_found")) throw error;
    if (application.uid !== app)
      throw invalid(["application", "uid"], `must be ${JSON.stringify(app)}, the application published to`);
    await apps.getOrCreate(application);
    return use();
  });
}
