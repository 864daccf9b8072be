import { http } from "./http/destination.js";
import type { EndpointKind } from "./kind.js";

/** Every kind of endpoint, under the name that users give as `kind`. A kind that is added here is pushed. */
export const KINDS = {
  http,
  poller: { noun: "a poller, which is sent no requests" },
  // `hooks.handle` makes a destination for each handler, through handler.ts.
  handler: { noun: "the handlers' endpoint" },
} satisfies Record<string, EndpointKind>;

export type KindName = keyof typeof KINDS;

/** A database may hold a kind that only a later release knows. It can be listed and deleted, but not sent to. */
export function kindOf({ kind }: { kind: string }): EndpointKind {
  return Object.hasOwn(KINDS, kind) ? KINDS[kind as KindName] : { noun: `an endpoint of the kind ${kind}` };
}
