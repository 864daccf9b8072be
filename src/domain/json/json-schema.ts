import { createRequire } from "node:module";
import type { Ajv, FuncKeywordDefinition } from "ajv";
import type { Issue } from "../errors.js";
import { pointerSegments } from "./json-pointer.js";

/** Gives the first fault, if there is one. Its words come from the schema, and its place from the value. */
export type SchemaCheck = (value: unknown) => Issue | undefined;

/** Ajv's own divides, and so finds that 19.99 is no multiple of 0.01. */
const MULTIPLE_OF: FuncKeywordDefinition = {
  keyword: "multipleOf",
  type: "number",
  schemaType: "number",
  errors: false,
  error: { message: ({ schema }) => `must be a multiple of ${schema}` },
  validate(step: number, value: number): boolean {
    if (Number.isInteger(step)) return value % step === 0;
    const quotient = value / step;
    return Math.abs(quotient - Math.round(quotient)) <= 2 * Number.EPSILON * Math.abs(quotient);
  },
};

/**
 * Throws if the schema is unusable. A `trusted` one has compiled before, and is spared the slow check of its own form.
 * Ajv is loaded only here, since most programs have no schema.
 */
export function compileSchema(schema: Record<string, unknown>, { trusted = false } = {}): SchemaCheck {
  const require = createRequire(import.meta.url);
  const draft = String(schema.$schema ?? "");
  const Dialect: typeof Ajv = draft.includes("draft-07")
    ? require("ajv")
    : draft.includes("2019-09")
      ? require("ajv/dist/2019.js")
      : require("ajv/dist/2020.js");
  // Not strict, because OpenAPI's keywords and unknown formats are only notes, as the specification has it.
  const ajv = new Dialect({ strict: false, logger: false, ownProperties: true, validateSchema: !trusted });
  (require("ajv-formats") as (ajv: Ajv) => void)(ajv);
  ajv.removeKeyword("multipleOf").addKeyword(MULTIPLE_OF);
  const validate = ajv.compile({ ...schema, $async: false });

  return (value) => {
    // Of alternatives, the last error is the one that sums them up.
    const error = validate(value) ? undefined : validate.errors?.at(-1);
    if (!error) return undefined;
    const loc = pointerSegments(error.instancePath);
    const property: string | undefined = error.params.additionalProperty ?? error.params.missingProperty;
    if (property !== undefined) loc.push(property);
    return { loc, msg: error.message ?? "is not valid", type: error.keyword };
  };
}
