import type { LeaderLeases } from "../../runtime/leader-lease.js";
import { write } from "./operation.js";

export const leaderLeases = {
  /** Resolves to true if the lease was free, had run out, or was this holder's already. */
  take: write(async (trx, { name, holder, now, forMs }: Parameters<LeaderLeases["take"]>[0]): Promise<boolean> => {
    const mine = { holder, expires_at: now + forMs };
    const taken = await trx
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
  }),

  release: write(async (trx, name: string, holder: string) => {
    await trx.deleteFrom("turns").where("name", "=", name).where("holder", "=", holder).execute();
  }),
};
