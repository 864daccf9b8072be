import type { BodyFormat } from "../../../domain/records.js";
import { isExample } from "../../../domain/routing/routing.js";
import { splitLabels } from "../labels.js";
import { indexedScan } from "../operation.js";

const MAX_MESSAGES = 1000;

/** The form in which one event was published. It holds nothing of the event's content. */
export interface Published {
  type: string;
  format: BodyFormat;
}

const isReal = ({ tags }: { tags: string | null }): boolean => !isExample(splitLabels(tags));

/** These look at the newest messages, and give those that are not test events, newest first. */
export const recentFormats = {
  ofApplication: indexedScan(async (db, ownerKey: number): Promise<(Published & { id: string })[]> => {
    const rows = await db
      .selectFrom("messages")
      .select(["public_id", "type", "format", "tags"])
      .where("owner_id", "=", ownerKey)
      .orderBy("public_id", "desc")
      .limit(MAX_MESSAGES)
      .execute();
    return rows.filter(isReal).map(({ public_id: id, type, format }) => ({ id, type, format }));
  }),

  ofAllApplications: indexedScan(async (db): Promise<Published[]> => {
    const rows = await db
      .selectFrom("messages")
      .select(["type", "format", "tags"])
      .select((eb) => eb.selectFrom("owners").select("kind").whereRef("owners.id", "=", "messages.owner_id").as("kind"))
      .orderBy("messages.id", "desc")
      .limit(MAX_MESSAGES)
      .execute();
    return rows.filter((row) => row.kind === "app" && isReal(row)).map(({ type, format }) => ({ type, format }));
  }),
};
