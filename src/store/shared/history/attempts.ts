import { type SqlBool, sql } from "kysely";
import type { AuditRecord } from "../../../domain/audit.js";
import { notFound } from "../../../domain/errors.js";
import { mapPage, type PageRequest, pageOf } from "../../../domain/paging.js";
import type { MessageRecord, OwnerKeys } from "../../../domain/records.js";
import type { NewAttempt } from "../../queue.js";
import { writeEntry } from "../audit/writing.js";
import { FAILED_ATTEMPT } from "../indexes.js";
import { paged } from "../keyset.js";
import { indexedScan, withEffects, write } from "../operation.js";
import { messagesOf } from "../owners/source-groups.js";
import type { Row } from "../tables.js";
import { labelled, type MessageFilter, toMessage, WITHOUT_PAYLOAD } from "./messages.js";
import { EVERYTHING, endedAt, fewOf, idsWithin, MAX_FEW, pageRangeOf } from "./page-ranges.js";

/** Where an attempt went, and what was done to its message, as it was at the time. */
export interface Sending {
  id: string;
  endpointId: string;
  url: string;
  transformed: boolean | null;
  downgradedTo: string | null;
}

export interface AttemptRecord extends Omit<NewAttempt, keyof Sending>, Sending {
  endpointDeleted: boolean;
  manual: boolean;
  expunged: boolean;
  message: MessageRecord;
}

export interface AttemptFilter extends MessageFilter {
  id?: string | undefined;
  messageKey?: number | undefined;
  endpointKey?: number | undefined;
  /** Keeps only one source's messages at a group's endpoint, or a group's less those of deleted sources. */
  owner?: OwnerKeys | undefined;
  succeeded?: boolean | undefined;
  /** The class is 0 for no answer, or 100 to 500. */
  statusCodeClass?: number | undefined;
}

export const toShaping = (
  row: Pick<Row<"attempts">, "transformed" | "downgraded_to">,
): Pick<Sending, "transformed" | "downgradedTo"> => ({
  transformed: row.transformed === null ? null : row.transformed === 1,
  downgradedTo: row.downgraded_to,
});

export const attempts = withEffects(["erases"], {
  /** The filter must name a message or an endpoint. */
  list: indexedScan(async (db, filter: AttemptFilter, page: PageRequest, withContent: boolean) => {
    const { id, owner, messageKey, endpointKey, succeeded, statusCodeClass } = filter;
    const failed = succeeded === false || (statusCodeClass ?? 200) !== 200 ? FAILED_ATTEMPT : EVERYTHING;
    const walked = db
      .selectFrom("attempts")
      .where("endpoint_id", "=", endpointKey ?? 0)
      .where(failed);
    // A quiet source's attempts are found through its messages, where a walk would pass those of its whole group.
    const theirs = owner?.kind === "src" && db.selectFrom("messages").select("id").where(messagesOf(owner));
    const few = theirs && (await fewOf(theirs.limit(MAX_FEW + 1)));
    const byMessage = messageKey !== undefined || !!few;
    const endEarly = page.endEarly && !byMessage;
    const pageRange = await pageRangeOf(walked, "attempts.public_id", idsWithin("atmpt", filter), {
      ...page,
      endEarly,
    });
    let query = db
      .selectFrom("attempts")
      .innerJoin("messages", "messages.id", "attempts.message_id")
      .innerJoin("endpoints", "endpoints.id", "attempts.endpoint_id")
      .select(WITHOUT_PAYLOAD)
      .select(["attempts.public_id as attempt_id", "endpoints.public_id as endpoint_id", "attempts.url", "manual"])
      .select(["started_at", "duration_ms", "payload_bytes", "status_code", "error_code", "error_message", "expunged"])
      .select(["transformed", "downgraded_to", "endpoints.deleted_at"])
      .$if(withContent, (withResponse) => withResponse.select("response"))
      .where(pageRange.where)
      .where(failed)
      .where(labelled(filter));
    if (owner) query = query.where(few || messagesOf(owner, false));
    if (id !== undefined) query = query.where("attempts.public_id", "=", id);
    if (messageKey !== undefined) query = query.where("attempts.message_id", "=", messageKey);
    if (endpointKey !== undefined) {
      // With both a message and an endpoint, the message's few attempts are the ones to walk. Adding 0 keeps the
      // planner off the endpoint's index.
      const column = sql.ref("attempts.endpoint_id");
      query = query.where(byMessage ? sql`${column} + 0` : column, "=", endpointKey);
    }
    if (succeeded) query = query.where(sql`status_code / 100`, "=", 2);
    if (statusCodeClass !== undefined) query = query.where(sql`status_code / 100`, "=", statusCodeClass / 100);

    const rows = await paged(query, "attempts.public_id", { ...page, from: null }).execute();
    return mapPage(
      endedAt(
        pageOf(rows, page, (row) => row.attempt_id),
        pageRange,
        page,
      ),
      (row) => ({
        id: row.attempt_id,
        endpointId: row.endpoint_id,
        endpointDeleted: row.deleted_at !== null,
        url: row.url,
        ...toShaping(row),
        manual: row.manual === 1,
        startedAt: row.started_at,
        durationMs: row.duration_ms,
        payloadBytes: row.payload_bytes,
        statusCode: row.status_code,
        error: row.error_code && { code: row.error_code, message: (row.size !== null && row.error_message) || "" },
        // An attempt that was in flight when its message was expunged is erased only a moment after it is recorded, so
        // it is hidden here.
        expunged: row.expunged === 1 || row.size === null,
        response: row.size === null ? null : (row.response ?? null),
        message: toMessage(row),
      }),
    );
  }),

  expungeResponse: write(async (trx, messageKey: number, id: string, entry: AuditRecord) => {
    const it = sql<SqlBool>`message_id = ${messageKey} and public_id = ${id}`;
    const before = await trx.selectFrom("attempts").select("expunged").where(it).forUpdate().executeTakeFirst();
    if (!before) throw notFound("attempt", id);
    await trx.updateTable("attempts").set({ response: null, expunged: 1 }).where(it).execute();
    if (!before.expunged) await writeEntry(trx, entry);
  }),
});
