import { invalid, PermanentError } from "../../domain/errors.js";
import { isStandardSchema, pathOf, type SchemaIssue, type StandardSchema } from "../../domain/standard-schema.js";
import type { ReceivedEvent } from "./event.js";

const MAX_ISSUES = 10;

function describe(issue: SchemaIssue): string {
  return `${pathOf(issue).join(".") || "payload"}: ${issue.message}`;
}

/** Makes a handler that gives `handle` the payload as the schema parses it, and fails the event for good on a breach. */
export function checkedBy<Output>(
  schema: StandardSchema<Output>,
  handle: (event: ReceivedEvent<Output>) => unknown,
): (event: ReceivedEvent) => Promise<unknown> {
  if (!isStandardSchema(schema))
    throw invalid(["schema"], "must be a Standard Schema, such as one of Zod, Valibot or ArkType");
  if (typeof handle !== "function") throw invalid(["handler"], "must be a function");
  return async (event) => {
    const result = await schema["~standard"].validate(event.payload);
    if (result.issues) {
      const faults = Array.from(result.issues).slice(0, MAX_ISSUES).map(describe);
      throw new PermanentError(`The payload breaks the handler's schema. ${faults.join("; ")}`);
    }
    // A slow schema may have outlasted the attempt, and the handler would then run beside its own retry.
    event.signal.throwIfAborted();
    return handle({ ...event, payload: result.value });
  };
}
