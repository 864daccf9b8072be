import type { Db } from "./tables.js";

/** Picks one process for a chore, with no leader. It only saves work: a chore must be safe to run twice at once. */
export interface Turns {
  /** True if the turn was free, had run out, or was this holder's already. */
  take(request: { name: string; holder: string; now: number; forMs: number }): Promise<boolean>;
  release(name: string, holder: string): Promise<void>;
}

export function turns(db: Db): Turns {
  return {
    async take({ name, holder, now, forMs }) {
      const mine = { holder, expires_at: now + forMs };
      const taken = await db
        .insertInto("turns")
        .values({ name, ...mine })
        .onConflict((conflict) =>
          conflict
            .column("name")
            .doUpdateSet(mine)
            .where((eb) => eb.or([eb("turns.holder", "=", holder), eb("turns.expires_at", "<=", now)])),
        )
        .returning("name")
        .executeTakeFirst();
      return taken !== undefined;
    },

    async release(name, holder) {
      await db.deleteFrom("turns").where("name", "=", name).where("holder", "=", holder).execute();
    },
  };
}
