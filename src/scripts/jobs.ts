import { KIB, MIB, SECOND } from "../domain/quantities.js";

// What passes between the pool and its threads, and the limits that both keep.

export const MAX_CPU_MS = SECOND;
export const MAX_MEMORY_BYTES = 128 * MIB;
export const MAX_CODE_LENGTH = 64 * KIB;
export const MAX_INPUT_BYTES = 8 * MIB;

/** The scheduler budgets memory by what is stored, so a script may not turn a little into a lot. */
export const maxOutputBytes = (inputBytes: number): number => 128 * KIB + 4 * inputBytes;

export interface TransformJob {
  kind: "transform";
  code: string;
  /** What the script reads, apart from the two below. */
  fields: Record<string, unknown>;
  /** The body, as text. */
  body: string;
  /** `unknown` may be JSON, and `text` is not. */
  form: "json" | "unknown" | "text";
  /** A JSON object. */
  params: string;
  /** Whether `params` gets the body as `rawPayload` even if that is JSON. */
  withRawPayload: boolean;
}

export type Job =
  | { kind: "check"; code: string; functionName: string }
  | { kind: "downgrade"; codes: readonly string[]; data: string }
  | TransformJob;

/** What a `handler` asked for. It may be anything, so only the body has been checked. */
export interface Transformed {
  cancel: boolean;
  url?: unknown;
  method?: unknown;
  headers?: unknown;
  /** Null if it was left alone. `becameJson` is for a body that was not JSON before. */
  body: { text: string; becameJson: boolean } | null;
}

export interface Values {
  check: null;
  /** Null if it was left alone. */
  downgrade: string | null;
  transform: Transformed;
}

/** A script's failure is data. `logs` is what it wrote to the console. */
export type Result<Value> = ({ ok: true; value: Value } | { ok: false; error: string }) & { logs: string[] };

export interface ToThread {
  owner: number;
  job: Job;
}

export type FromThread =
  /** Comes first, and once. */
  { cpuFile: string | null } | { result: Result<unknown>; tookMs: number };

export interface ThreadData {
  /** One cell: the thread's CPU time in milliseconds when the running script began, or -1 between scripts. */
  began: Float64Array;
}

/** The script's own fault, in words for its author. */
export class ScriptError extends Error {}

export const OUT_OF_TIME = `The script used more than ${MAX_CPU_MS / SECOND}s of CPU time.`;
export const OUT_OF_MEMORY = `The script used more than ${MAX_MEMORY_BYTES / MIB} MiB of memory.`;
