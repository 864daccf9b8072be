import type { FastifyRequest } from "fastify";
import type { Static } from "typebox";
import { hasScope, type Principal } from "../../domain/principal.js";
import { modeOf } from "../../domain/records.js";
import { closed } from "../../domain/schemas.js";
import type { Endpoints } from "../../endpoints/endpoints.js";
import { Text } from "./shapes.js";

export const RotatedOut = closed(
  { key: { ...Text, description: "The new secret. A poller's needs the scope payloads too." } as typeof Text },
  "RotatedSecretOut",
);

/** Svix's SDKs since 2.0 may read the new secret from the reply, and some fail without one. No other caller is sent it. */
export const readsRotatedSecret = ({ headers }: Pick<FastifyRequest, "headers">): boolean =>
  /^svix-libs\/(?![01]\.)/.test(headers["user-agent"] ?? "");

/** Reads the secret after a rotation. A caller who may not read a poller's token is not refused, since it has changed by now. */
export async function rotatedOut(
  principal: Principal,
  endpoints: Endpoints,
  owner: string,
  ref: string,
): Promise<Static<typeof RotatedOut>> {
  const shown = hasScope(principal, "payloads") || modeOf(await endpoints.inspect(owner, ref)) !== "pulled";
  return { key: shown ? await endpoints.getSecret(owner, ref) : "" };
}
