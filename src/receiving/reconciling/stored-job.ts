import { hasCode, invalid, invalidInput } from "../../domain/errors.js";
import { STORED_JOB_NAME } from "../../domain/records.js";
import type { Definition } from "../sources/definition.js";
import type { ReconcileJob } from "./job.js";
import { type GithubDeliveriesOptions, githubDeliveries } from "./providers/github-deliveries.js";
import { type StripeEventsOptions, stripeEvents } from "./providers/stripe-events.js";
import { parseSchedule, type Schedule } from "./schedule.js";

/** The job that a source's API key turns on. Throws `invalid_input` if its settings do not make one. */
export function storedJob({
  settings,
  secrets: { apiKey },
}: Definition): { schedule: Schedule; job: ReconcileJob } | undefined {
  if (apiKey === null) return undefined;
  if (settings.type !== "stripe" && settings.type !== "github")
    throw invalid(["config", "apiKey"], "is only for the types stripe and github");
  const { every = "15m", ...options } = settings.reconcile ?? {};
  try {
    return {
      schedule: parseSchedule({ every, name: STORED_JOB_NAME }),
      job:
        settings.type === "stripe"
          ? stripeEvents({ ...options, apiKey } as StripeEventsOptions)
          : githubDeliveries({ ...options, token: apiKey } as GithubDeliveriesOptions),
    };
  } catch (error) {
    if (!hasCode(error, "invalid_input")) throw error;
    const place = (loc: string[]): string[] =>
      loc[0] === "apiKey" || loc[0] === "token" ? ["config", "apiKey"] : ["reconcile", ...loc];
    throw invalidInput(error.issues.map((issue) => ({ ...issue, loc: place(issue.loc) })));
  }
}
