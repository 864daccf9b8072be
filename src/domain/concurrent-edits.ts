import { isDeepStrictEqual } from "node:util";
import { Type } from "typebox";
import { HookwrightError, hasCode, invalid } from "./errors.js";
import { parseExact, stringifyExact } from "./json/exact-integers.js";
import { RawJson } from "./json/json-text.js";
import { fieldsIn, isFields } from "./json/schema-parts.js";

const MAX_CONCURRENT_EDITS = 100;
const MAX_NAME_IN_ERROR = 100;
/** A change gives only some members of these fields, so each member is compared by itself. */
const BY_MEMBER = ["config", "headers"];

/** Runs an edit that reads a record and writes it back. It starts over if another change came between. */
export async function retryingStale<Result>(edit: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await edit();
    } catch (error) {
      if (!hasCode(error, "stale_revision") || tries === MAX_CONCURRENT_EDITS) throw error;
    }
  }
}

/** The values that a caller last read of the fields that it is changing. */
export type Expected = Record<string, unknown>;

/** The field by which the changes to any record carry their precondition. */
export const EXPECTED = {
  expected: Type.Optional(
    Type.Unsafe<Expected>({
      type: "object",
      maxProperties: 100,
      description: "The fields that you are changing, as you last read them. If one differs now, nothing is changed.",
    }),
  ),
};

const asJson = (value: unknown): unknown =>
  parseExact(value instanceof RawJson ? value.text : stringifyExact(value ?? null));

const memberOf = (fields: unknown, name: string): unknown =>
  Object.hasOwn(fieldsIn(fields), name) ? fieldsIn(fields)[name] : null;

/**
 * Throws `edit_conflict` if a change would overwrite a value that its caller did not expect. A field that already has
 * its new value is not overwritten, so a change can be repeated.
 *
 * `before` and `after` must show the record only as the caller may read it, or the answer would confirm a guess at the
 * rest. The change must be committed on the same revision as `before`.
 */
export function checkExpected(expected: Expected | undefined, before: object, after: object): void {
  const conflicts = Object.entries(expected ?? {}).flatMap(([name, value]) => {
    if (!Object.hasOwn(before, name))
      throw invalid(["expected", name.slice(0, MAX_NAME_IN_ERROR)], "is not a field that can be read", "unknown_field");
    if (value === undefined) return [];
    const members = BY_MEMBER.includes(name) && isFields(value) ? Object.keys(value) : undefined;
    return (members?.map((member) => [name, member]) ?? [[name]]).filter((loc) => {
      const at = (record: object | undefined): unknown => asJson(loc.reduce<unknown>(memberOf, record));
      return !isDeepStrictEqual(at(before), at(expected)) && !isDeepStrictEqual(at(before), at(after));
    });
  });
  if (conflicts.length === 0) return;
  const names = conflicts.map((loc) => loc.join(".")).join(", ");
  throw new HookwrightError(
    "edit_conflict",
    `Nothing was saved, because someone else has changed ${names} since you read it. Read it again, and choose which value to keep.`,
    { issues: conflicts.map((loc) => ({ loc, msg: "has been changed by someone else", type: "edit_conflict" })) },
  );
}
