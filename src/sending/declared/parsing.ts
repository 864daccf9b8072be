import { type HookwrightError, invalid, invalidInput } from "../../domain/errors.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../../domain/json/json-text.js";
import { pathOf, type SchemaIssue, type SchemaResult, type StandardSchema } from "../../domain/standard-schema.js";

const MAX_ISSUES = 10;
const MAX_NAME = 100;
const MAX_MESSAGE = 500;
const DATE_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

export type Eventually<Value> = Value | Promise<Value>;

/** The prototype is not looked at, because a promise may be of another realm, such as a test runner's. */
export function isPending<Value>(value: Eventually<Value>): value is Promise<Value> {
  return typeof (value as Promise<Value> | undefined)?.then === "function";
}

/** Goes on at once if it can, so that publishes keep the order of their calls, and `publishSync` works. */
export function andThen<Value, Next>(
  value: Eventually<Value>,
  next: (value: Value) => Eventually<Next>,
): Eventually<Next> {
  return isPending(value) ? value.then(next) : next(value);
}

/** Makes the error for data that a schema refuses. `subject` names the event type, and its version if it has one. */
export function refusal(at: string[], issues: readonly SchemaIssue[], subject: string): HookwrightError {
  return invalidInput(
    Array.from(issues)
      .slice(0, MAX_ISSUES)
      .map((issue) => ({
        loc: [...at, ...pathOf(issue).map((name) => name.slice(0, MAX_NAME))],
        msg: `${issue.message.slice(0, MAX_MESSAGE)}, in ${subject}`,
        type: "schema",
      })),
  );
}

export function readJson(field: string, text: string, subject: string): unknown {
  if (nestsDeeperThan(text, MAX_JSON_DEPTH))
    throw invalid([field], `nests more than ${MAX_JSON_DEPTH} deep`, "too_deep");
  try {
    return JSON.parse(text);
  } catch {
    throw invalid([field], `must be JSON, because ${subject} has a schema`, "json_invalid");
  }
}

const isContainer = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

const memberOf = (value: unknown, name: string): unknown =>
  isContainer(value) && Object.hasOwn(value, name) ? value[name] : undefined;

/** Finds the first place where JSON data differs from what a schema has parsed it to. */
function firstChange(given: unknown, parsed: unknown, path: string[]): SchemaIssue | undefined {
  if (parsed instanceof Date && typeof given === "string" && Date.parse(given) === parsed.getTime()) return undefined;
  const { toJSON } = isContainer(parsed) ? parsed : { toJSON: undefined };
  const sent: unknown = typeof toJSON === "function" ? toJSON.call(parsed) : parsed;
  if (isContainer(given) && isContainer(sent) && Array.isArray(given) === Array.isArray(sent)) {
    for (const name of new Set([...Object.keys(given), ...Object.keys(sent)])) {
      const change = firstChange(memberOf(given, name), memberOf(sent, name), [...path, name]);
      if (change) return change;
    }
    return undefined;
  }
  if (given === sent) return undefined;
  const fault =
    sent === undefined ? "is not declared" : given === undefined ? "is required" : "would be changed by the schema";
  return { path, message: `${fault} (JSON text is sent as it is)` };
}

/** JSON has no dates, so a time that a schema has refused as text is made a `Date`. Says whether there was any. */
function reviveDates(data: unknown, issues: readonly SchemaIssue[]): boolean {
  let revived = false;
  for (const path of Array.from(issues, pathOf)) {
    const [name = "", parent] = [path.pop(), path.reduce(memberOf, data)];
    const value = memberOf(parent, name);
    if (typeof value === "string" && DATE_TIME.test(value))
      revived = Reflect.set(parent as object, name, new Date(value));
  }
  return revived;
}

/**
 * Finds the faults of JSON text, whose bytes are kept. It must therefore already be what the schema would parse it to.
 * `read` parses the text anew each time, since a schema may change what it is given.
 */
export function faultsOfJson(schema: StandardSchema, read: () => unknown): Eventually<readonly SchemaIssue[] | null> {
  const judge = (result: SchemaResult): readonly SchemaIssue[] | null => {
    if (result.issues) return result.issues;
    const change = firstChange(read(), result.value, []);
    return change ? [change] : null;
  };
  return andThen(schema["~standard"].validate(read()), (result) => {
    const data = result.issues && read();
    if (!result.issues || !reviveDates(data, result.issues)) return judge(result);
    return andThen(schema["~standard"].validate(data), judge);
  });
}
