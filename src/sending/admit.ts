import { hasCode, invalid } from "../domain/errors.js";
import type { Acceptor } from "../messages/acceptor.js";
import type { Once } from "../store/shared/once.js";
import type { Applications } from "./applications.js";
import type { Prepared } from "./event.js";

/** Accepts an application's messages, first creating the application if one of them describes it. */
export type Admit = (app: string, prepared: Prepared[], once: Once | null, outboxKey?: number) => Promise<void>;

export function createAdmit(acceptor: Pick<Acceptor, "accept">, apps: Pick<Applications, "getOrCreate">): Admit {
  return (app, prepared, once, outboxKey) => {
    const messages = prepared.map(({ message }) => message);
    const accept = (): Promise<void> => acceptor.accept(app, messages, once, outboxKey);
    const application = prepared.find((each) => each.application)?.application;
    if (!application) return accept();
    return accept().catch(async (error: unknown) => {
      if (!hasCode(error, "not_found")) throw error;
      if (application.uid !== app)
        throw invalid(["application", "uid"], `must be ${JSON.stringify(app)}, the application published to`);
      await apps.getOrCreate(application);
      await accept();
    });
  };
}
