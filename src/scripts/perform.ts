import { isJson, MAX_JSON_DEPTH, membersOf, nestsDeeperThan } from "../domain/json/json-text.js";
import { keepDigits } from "./digits.js";
import { type Job, maxOutputBytes, ScriptError, type Transformed, type TransformJob, type Values } from "./jobs.js";
import type { Invocation } from "./sandbox.js";

type Run = (call: Omit<Invocation, "logs" | "outOfTime">) => Promise<string | undefined>;

const RESULT_FIELDS = ["url", "method", "headers", "payload", "rawPayload", "cancel"];
// A payload may stand inside the envelope, and that inside the script's argument.
const MAX_DEPTH = MAX_JSON_DEPTH + 2;

const sameJson = (a: string, b: string): boolean =>
  a === b || JSON.stringify(JSON.parse(a)) === JSON.stringify(JSON.parse(b));

function bounded(output: string, input: string): string {
  const [bytes, limit] = [Buffer.byteLength(output), maxOutputBytes(Buffer.byteLength(input))];
  if (bytes > limit)
    throw new ScriptError(`The script returned ${bytes} bytes, and the limit for this message is ${limit}.`);
  if (nestsDeeperThan(output, MAX_DEPTH))
    throw new ScriptError(`The script's result nests more than ${MAX_JSON_DEPTH} deep.`);
  return output;
}

async function downgrade(codes: readonly string[], data: string, run: Run): Promise<string | null> {
  const digits = keepDigits(data);
  let output = digits.json;
  for (const [index, code] of codes.entries()) {
    try {
      const result = await run({ code, functionName: "downgrade", input: output });
      if (result === undefined) throw new ScriptError("downgrade must return the data.");
      output = bounded(result, data);
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      throw new ScriptError(`Downgrade ${index + 1} of ${codes.length} failed. ${error.message}`);
    }
  }
  // The size is checked again after the digits are restored, since one long number may have been copied many times.
  return sameJson(output, digits.json) ? null : bounded(digits.restore(output), data);
}

function withMembers(object: string, members: Record<string, string>): string {
  const all = [...membersOf(object), ...Object.entries(members)];
  return `{${all.map(([name, text]) => `${JSON.stringify(name)}:${text}`)}}`;
}

async function transform(job: TransformJob, run: Run): Promise<Transformed> {
  const { code, fields, body, form, params, withRawPayload } = job;
  const wasJson = form === "json" || (form === "unknown" && !nestsDeeperThan(body, MAX_DEPTH - 1) && isJson(body));
  const given = withMembers(JSON.stringify(fields), {
    payload: wasJson ? body : "{}",
    transformationsParams:
      wasJson && !withRawPayload ? params : withMembers(params, { rawPayload: JSON.stringify(body) }),
  });
  const digits = keepDigits(given);
  const output = await run({ code, functionName: "handler", input: digits.json, kept: RESULT_FIELDS });
  if (!output?.startsWith("{")) throw new ScriptError("handler must return the webhook.");

  const { cancel, url, method, headers, rawPayload } = JSON.parse(bounded(output, given)) as Record<string, unknown>;
  if (cancel) return { cancel: true, body: null };
  const asked = { cancel: false, url, method, headers };
  if (typeof rawPayload === "string") return { ...asked, body: { text: rawPayload, becameJson: false } };
  if (rawPayload !== undefined && rawPayload !== null) throw new ScriptError("rawPayload must be a string.");
  const payload = membersOf(output).get("payload");
  // Sending the original payload instead might give away what the script was meant to remove.
  if (payload === undefined) throw new ScriptError("handler must return the webhook, with its payload.");
  if (sameJson(payload, membersOf(digits.json).get("payload") as string)) return { ...asked, body: null };
  const text = membersOf(bounded(digits.restore(output), given)).get("payload") as string;
  return { ...asked, body: { text, becameJson: !wasJson } };
}

/** Runs one job. It rejects with a `ScriptError` for whatever is the script's fault. */
export async function perform(job: Job, run: Run): Promise<Values[Job["kind"]]> {
  if (job.kind === "transform") return transform(job, run);
  if (job.kind === "downgrade") return downgrade(job.codes, job.data, run);
  await run(job);
  return null;
}
