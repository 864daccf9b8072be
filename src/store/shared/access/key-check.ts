import type { AuditRecord } from "../../../domain/audit.js";
import { HookwrightError } from "../../../domain/errors.js";
import type { EndpointRecord, OwnerRecord } from "../../../domain/records.js";
import { createVault, wrongKey } from "../../../domain/vault.js";
import { writeEntry } from "../audit/writing.js";
import { lookup, write } from "../operation.js";
import type { Db } from "../tables.js";

const NAME = "key_check";
const REKEY_BATCH = 500;

/**
 * Call this before writing encrypted values, so that a process which has missed a change of key does not store what
 * nobody can decrypt.
 */
export async function requireKey(trx: Db, fingerprint: string): Promise<void> {
  const row = await trx.selectFrom("meta").select("value").where("name", "=", NAME).forShare().executeTakeFirst();
  if (row?.value !== fingerprint) throw wrongKey();
}

async function storedFingerprint(db: Db): Promise<string | undefined> {
  return (await db.selectFrom("meta").select("value").where("name", "=", NAME).executeTakeFirst())?.value;
}

type Reencrypt = (sealed: string, id: string) => string;

async function reencryptRows(
  trx: Db,
  table: "owners" | "endpoints" | "imports" | "inputs",
  reencrypt: Reencrypt,
): Promise<number> {
  for (let [after, count] = [0, 0]; ; ) {
    const live = trx.selectFrom(table).select(["id", "public_id", "sealed"]).where("sealed", "<>", "");
    const rows = await live.where("id", ">", after).orderBy("id").limit(REKEY_BATCH).forNoKeyUpdate().execute();
    if (rows.length === 0) return count;
    for (const { id, public_id, sealed } of rows) {
      await trx
        .updateTable(table)
        .set({ sealed: reencrypt(sealed, public_id) })
        .where("id", "=", id)
        .execute();
      after = id;
      count++;
    }
  }
}

async function reencryptAnswers(trx: Db, reencrypt: Reencrypt): Promise<void> {
  const answers = trx.selectFrom("idempotency").select(["id", "result"]).where("owner_id", "is not", null);
  for (const { id, result } of await answers.execute()) {
    const answer = JSON.parse(result) as EndpointRecord | { owner: OwnerRecord };
    const record = "owner" in answer ? answer.owner : answer;
    if (record.sealed === "") continue;
    record.sealed = reencrypt(record.sealed, record.id);
    await trx
      .updateTable("idempotency")
      .set({ result: JSON.stringify(answer) })
      .where("id", "=", id)
      .execute();
  }
}

export interface KeyChange {
  oldKey: Uint8Array;
  newKey: Uint8Array;
  now: number;
  entry: AuditRecord;
}

/** The database keeps the encryption key's fingerprint, by which a wrong key is found at start-up. */
export const keyCheck = {
  get: lookup(storedFingerprint),

  /** Stores the fingerprint unless there is one already, and resolves to the one that is stored. */
  establish: write(async (trx, fingerprint: string): Promise<string> => {
    await trx
      .insertInto("meta")
      .values({ name: NAME, value: fingerprint })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return (await storedFingerprint(trx)) ?? fingerprint;
  }),

  /**
   * Encrypts everything again with a new key, in one transaction. Resolves to how many sources and endpoints have
   * secrets.
   */
  rekey: write(
    async (trx, { oldKey, newKey, now, entry }: KeyChange): Promise<{ sources: number; endpoints: number }> => {
      const [from, to] = [createVault(oldKey), createVault(newKey)];
      const changed = trx.updateTable("meta").set({ value: to.fingerprint }).where("name", "=", NAME);
      if (!(await changed.where("value", "=", from.fingerprint).executeTakeFirstOrThrow()).numUpdatedRows)
        throw wrongKey();
      if (await trx.selectFrom("nodes").select("id").where("expires_at", ">=", now).limit(1).executeTakeFirst()) {
        const advice = "Stop every process that uses it, and allow ten seconds for one that was killed";
        throw new HookwrightError("database_in_use", `A process is delivering from this database. ${advice}.`);
      }
      // A frozen node that wakes must join again, which its old key will not let it.
      await trx.deleteFrom("nodes").execute();
      const reencrypt: Reencrypt = (sealed, id) => to.seal(from.open(sealed, id), id);
      await writeEntry(trx, entry);
      await reencryptAnswers(trx, reencrypt);
      await reencryptRows(trx, "imports", reencrypt);
      await reencryptRows(trx, "inputs", reencrypt);
      return {
        sources: await reencryptRows(trx, "owners", reencrypt),
        endpoints: await reencryptRows(trx, "endpoints", reencrypt),
      };
    },
  ),
};
