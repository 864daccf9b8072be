import { invalid } from "../errors.js";
import { compareDecimals, compareOrdered, type Decimal } from "../json/decimal.js";
import { JsonNode, type Scalar } from "../json/json-node.js";
import { pointerSegments } from "../json/json-pointer.js";

const MAX_POINTERS = 50;
const MAX_POINTER_DEPTH = 32;
// An operand's exponent is kept far inside the range in which exponents compare exactly.
const MAX_EXPONENT = 1e9;

export const OPERATORS = ["eq", "ne", "in", "gt", "gte", "lt", "lte", "prefix", "exists"] as const;
type Operator = (typeof OPERATORS)[number];

/** One test of a filter, such as that the value at `/data/amount` is `gte` 1000. */
export interface Condition {
  pointer: string;
  segments: string[];
  operator: Operator;
  /** The operand as JSON text. */
  operand: string;
  parsedOperand: JsonNode;
}

/** What may be said of a condition that a body does not meet. It holds no part of the body. */
export type UnmetCondition = Pick<Condition, "pointer" | "operator" | "operand">;

const isDecimal = (value: Scalar | undefined): value is Decimal => typeof value === "object" && value !== null;

/** Compares two numbers or two strings. Any other pair gives NaN, which fails every comparison. */
function compare(a: Scalar | undefined, b: Scalar | undefined): number {
  if (isDecimal(a) && isDecimal(b)) return compareDecimals(a, b);
  return typeof a === "string" && typeof b === "string" ? compareOrdered(a, b) : Number.NaN;
}

const equals = (a: Scalar | undefined, b: Scalar | undefined): boolean => a === b || compare(a, b) === 0;

interface Rule {
  takes: string;
  accepts(operand: JsonNode): boolean;
  holds(found: JsonNode | undefined, operand: JsonNode): boolean;
}

const isScalar = ({ scalar }: JsonNode): boolean =>
  isDecimal(scalar) ? Math.abs(scalar.exponent) < MAX_EXPONENT : scalar !== undefined;

const equality = (wanted: boolean): Rule => ({
  takes: "a string, a number, a boolean or null",
  accepts: isScalar,
  holds: (found, operand) => equals(found?.scalar, operand.scalar) === wanted,
});

const order = (wanted: (sign: number) => boolean): Rule => ({
  takes: "a number or a string",
  accepts: (operand) => isScalar(operand) && compare(operand.scalar, operand.scalar) === 0,
  holds: (found, operand) => wanted(compare(found?.scalar, operand.scalar)),
});

const RULES: Record<Operator, Rule> = {
  eq: equality(true),
  ne: equality(false),
  in: {
    takes: "a list of one or more strings, numbers, booleans or nulls",
    accepts: ({ isArray, members }) => isArray && members.size > 0 && [...members.values()].every(isScalar),
    holds(found, operand) {
      for (const item of operand.members.values()) if (equals(found?.scalar, item.scalar)) return true;
      return false;
    },
  },
  gt: order((sign) => sign > 0),
  gte: order((sign) => sign >= 0),
  lt: order((sign) => sign < 0),
  lte: order((sign) => sign <= 0),
  prefix: {
    takes: "a string",
    accepts: ({ scalar }) => typeof scalar === "string",
    holds: (found, { scalar }) => typeof found?.scalar === "string" && found.scalar.startsWith(scalar as string),
  },
  exists: {
    takes: "true or false",
    accepts: ({ scalar }) => typeof scalar === "boolean",
    holds: (found, { scalar }) => (found !== undefined) === scalar,
  },
};

function conditionsAt(pointer: string, tests: JsonNode): Condition[] {
  const loc = ["filter", pointer.slice(0, 100)];
  if (/^[^/]|~(?![01])/.test(pointer)) throw invalid(loc, "is not a JSON Pointer such as /data/amount");
  const segments = pointerSegments(pointer);
  if (segments.length > MAX_POINTER_DEPTH) throw invalid(loc, `may go at most ${MAX_POINTER_DEPTH} deep`);
  if (!tests.isObject || tests.members.size === 0) throw invalid(loc, 'must hold a condition, such as {"eq": "paid"}');
  return [...tests.members].map(([name, operand]) => {
    const operator = OPERATORS.find((known) => known === name);
    if (!operator)
      throw invalid([...loc, name.slice(0, 100)], `is not one of ${OPERATORS.join(", ")}`, "unknown_field");
    if (!RULES[operator].accepts(operand)) throw invalid([...loc, name], `must be ${RULES[operator].takes}`);
    return { pointer, segments, operator, operand: operand.text, parsedOperand: operand };
  });
}

/** Parses a filter from valid JSON text, and throws `invalid_input` if it is not a filter. */
export function parseFilter(text: string): Condition[] {
  const { isObject, members } = new JsonNode(text);
  if (!isObject) throw invalid(["filter"], 'must be an object such as {"/data/amount": {"gte": 1000}}', "type_error");
  if (members.size === 0) throw invalid(["filter"], "must not be empty. Null means no filter");
  if (members.size > MAX_POINTERS) throw invalid(["filter"], `may have at most ${MAX_POINTERS} pointers`);
  return [...members].flatMap(([pointer, tests]) => conditionsAt(pointer, tests));
}

/** Finds the first condition that a body does not meet. In a body that is not JSON, no pointer finds anything. */
export function firstUnmet(conditions: readonly Condition[], body: JsonNode | undefined): UnmetCondition | undefined {
  return conditions.find(
    ({ segments, operator, parsedOperand }) => !RULES[operator].holds(body?.at(segments), parsedOperand),
  );
}
