import { randomFillSync } from "node:crypto";

export type IdPrefix =
  "app" | "src" | "grp" | "ops" | "ep" | "msg" | "atmpt" | "qtask" | "tok" | "rej" | "rec" | "aud" | "ses" | "inp";

/** Makes an id that sorts, as text, by `atMs` and then by the order of the calls. */
export type NewId = (prefix: IdPrefix, atMs: number) => string;

export const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const TIME_DIGITS = 8;
const COUNTER_DIGITS = 4;
const RANDOM_DIGITS = 15;

function base62(value: number, width: number): string {
  let text = "";
  for (let rest = value; text.length < width; rest = Math.floor(rest / 62)) text = DIGITS.charAt(rest % 62) + text;
  return text;
}

const KSUID_EPOCH_MS = 1_400_000_000_000;
// A KSUID is its seconds times 2^128, written in 27 digits. The first eight digits rise by this much in a millisecond.
const KSUID_STEPS_PER_MS = 2 ** 128 / 62 ** (COUNTER_DIGITS + RANDOM_DIGITS) / 1000;

/**
 * Imported applications and endpoints keep Svix's KSUIDs. Our ids for those count time as KSUIDs do, so that a list of
 * both is in order.
 */
function timeOf(prefix: IdPrefix, atMs: number): number {
  if (prefix !== "app" && prefix !== "ep") return atMs;
  return Math.floor(Math.max(atMs - KSUID_EPOCH_MS, 0) * KSUID_STEPS_PER_MS);
}

export function createIds(): NewId {
  // Random bytes are drawn in bulk, because a call into the generator costs more than the rest of an id.
  const random = Buffer.alloc(RANDOM_DIGITS * 256);
  let used = random.length;
  let lastMs = -1;
  let lastTime = -1;
  let time = "";
  let counter = 0;

  return (prefix, atMs) => {
    if (used === random.length) {
      randomFillSync(random);
      for (let i = 0; i < random.length; i++) random[i] = DIGITS.charCodeAt((random[i] as number) % 62);
      used = 0;
    }
    if (atMs !== lastMs) {
      lastMs = atMs;
      counter = 0;
    }
    const count = timeOf(prefix, atMs);
    if (count !== lastTime) {
      lastTime = count;
      time = base62(count, TIME_DIGITS);
    }
    used += RANDOM_DIGITS;
    return `${prefix}_${time}${base62(counter++, COUNTER_DIGITS)}${random.toString("latin1", used - RANDOM_DIGITS, used)}`;
  };
}

/**
 * Gives a bound that sorts after all ids made before `atMs` and before all others, so an index on ids can filter by
 * time.
 */
export function firstIdAt(prefix: IdPrefix, atMs: number): string {
  return `${prefix}_${base62(Math.min(Math.max(timeOf(prefix, atMs), 0), 62 ** TIME_DIGITS - 1), TIME_DIGITS)}`;
}

/**
 * Reads when an id was made. This does not work for an application's or an endpoint's id, which counts time in other
 * steps.
 */
export function timeOfId(id: string): number {
  const digits = [...id.slice(id.indexOf("_") + 1).slice(0, TIME_DIGITS)];
  return digits.reduce((time, digit) => time * 62 + DIGITS.indexOf(digit), 0);
}

export function isId(prefix: IdPrefix, ref: string): boolean {
  return ref.startsWith(`${prefix}_`);
}
