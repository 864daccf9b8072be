import type { FastifyRequest } from "fastify";
import type { AuthenticatedPrincipal } from "../../access/principals.js";
import { RoleName } from "../../access/tokens.js";
import { messageOf } from "../../domain/errors.js";
import { operator } from "../../domain/principal.js";
import { SECOND } from "../../domain/quantities.js";
import { closed, maybe, text } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import { within } from "../../runtime/deadline.js";
import { HttpError } from "../errors.js";
import { hostedOf } from "../mount/hosted.js";
import { isSameOrigin } from "../same-origin.js";

/** The dashboard sends this header to ask for the host's sign-in. No form or link can send it, and the portal never does. */
export const HOST_SIGN_IN_HEADER = "hookwright-dashboard";

const TIMEOUT_MS = 10 * SECOND;
const LATE = Symbol();

const checkUser = checker(closed({ id: text(256, 1), name: maybe(text(256, 1)), role: RoleName }));

/** Asks the host's `authenticate` who makes a request. It rejects unless that gives a person and a role. */
export async function personFromHost(
  request: FastifyRequest,
  authenticate: (request: unknown) => unknown,
  publicUrl: string | null,
): Promise<AuthenticatedPrincipal> {
  // A host's CORS rules may let other sites send any header, so the browser's word on the origin is checked too.
  if (!isSameOrigin(request, publicUrl))
    throw new HttpError(401, "authentication_failed", "Only the dashboard's own pages may use your sign-in.");

  function fail(fields: object): never {
    request.log.error(fields, "authenticate failed, so the request was refused");
    throw new HttpError(500, "internal_error", "Your sign-in could not be checked. The server's log has the cause.");
  }

  const asking = (async () => authenticate(hostedOf(request.raw)?.request))();
  const user = await within(TIMEOUT_MS, asking, () => LATE).catch((err: unknown) => fail({ err }));
  if (user === LATE) fail({ reason: `it took over ${TIMEOUT_MS / SECOND} seconds` });
  if (!user) throw new HttpError(401, "authentication_failed", "You are not signed in, or have no role here.");
  try {
    // Only these fields are read, so that a program can give its own record of the user.
    const given = user as Record<string, unknown>;
    const { id, name = null, role } = checkUser({ id: given.id, name: given.name || null, role: given.role });
    return { ...operator({ kind: "person", id, name }, role), id: `person ${id}` };
  } catch (error) {
    return fail({ reason: `it must give { id, name, role }: ${messageOf(error)}` });
  }
}
