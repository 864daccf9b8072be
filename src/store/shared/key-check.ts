import type { Db } from "./tables.js";

const NAME = "key_check";

/** A known text, sealed with the database's encryption key, by which a wrong key is found at start-up. */
export interface KeyCheckReads {
  get(): Promise<string | undefined>;
}

export interface KeyCheckWrites {
  /** The first to arrive wins. Resolves to the winner's. */
  establish(sealed: string): Promise<string>;
}

export function keyCheckReads(db: Db): KeyCheckReads {
  return {
    get: async () => (await db.selectFrom("meta").select("value").where("name", "=", NAME).executeTakeFirst())?.value,
  };
}

export function keyCheckWrites(db: Db): KeyCheckWrites {
  return {
    async establish(sealed) {
      await db
        .insertInto("meta")
        .values({ name: NAME, value: sealed })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      return (await keyCheckReads(db).get()) ?? sealed;
    },
  };
}
