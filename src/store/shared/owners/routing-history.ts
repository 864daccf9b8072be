import type { EndpointRecord, EndpointSettings } from "../../../domain/records.js";
import { afterChange, type RoutingHistory, startHistory } from "../../../domain/routing/routing-history.js";
import type { Db, Row } from "../tables.js";
import { lastPosition } from "./source-groups.js";

export const historyIn = ({ routing_history }: Pick<Row<"endpoints">, "routing_history">): RoutingHistory =>
  routing_history === null ? startHistory(0) : (JSON.parse(routing_history) as RoutingHistory);

/**
 * Updates the routing history of an endpoint that has just been written. The caller holds the owner's lock, so the
 * owner's sequence is exact.
 */
export async function noteRouting(trx: Db, row: Row<"endpoints">, before: EndpointRecord | null): Promise<void> {
  const sequence = await lastPosition(trx, row.owner_id);
  const settings = JSON.parse(row.settings) as EndpointSettings;
  const after = { settings, disabledReason: row.disabled_reason, updatedAt: row.updated_at };
  const history = before
    ? afterChange(historyIn(row), before, after, sequence)
    : afterChange(startHistory(sequence), { ...after, disabledReason: null }, after, sequence);
  const text = JSON.stringify(history);
  if (text !== row.routing_history)
    await trx.updateTable("endpoints").set({ routing_history: text }).where("id", "=", row.id).execute();
}
