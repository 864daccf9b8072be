import type { Static } from "typebox";
import { subscribes } from "../domain/routing/routing.js";
import { closed, Name } from "../domain/schemas.js";
import { checker, checkRef } from "../domain/validation.js";
import type { Acceptor } from "../engine/accepting/acceptor.js";
import { EVENT_FIELDS } from "./event.js";

const PrecheckInput = closed({ type: Name, channels: EVENT_FIELDS.channels });
const checkInput = checker(PrecheckInput);

export interface Precheck {
  /**
   * Says whether any enabled endpoint of the application subscribes to such a message, so that you can skip building a
   * payload that nobody would get. Nothing is stored.
   *
   * @example
   * const { active } = await hooks.messages.precheck("acme", { type: "invoice.paid" });
   */
  precheck(app: string, message: Static<typeof PrecheckInput>): Promise<{ active: boolean }>;
}

export function createPrecheck(acceptor: Pick<Acceptor, "currentRoutes">): Precheck {
  return {
    async precheck(app, input) {
      const { type, channels = null } = checkInput(input);
      const { endpoints } = await acceptor.currentRoutes(checkRef("app", app));
      return { active: endpoints.some(({ settings }) => subscribes(settings, { type, channels })) };
    },
  };
}
