import { operationNamed } from "../../shared/assemble.js";
import { asUnavailable, openForReading } from "../connection.js";
import { kyselyOn } from "../kysely.js";
import { failed, type Reply, type Role } from "./calls.js";

export function openReader(path: string): Role {
  const db = openForReading(path);
  const kysely = kyselyOn(db);
  return {
    run: (calls) =>
      Promise.all(
        calls.map(async ([name, args]): Promise<Reply> => {
          try {
            return await operationNamed(name).run(kysely, ...args);
          } catch (error) {
            return failed(asUnavailable(error) ?? error);
          }
        }),
      ),
    close: () => db.close(),
  };
}
