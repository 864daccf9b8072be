import { HookwrightError } from "../../../domain/errors.js";
import { isExample } from "../../../domain/routing/routing.js";
import { upToDate } from "../../../domain/routing/routing-history.js";
import { splitLabels } from "../labels.js";
import { lookup } from "../operation.js";
import { historyIn } from "../owners/routing-history.js";
import { STATE_COLUMNS } from "./deliveries.js";

export const routing = {
  facts: lookup(async (db, messageKey: number, endpointKey: number) => {
    const [delivery, endpoint] = await Promise.all([
      db
        .selectFrom("deliveries")
        .select(STATE_COLUMNS)
        .where("message_id", "=", messageKey)
        .where("endpoint_id", "=", endpointKey)
        .executeTakeFirst(),
      db
        .selectFrom("endpoints")
        .select(["routing_history", "disabled_reason as disabledReason", "updated_at as updatedAt"])
        .where("id", "=", endpointKey)
        .executeTakeFirst(),
    ]);
    if (!endpoint) throw new HookwrightError("not_found", "The endpoint has been deleted.");
    return { delivery: delivery ?? null, history: upToDate(historyIn(endpoint), endpoint) };
  }),

  /**
   * Says whether the run skips the endpoint's filter, as an example does, and a single resend that is no part of a
   * task.
   */
  skipsFilter: lookup(async (db, messageKey: number, endpointKey: number, run: number): Promise<boolean> => {
    const row = await db
      .selectFrom("pending")
      .innerJoin("messages", "messages.id", "pending.message_id")
      .select(["pending.task_id", "messages.tags"])
      .where("pending.message_id", "=", messageKey)
      .where("pending.endpoint_id", "=", endpointKey)
      .where("pending.run", "=", run)
      .executeTakeFirst();
    return !!row && ((run > 0 && row.task_id === null) || isExample(splitLabels(row.tags)));
  }),
};
