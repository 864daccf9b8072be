import type { IdempotencyKey } from "../../../domain/idempotency.js";
import type { OwnerKind } from "../../../domain/records.js";
import { transactIdempotently } from "../idempotency.js";
import type { Db } from "../tables.js";
import { requireKey } from "./key-check.js";
import type { Issued } from "./tokens.js";

export interface PortalTokenRecord {
  id: string;
  owner: { kind: OwnerKind; id: string; uid: string | null; name: string };
  /** JSON. */
  scope: string;
  expiresAt: number;
}

export interface PortalTokenReads {
  /** Expired or not, but never one whose owner has been deleted. */
  byHash(hash: string): Promise<PortalTokenRecord | undefined>;
}

export interface PortalTokenWrites {
  create(request: {
    issued: Issued & { expiresAt: number };
    hash: string;
    ownerKey: number;
    sessionId: string | null;
    scope: string;
    keyFingerprint: string;
    idempotency: IdempotencyKey | null;
  }): Promise<Issued & { expiresAt: number }>;
  remove(id: string): Promise<void>;
  /** Brings forward the end of an owner's tokens: all of them, if no session is named. */
  expire(request: {
    ownerKey: number;
    sessionIds: string[];
    at: number;
    idempotency: IdempotencyKey | null;
  }): Promise<void>;
}

export function portalTokenReads(db: Db): PortalTokenReads {
  return {
    async byHash(hash) {
      const row = await db
        .selectFrom("portal_tokens")
        .innerJoin("owners", "owners.id", "portal_tokens.owner_id")
        .select(["portal_tokens.public_id as token_id", "owners.public_id as id", "kind", "uid", "name"])
        .select(["scope", "expires_at"])
        .where("hash", "=", hash)
        .where("deleted_at", "is", null)
        .executeTakeFirst();
      if (!row) return undefined;
      const { token_id, scope, expires_at, ...owner } = row;
      return { id: token_id, owner, scope, expiresAt: expires_at };
    },
  };
}

export function portalTokenWrites(db: Db): PortalTokenWrites {
  return {
    create: ({ issued, hash, ownerKey, sessionId, scope, keyFingerprint, idempotency }) =>
      transactIdempotently(
        db,
        idempotency,
        async (trx) => {
          if (idempotency) await requireKey(trx, keyFingerprint);
          const row = { hash, scope, owner_id: ownerKey, session_id: sessionId, expires_at: issued.expiresAt };
          await trx
            .insertInto("portal_tokens")
            .values({ public_id: issued.id, ...row })
            .execute();
          return issued;
        },
        () => ({ owner_id: ownerKey }),
      ),

    remove: async (id) => void (await db.deleteFrom("portal_tokens").where("public_id", "=", id).execute()),

    expire: ({ ownerKey, sessionIds, at, idempotency }) =>
      transactIdempotently(db, idempotency, async (trx) => {
        await trx
          .updateTable("portal_tokens")
          .set({ expires_at: at })
          .where("owner_id", "=", ownerKey)
          .where("expires_at", ">", at)
          .$if(sessionIds.length > 0, (query) => query.where("session_id", "in", sessionIds))
          .execute();
      }),
  };
}
