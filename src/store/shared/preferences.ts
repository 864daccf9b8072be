import { lookup, write } from "./operation.js";

/** Preferences are what the operator sets over the API, for every process. */
export const preferences = {
  get: lookup(
    async (db, name: string): Promise<string | undefined> =>
      (await db.selectFrom("preferences").select("value").where("name", "=", name).executeTakeFirst())?.value,
  ),

  set: write(async (trx, name: string, value: string) => {
    await trx
      .insertInto("preferences")
      .values({ name, value })
      .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
      .execute();
  }),
};
