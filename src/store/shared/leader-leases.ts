import type { LeaderLeases } from "../../runtime/leader-lease.js";
import type { Db } from "./tables.js";

export function leaderLeases(db: Db): LeaderLeases {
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
