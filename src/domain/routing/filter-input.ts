import { type TUnsafe, Type } from "typebox";
import { invalid } from "../errors.js";
import { RawJson } from "../json/json-text.js";
import { formatSize, KIB } from "../quantities.js";
import { OPERATORS, parseFilter } from "./filter.js";

const MAX_FILTER_BYTES = 16 * KIB;
// The filter, a pointer's conditions, a list, and its items.
const MAX_DEPTH = 4;

type Ordered = string | number | bigint;
type Value = Ordered | boolean | null;

/** JSON Pointers into the body, each with conditions. A message must meet them all. */
export type Filter = Record<
  string,
  {
    eq?: Value;
    ne?: Value;
    in?: readonly Value[];
    gt?: Ordered;
    gte?: Ordered;
    lt?: Ordered;
    lte?: Ordered;
    prefix?: string;
    exists?: boolean;
  }
>;

export const FilterInput: TUnsafe<Filter | RawJson> = Type.Unsafe({
  type: "object",
  description: `JSON Pointers into the body, each with any of ${OPERATORS.join(", ")}: {"/data/amount": {"gte": 1000}}.`,
});

/** `JSON.stringify`, but with big integers, and refusing what that would drop or change. */
function written(value: unknown, loc: string[]): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER))
    throw invalid(loc, "is not a number that JavaScript holds exactly. Give a bigint, or the filter as rawJson()");
  if (value === null || ["string", "number", "boolean"].includes(typeof value)) return JSON.stringify(value);
  if (loc.length < MAX_DEPTH && Array.isArray(value))
    return `[${Array.from(value, (item, index) => written(item, [...loc, String(index)]))}]`;
  if (
    loc.length < MAX_DEPTH &&
    !(value instanceof RawJson) &&
    Object.prototype.toString.call(value) === "[object Object]"
  ) {
    const members = Object.entries(value as object);
    return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${written(member, [...loc, name])}`)}}`;
  }
  throw invalid(loc, "must be a string, a number, a bigint, a boolean or null", "type_error");
}

/** The text that is stored. */
export function filterText(filter: Filter | RawJson): string {
  const text = filter instanceof RawJson ? filter.text.trim() : written(filter, ["filter"]);
  if (Buffer.byteLength(text) > MAX_FILTER_BYTES)
    throw invalid(["filter"], `must be at most ${formatSize(MAX_FILTER_BYTES)}`);
  parseFilter(text);
  return text;
}
