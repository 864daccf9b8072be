import { MIB } from "../../../domain/quantities.js";
import type { EndpointRecord } from "../../../domain/records.js";
import { Candidate, filterAdmits } from "../../../domain/routing/filtering.js";
import { CONTENT_BYTES, CONTENT_NAMES, type ContentRow, toContent } from "../content.js";
import type { Db } from "../tables.js";

// A step is bounded in bytes, because it holds up the writer and keeps the bodies in memory.
const MAX_STEP_BYTES = 8 * MIB;

/**
 * Gives the messages that the endpoint's filter admits, as far as the position `upTo`, which is finite if there was too
 * much to read at once. Bodies are loaded only if the endpoint has a filter.
 */
export async function admittedByFilter<Some extends { id: number }>(
  trx: Db,
  { settings }: EndpointRecord,
  messages: Some[],
  position: "id" | "sequence",
): Promise<{ admitted: Some[]; upTo: number }> {
  if (!settings.filter || messages.length === 0) return { admitted: messages, upTo: Infinity };
  const stored = trx
    .selectFrom("messages")
    .where(
      "id",
      "in",
      messages.map(({ id }) => id),
    )
    .where("body", "is not", null);
  const sizes = await stored
    .select([`${position} as position`, CONTENT_BYTES.as("size")])
    .orderBy(position)
    .execute();
  let bytes = 0;
  const last = sizes.find((row) => {
    bytes += row.size ?? 0;
    return bytes >= MAX_STEP_BYTES;
  });
  const rows = await (last ? stored.where(position, "<=", last.position) : stored)
    .select(["id", ...CONTENT_NAMES])
    .execute();
  const keys = new Set(
    rows.filter((row) => filterAdmits(settings, new Candidate(toContent(row as ContentRow)))).map(({ id }) => id),
  );
  return { admitted: messages.filter(({ id }) => keys.has(id)), upTo: last?.position ?? Infinity };
}
