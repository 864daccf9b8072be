import {
  excesses,
  LIMIT_NAMES,
  limitsOf,
  NO_LIMITS,
  operatorLimitsOf,
  type ServerLimits,
} from "../domain/attempts/limits.js";
import { HookwrightError } from "../domain/errors.js";
import { formatDuration } from "../domain/quantities.js";
import type { EndpointFields, Limits } from "../domain/records.js";
import type { EndpointChanges } from "./inputs.js";

// A customer may tighten a limit, and loosen it again as far as the operator's value. The words are for the customer.

export const MAX_CUSTOMER_ENDPOINTS = 50;

type Fields = Omit<EndpointFields, "sealed">;

const ceilingOf = (fields: Fields | undefined): Limits => (fields ? operatorLimitsOf(fields) : NO_LIMITS);

/** For a customer, clearing a limit brings back the operator's. A PUT clears what it omits. */
export function clearedToOperators(current: Fields | undefined, changes: EndpointChanges): EndpointChanges {
  const ceiling = ceilingOf(current);
  const restored = {
    ...ceiling,
    retrySchedule: ceiling.retrySchedule?.map(formatDuration) ?? null,
    requestTimeout: ceiling.requestTimeout === null ? null : formatDuration(ceiling.requestTimeout),
  };
  const cleared = LIMIT_NAMES.filter((name) => changes[name] === null && ceiling[name] !== NO_LIMITS[name]);
  return { ...changes, ...Object.fromEntries(cleared.map((name) => [name, restored[name]])) };
}

/** Notes whose limits they are after a change. With `server` it is a customer's, and is refused if it lifts one. */
export function attributed(
  current: Fields | undefined,
  revised: Fields,
  changes: EndpointChanges,
  server: ServerLimits | undefined,
): Fields {
  const stored = limitsOf(revised);
  const wanted = { ...stored, disabled: revised.disabledReason !== null };
  const named = LIMIT_NAMES.filter((name) => changes[name] !== undefined);
  const ceiling = { ...ceilingOf(current) };
  if (server) {
    // Only what is changed is judged, since the server's defaults may have been lowered after a value was chosen.
    const before = current && limitsOf(current);
    for (const [name, allowed] of excesses(wanted, ceiling, server)) {
      if (named.includes(name) && (name === "disabled" || String(before?.[name]) !== String(wanted[name])))
        throw new HookwrightError("forbidden", `The sender has set a limit: ${name} ${allowed}.`);
    }
  } else for (const name of named) Object.assign(ceiling, { [name]: wanted[name] });

  const differing = LIMIT_NAMES.filter((name) => JSON.stringify(ceiling[name]) !== JSON.stringify(stored[name]));
  if (differing.length === 0) return revised;
  const operatorValues = Object.fromEntries(differing.map((name) => [name, ceiling[name]]));
  return { ...revised, settings: { ...revised.settings, operatorValues } };
}

/** A new endpoint in its place would be rid of its limits. */
export function checkCustomerMayDelete(fields: Fields, server: ServerLimits): void {
  const lost = [...excesses(NO_LIMITS, operatorLimitsOf(fields), server).keys()];
  if (lost.length > 0)
    throw new HookwrightError(
      "forbidden",
      `The sender has set limits on this endpoint (${lost.join(", ")}), so only the sender can delete it. You can disable it.`,
    );
}
