import type { AttemptErrorCode } from "../../../domain/attempts/attempt.js";
import { FAILED_ATTEMPT } from "../indexes.js";
import { scan } from "../operation.js";
import type { Db } from "../tables.js";

/** What an attempt failed with. It leaves out the response and the error's text, which may hold anything. */
export interface Failure {
  statusCode: number;
  errorCode: AttemptErrorCode | null;
}

/** What a report says of the owner and the endpoint that an event names by their ids. */
export interface Subject {
  ownerName: string;
  endpoint: { uid: string | null; url: string; description: string; failure: Failure | null } | null;
}

export async function latestFailure(db: Db, endpointKey: number): Promise<Failure | null> {
  const failure = await db
    .selectFrom("attempts")
    .select(["status_code as statusCode", "error_code as errorCode"])
    .where("endpoint_id", "=", endpointKey)
    .where(FAILED_ATTEMPT)
    .orderBy("public_id", "desc")
    .limit(1)
    .executeTakeFirst();
  return failure ?? null;
}

export const subjects = {
  /** Resolves to null if the owner has been deleted. */
  find: scan(async (db, ownerId: string, endpointId: string | null): Promise<Subject | null> => {
    const owner = await db
      .selectFrom("owners")
      .select(["id", "name"])
      .where("public_id", "=", ownerId)
      .where("deleted_at", "is", null)
      .executeTakeFirst();
    if (!owner) return null;
    const row = await db
      .selectFrom("endpoints")
      .select(["id", "uid", "url", "settings"])
      .where("owner_id", "=", owner.id)
      .where("public_id", "=", endpointId ?? "")
      .where("deleted_at", "is", null)
      .executeTakeFirst();
    if (!row) return { ownerName: owner.name, endpoint: null };
    const { description = "" } = JSON.parse(row.settings) as { description?: string };
    const failure = await latestFailure(db, row.id);
    return { ownerName: owner.name, endpoint: { uid: row.uid, url: row.url, description, failure } };
  }),
};
