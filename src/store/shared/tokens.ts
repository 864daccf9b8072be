import { notFound } from "../../domain/errors.js";
import type { Db, Row } from "./tables.js";

export interface TokenRecord {
  id: string;
  name: string;
  createdAt: number;
  revokedAt: number | null;
}

export interface TokenReads {
  /** The id of the unrevoked token with this hash. */
  idByHash(hash: string): Promise<string | undefined>;
  list(): Promise<TokenRecord[]>;
}

export interface TokenWrites {
  /** With `onlyIfFirst`, resolves to false and stores nothing if there has ever been a token. */
  create(request: { id: string; name: string; hash: string; now: number; onlyIfFirst: boolean }): Promise<boolean>;
  revoke(id: string, now: number): Promise<void>;
}

function toToken(row: Row<"tokens">): TokenRecord {
  return { id: row.public_id, name: row.name, createdAt: row.created_at, revokedAt: row.revoked_at };
}

export function tokenReads(db: Db): TokenReads {
  return {
    async idByHash(hash) {
      const live = db.selectFrom("tokens").select("public_id").where("revoked_at", "is", null);
      return (await live.where("hash", "=", hash).executeTakeFirst())?.public_id;
    },

    list: async () => (await db.selectFrom("tokens").selectAll().orderBy("public_id").execute()).map(toToken),
  };
}

export function tokenWrites(db: Db): TokenWrites {
  return {
    create: ({ id, name, hash, now, onlyIfFirst }) =>
      db.transaction().execute(async (trx) => {
        if (onlyIfFirst && (await trx.selectFrom("tokens").select("public_id").limit(1).executeTakeFirst()))
          return false;
        await trx.insertInto("tokens").values({ public_id: id, name, hash, created_at: now }).execute();
        return true;
      }),

    async revoke(id, now) {
      const { numUpdatedRows } = await db
        .updateTable("tokens")
        .set((eb) => ({ revoked_at: eb.fn.coalesce("revoked_at", eb.val(now)) }))
        .where("public_id", "=", id)
        .executeTakeFirstOrThrow();
      if (!numUpdatedRows) throw notFound("token", id);
    },
  };
}
