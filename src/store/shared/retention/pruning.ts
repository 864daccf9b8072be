import { expressionBuilder, type SqlBool, sql } from "kysely";
import { DEDUPLICATION_MS } from "../../../domain/attempts/waiting.js";
import { firstIdAt } from "../../../domain/ids.js";
import { HOUR } from "../../../domain/quantities.js";
import { pruneRollups } from "../metrics/rollups.js";
import type { Db, Tables } from "../tables.js";
import { deleteItems, deleteResources, type Prune, pruneDeletedOwner } from "./deleting.js";
import { type MessagePruning, messagePruning } from "./message-pruning.js";

export type Pruning = MessagePruning &
  Record<
    | "refusedRows"
    | "portalTokens"
    | "tasks"
    | "taskItems"
    | "resources"
    | "rejections"
    | "rollups"
    | "deletedOwners"
    | "deletedEndpoints",
    Prune
  >;

const task = expressionBuilder<Tables, "tasks">();
const hasItems = task.exists(
  task.selectFrom("task_items").select("sequence").whereRef("task_id", "=", "tasks.public_id"),
);
export function pruning(db: Db): Pruning {
  return {
    ...messagePruning(db),

    async refusedRows({ now, retentionMs, batchSize }) {
      const refused = db.selectFrom("outbox").select("id").limit(batchSize);
      let deleted = 0;
      for (const old of [
        refused.where("refused_at", "<", now - retentionMs),
        refused.where("payload_expires_at", "<=", now).where(sql`refused_at + 0`, "is not", null),
      ]) {
        deleted += Number(
          (await db.deleteFrom("outbox").where("id", "in", old).executeTakeFirstOrThrow()).numDeletedRows,
        );
      }
      return deleted < batchSize ? null : 0;
    },

    async portalTokens({ now, batchSize }) {
      const expired = db
        .selectFrom("portal_tokens")
        .select("public_id")
        .where("expires_at", "<=", now)
        .limit(batchSize);
      const deletion = db.deleteFrom("portal_tokens").where("public_id", "in", expired);
      return (await deletion.executeTakeFirstOrThrow()).numDeletedRows < batchSize ? null : 0;
    },

    async tasks({ now, retentionMs, batchSize }) {
      const ended = db
        .selectFrom("tasks")
        .select("public_id")
        .where("status", "in", ["finished", "failed"])
        .where("public_id", "<", firstIdAt("qtask", now - retentionMs))
        .where(task.not(hasItems))
        .limit(batchSize);
      const { numDeletedRows } = await db.deleteFrom("tasks").where("public_id", "in", ended).executeTakeFirstOrThrow();
      return numDeletedRows < batchSize ? null : 0;
    },

    // What a task that failed or was cancelled never got to.
    async taskItems({ batchSize }) {
      const failed = db.selectFrom("tasks").select("public_id").where("status", "=", "failed").where(hasItems);
      const ended = await failed.limit(1).executeTakeFirst();
      if (!ended) return null;
      await deleteItems(db, ended.public_id, batchSize);
      return 0;
    },

    // Kept for as long as an older event could still be told from a repeat, or replayed.
    async resources({ now, retentionMs, batchSize }) {
      const old = sql<SqlBool>`handled_at < ${now - Math.max(DEDUPLICATION_MS, retentionMs)}`;
      return (await deleteResources(db, old, batchSize)) < batchSize ? null : 0;
    },

    // They hold strangers' addresses. Each source has few, so one source is one batch.
    async rejections({ now, retentionMs, cursor }) {
      const later = db.selectFrom("rejections").select("owner_id").where("owner_id", ">", cursor);
      const next = await later.orderBy("owner_id").limit(1).executeTakeFirst();
      if (!next) return null;
      const old = db.deleteFrom("rejections").where("public_id", "<", firstIdAt("rej", now - retentionMs));
      await old.where("owner_id", "=", next.owner_id).execute();
      return next.owner_id;
    },

    rollups: async ({ now, batchSize }) => ((await pruneRollups(db, now, batchSize)) ? 0 : null),

    deletedOwners: ({ batchSize, cursor }) =>
      db.transaction().execute((trx) => pruneDeletedOwner(trx, cursor, batchSize)),

    // A deleted endpoint's row stays for as long as a message that may have gone to it does.
    async deletedEndpoints({ batchSize }) {
      const forgotten = db
        .selectFrom("endpoints")
        .select("id")
        .where("deleted_at", "is not", null)
        .where((row) =>
          row(
            // A message that was made just after the deletion began may still have been routed to it.
            row("deleted_at", "+", HOUR),
            "<",
            row.fn.coalesce(
              row
                .selectFrom("messages")
                .select("messages.created_at")
                .whereRef("messages.owner_id", "=", "endpoints.owner_id")
                .orderBy("messages.public_id")
                .limit(1),
              row.val(Number.MAX_SAFE_INTEGER),
            ),
          ),
        )
        .limit(batchSize);
      const { numDeletedRows } = await db
        .deleteFrom("endpoints")
        .where("id", "in", forgotten)
        .executeTakeFirstOrThrow();
      return numDeletedRows < batchSize ? null : 0;
    },
  };
}
