import { HookwrightError, messageOf } from "../../domain/errors.js";

// These states mean a lost connection, a shutdown, no space, a timeout, a standby, bad credentials or rights, or a
// missing database.
const UNAVAILABLE = /^(08|28|3D|53|57|58|25006|25P03|42501|55000|55P03|XX)/;
const UNKNOWN_AUTHORITY = /^(SELF_SIGNED_CERT_IN_CHAIN|DEPTH_ZERO_SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF))/;
const NAME_THE_AUTHORITY =
  " With sslmode=require the server's certificate is verified. Add sslrootcert=<the path of your provider's CA file> to the URL.";
const LOST_A_RACE = new Set(["40001", "40P01"]);

/** The statement waited too long for a lock, and was rolled back. */
export class LockTimeout extends HookwrightError {}

/** Finds an error's SQLSTATE, wherever a driver or an ORM has put it. */
export function sqlStateOf(error: unknown, depth = 4): string | undefined {
  if (typeof error !== "object" || error === null || depth === 0) return undefined;
  const { code, originalCode, cause, meta, driverAdapterError } = error as Record<string, unknown>;
  for (const inner of [cause, meta, driverAdapterError]) {
    const state = sqlStateOf(inner, depth - 1);
    if (state) return state;
  }
  // Node's own codes, such as EPIPE, have no digit.
  return [originalCode, code].find(
    (each): each is string => typeof each === "string" && /^(?=.*\d)[0-9A-Z]{5}$/.test(each),
  );
}

export function lostARace(error: unknown): boolean {
  return LOST_A_RACE.has(sqlStateOf(error) ?? "");
}

/**
 * If an error ended only its statement, the statement was rolled back. If it broke the connection, the statement may
 * have committed.
 */
export function brokeTheConnection(error: unknown): boolean {
  const state = sqlStateOf(error);
  return state === undefined || /^(08|57P|25P03|25006|XX)/.test(state);
}

/**
 * Turns trouble with the server or the network into `store_unavailable`, and leaves a fault in one statement as it is.
 */
export function classified(error: unknown): unknown {
  const state = sqlStateOf(error);
  return state !== undefined && !UNAVAILABLE.test(state) ? error : unavailable(error);
}

export function unavailable(error: unknown): HookwrightError {
  const { code = "" } = error as NodeJS.ErrnoException;
  const reason = messageOf(error) || code;
  const advice = UNKNOWN_AUTHORITY.test(code) ? NAME_THE_AUTHORITY : "";
  const Kind = sqlStateOf(error) === "55P03" ? LockTimeout : HookwrightError;
  // The cause is left out, because it can carry the client, and so its password, into a log.
  return new Kind("store_unavailable", `The database is unavailable: ${reason}.${advice}`);
}
