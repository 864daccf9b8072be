import { SECOND } from "../../../domain/quantities.js";
import type { StoredInput } from "./inputs.js";

/** A process that reads an input says so at least this often, and one that cannot read it tries at least this often. */
export const REPORT_EVERY_MS = 10 * SECOND;
// A try may itself hang for some time before it fails.
const STALE_AFTER_MS = 6 * REPORT_EVERY_MS;

export const INPUT_STATES = ["reading", "failing", "paused", "waiting"] as const;
/** An input is `waiting` while no process reads it, or tries to. */
export type InputState = (typeof INPUT_STATES)[number];

export function stateOf({ paused, readAt, failedAt }: StoredInput, now: number): InputState {
  if (paused) return "paused";
  const latest = Math.max(readAt ?? 0, failedAt ?? 0);
  if (now - latest > STALE_AFTER_MS) return "waiting";
  return latest === failedAt ? "failing" : "reading";
}
