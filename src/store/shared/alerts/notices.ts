import { type SqlBool, sql } from "kysely";
import type { MessageRecord, OwnerRecord } from "../../../domain/records.js";
import type { Incident } from "../../../domain/reporting/alerts.js";
import type { NoticeKind } from "../../../domain/reporting/operational-events.js";
import { SOURCE, toSource } from "../history/messages.js";
import { FAILED_ATTEMPT } from "../indexes.js";
import { lookup, scan, write } from "../operation.js";
import type { Db } from "../tables.js";
import { gather } from "./alerts.js";
import { findEchoes, MARKED_HEADERS } from "./echoes.js";
import { markFailedForGood } from "./endpoint-alerts.js";

/** Each part of a notice is null if the notice names none, or if that part has been deleted. */
export interface Notice {
  key: number;
  kind: NoticeKind;
  at: number;
  detail: string | null;
  owner: Pick<OwnerRecord, "key" | "kind" | "id" | "uid"> | null;
  endpoint: { key: number; id: string; uid: string | null; failingSince: number | null } | null;
  /** `echo` means that the message is itself an operational event, which one of our sources has received. */
  message: { id: string; eventId: string | null; echo: boolean; source: MessageRecord["source"] } | null;
  attempt: { id: string; statusCode: number; startedAt: number } | null;
}

/** A reading says what one notice adds to the alerts. */
export interface Reading {
  key: number;
  incident: Incident | null;
  /** A delivery to this endpoint failed for good, so the endpoint is reported as failing without the usual wait. */
  failed: { endpointKey: number; at: number } | null;
}

/** A delivery that was held back may have had no attempt, so its notice gets the endpoint's latest failed probe. */
async function withProbes(db: Db, notices: Notice[]): Promise<Notice[]> {
  const probes = new Map<number, Notice["attempt"]>();
  for (const notice of notices) {
    if (notice.kind !== "failed" || notice.detail !== "held_back" || !notice.endpoint) continue;
    const { key } = notice.endpoint;
    if (!probes.has(key)) {
      const probe = await db
        .selectFrom("attempts")
        .select(["public_id as id", "status_code as statusCode", "started_at as startedAt"])
        .where("endpoint_id", "=", key)
        .where(FAILED_ATTEMPT)
        .orderBy("public_id", "desc")
        .limit(1)
        .executeTakeFirst();
      probes.set(key, probe ?? null);
    }
    notice.attempt = probes.get(key) ?? null;
  }
  return notices;
}

export const notices = {
  /** Says in one query whether there is any work, because this is all that an idle process asks. */
  peek: lookup(async (db): Promise<{ notices: boolean; alerts: boolean; watchesHealth: boolean }> => {
    const peek = db.selectNoFrom(({ selectFrom }) => [
      selectFrom("notices").select("id").orderBy("id").limit(1).as("notice"),
      selectFrom("alerts")
        .select("type")
        .where((eb) => eb.or([eb("gathered", "is not", null), eb("outgoing", "is not", null)]))
        .limit(1)
        .as("alert"),
      selectFrom("wanted_notices").select("kind").where("kind", "=", "health").as("health"),
    ]);
    const { notice, alert, health } = await peek.executeTakeFirstOrThrow();
    return { notices: notice !== null, alerts: alert !== null, watchesHealth: health !== null };
  }),

  /**
   * Reads the notices that are visible, oldest first. There is no cursor, so a row that commits late is found all the
   * same.
   */
  waiting: scan(async (db, limit: number): Promise<Notice[]> => {
    const rows = await db
      .selectFrom("notices")
      .leftJoin("endpoints", "endpoints.id", "notices.endpoint_id")
      .leftJoin("owners", (join) =>
        join
          .on((eb) => eb("owners.id", "=", eb.fn.coalesce("notices.owner_id", "endpoints.owner_id")))
          .on("owners.deleted_at", "is", null),
      )
      // SQLite may give a deleted message's key to a later one.
      .leftJoin("messages", (join) =>
        join
          .onRef("messages.id", "=", "notices.message_id")
          .on(
            sql<SqlBool>`${sql.ref("owners.id")} in (${sql.ref("messages.owner_id")} + 0, ${sql.ref("messages.group_id")} + 0)`,
          ),
      )
      .leftJoin("attempts", (join) =>
        join
          .onRef("attempts.endpoint_id", "=", "notices.endpoint_id")
          .onRef("attempts.public_id", "=", "notices.attempt_id"),
      )
      .select(["notices.id as key", "notices.kind", "notices.created_at as at", "notices.detail"])
      .select(["owners.id as ownerKey", "owners.kind as ownerKind", "owners.public_id as ownerId"])
      .select(["owners.uid as ownerUid", "endpoints.id as endpointKey", "endpoints.public_id as endpointId"])
      .select(["endpoints.uid as endpointUid", "endpoints.failing_since", "messages.public_id as messageId"])
      .select(["messages.event_id", MARKED_HEADERS.as("marked"), "attempts.public_id as attemptId"])
      .select(["attempts.status_code", "attempts.started_at", SOURCE.as("source")])
      .orderBy("notices.id")
      .limit(limit)
      .execute();
    const echoes = await findEchoes(
      db,
      rows.map(({ marked }) => marked),
    );
    const notices = rows.map(({ key, kind, at, detail, ...row }, index): Notice => {
      const { ownerKey, ownerKind, ownerId, endpointKey, endpointId, messageId, attemptId } = row;
      return {
        key,
        kind: kind as NoticeKind,
        at,
        detail,
        owner:
          ownerKey && ownerKind && ownerId ? { key: ownerKey, kind: ownerKind, id: ownerId, uid: row.ownerUid } : null,
        endpoint:
          endpointKey && endpointId
            ? { key: endpointKey, id: endpointId, uid: row.endpointUid, failingSince: row.failing_since }
            : null,
        message: messageId
          ? { id: messageId, eventId: row.event_id, echo: echoes[index] === true, source: toSource(row.source) }
          : null,
        attempt: attemptId
          ? { id: attemptId, statusCode: row.status_code ?? 0, startedAt: row.started_at ?? at }
          : null,
      };
    });
    return withProbes(db, notices);
  }),

  /**
   * Deletes the notices and adds them to the alerts. Only those that this call deleted are added, so no two processes
   * count the same one.
   */
  consume: write(async (trx, readings: Reading[]) => {
    const keys = readings.map(({ key }) => key);
    const deleted = await trx.deleteFrom("notices").where("id", "in", keys).returning("id").execute();
    const won = new Set(deleted.map(({ id }) => id));
    const mine = readings.filter(({ key }) => won.has(key));
    await gather(
      trx,
      mine.flatMap(({ incident }) => incident ?? []),
    );
    await markFailedForGood(
      trx,
      mine.flatMap(({ failed }) => failed ?? []),
    );
  }),
};
