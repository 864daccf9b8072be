import { hasCode } from "../domain/errors.js";
import type { Remark } from "./report.js";
import { SvixError } from "./svix-client.js";

/** Explains an error that concerns only one resource. It returns undefined for any other error, which ends the run. */
export function explainFailure(error: unknown): Remark | undefined {
  if (error instanceof SvixError)
    return { level: "error", code: "unreadable", problem: error.message, remedy: "Import again." };
  const refused = (code: Remark["code"], message: string, remedy: string): Remark => ({
    level: "action",
    code,
    problem: `Not brought over. ${message.replace(/\p{Cc}/gu, " ").replace(/\.?$/, ".")}`,
    remedy: `${remedy}, and import again.`,
  });
  if (hasCode(error, "conflict") || hasCode(error, "event_type_exists"))
    return refused("uid_taken", error.message, "Delete the one that is here, or change its uid");
  // The resource has been deleted here during the run.
  if (hasCode(error, "not_found"))
    return { level: "error", code: "deleted_here", problem: error.message, remedy: "Import again." };
  if (!hasCode(error, "invalid_input")) return undefined;
  return error.issues[0]?.type === "address_refused"
    ? refused(
        "address_refused",
        error.message,
        "Change the URL at Svix, or give both the server and the import --allow-network or --allow-http",
      )
    : refused("invalid", error.message, "Change that at Svix");
}
