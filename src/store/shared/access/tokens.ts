import { notFound } from "../../../domain/errors.js";
import type { IdempotencyKey } from "../../../domain/idempotency.js";
import type { PageRequest } from "../../../domain/paging.js";
import { idempotentWrite } from "../idempotency.js";
import { readPage } from "../keyset.js";
import { lookup, write } from "../operation.js";
import type { Row } from "../tables.js";
import { requireKey } from "./key-check.js";

export interface TokenRecord {
  id: string;
  name: string;
  createdAt: number;
  revokedAt: number | null;
}

/** This is kept to answer a repeat of the call that made a token. */
export interface Issued {
  id: string;
  createdAt: number;
  /** This is the token, encrypted. It is empty if the call had no idempotency key. */
  sealed: string;
}

// A change of key encrypts again only the stored results that name an owner, so a token's result names one that cannot
// exist.
const NO_OWNER = { owner_id: 0 };

function toToken(row: Row<"tokens">): TokenRecord {
  return { id: row.public_id, name: row.name, createdAt: row.created_at, revokedAt: row.revoked_at };
}

export interface NewToken {
  issued: Issued;
  name: string;
  hash: string;
  onlyIfFirst: boolean;
  keyFingerprint: string;
  idempotency: IdempotencyKey | null;
}

export const tokens = {
  /** Finds the id of the token with this hash, unless it has been revoked. */
  idByHash: lookup(async (db, hash: string): Promise<string | undefined> => {
    const live = db.selectFrom("tokens").select("public_id").where("revoked_at", "is", null);
    return (await live.where("hash", "=", hash).executeTakeFirst())?.public_id;
  }),

  list: lookup(async (db) => (await db.selectFrom("tokens").selectAll().orderBy("public_id").execute()).map(toToken)),

  page: lookup((db, page: PageRequest) => readPage(db.selectFrom("tokens").selectAll(), "public_id", page, toToken)),

  /** With `onlyIfFirst`, resolves to null and stores nothing if there has ever been a token. */
  create: idempotentWrite(
    async (trx, { issued, name, hash, onlyIfFirst, keyFingerprint, idempotency }: NewToken) => {
      if (idempotency) await requireKey(trx, keyFingerprint);
      if (onlyIfFirst && (await trx.selectFrom("tokens").select("public_id").limit(1).executeTakeFirst())) return null;
      await trx
        .insertInto("tokens")
        .values({ public_id: issued.id, name, hash, created_at: issued.createdAt })
        .execute();
      return issued;
    },
    () => NO_OWNER,
  ),

  revoke: write(async (trx, id: string, now: number) => {
    const { numUpdatedRows } = await trx
      .updateTable("tokens")
      .set((eb) => ({ revoked_at: eb.fn.coalesce("revoked_at", eb.val(now)) }))
      .where("public_id", "=", id)
      .executeTakeFirstOrThrow();
    if (!numUpdatedRows) throw notFound("token", id);
  }),
};
