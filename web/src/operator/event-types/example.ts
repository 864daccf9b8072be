import { stringifyExact, withExactIntegers } from "../../../../src/domain/json/exact-integers";
import { type Fields, listIn } from "../../../../src/domain/json/schema-parts";

export const EXAMPLE_HINT = "Test events send it, and customers see it. Leave out the envelope.";

/** Gives a stored schema as text, with the true digits of its big integers. */
export const schemaText = (stored: Fields): string => stringifyExact(withExactIntegers(stored), undefined, 2);

/** Splits a stored schema into the text of its first example, which has a field of its own, and that of the rest. */
export function splitExample(stored: Fields): { example: string; schema: string } {
  const schema = withExactIntegers(stored);
  const [first, ...others] = listIn(schema.examples);
  return {
    example: first === undefined ? "" : stringifyExact(first, undefined, 2),
    schema: schemaText({ ...schema, examples: others.length > 0 ? others : undefined }),
  };
}
