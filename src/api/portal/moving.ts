import type { FastifyRequest } from "fastify";
import type { PortalSession } from "../../access/portal.js";
import { HookwrightError, ifFound } from "../../domain/errors.js";
import type { Hookwright } from "../../hookwright.js";

/** A script can put a key from its code anywhere in a request, so a link that may not read the code may not take it elsewhere. */
export async function requireScriptStays(
  { params, body }: FastifyRequest,
  session: PortalSession,
  hooks: Hookwright,
): Promise<void> {
  const { url = "" } = body as { url?: string };
  if (session.capabilities.includes("ManageTransformations") || !URL.canParse(url)) return;
  const endpoint = await ifFound(
    hooks.endpoints.get(session.owner.id, (params as { endpoint_id: string }).endpoint_id),
  );
  if (endpoint?.kind !== "http" || new URL(endpoint.url).origin === new URL(url).origin) return;
  if ((await hooks.endpoints.getTransformation(session.owner.id, endpoint.id)).code === null) return;
  throw new HookwrightError(
    "forbidden",
    "This endpoint has a transformation that this link may not read, so only the sender can move it to another server.",
  );
}
