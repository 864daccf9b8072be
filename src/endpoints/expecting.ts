import { checkExpected, type Expected } from "../domain/concurrent-edits.js";
import { mapFields, shownValue } from "../domain/endpoint-fields/fields.js";
import { isFields } from "../domain/json/schema-parts.js";
import { maskUrl } from "../domain/masking.js";
import { hasScope, type Principal } from "../domain/principal.js";
import type { Draft } from "./draft.js";
import { SHOWN_FIELDS } from "./endpoint.js";
import { shownHeaders } from "./headers.js";
import { valuesOf } from "./values.js";

const lowerCased = (headers: [string, unknown][]): object =>
  Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value]));

/** Gives an endpoint as the principal may read it. A header whose value is hidden reads as empty. */
function readable(principal: Principal, { fields, credentials }: Draft): object {
  const seesSecrets = hasScope(principal, "secrets");
  const values = valuesOf(fields);
  const url = credentials.urlWithLogin ?? fields.url;
  const { headers, sensitive } = shownHeaders(credentials.headers, seesSecrets);
  return {
    ...mapFields<object>(SHOWN_FIELDS, (field, name) => shownValue(field, values[name])),
    url: seesSecrets ? url : maskUrl(url),
    config: credentials.config?.shown,
    headers: lowerCased([...Object.entries(headers), ...sensitive.map((name): [string, string] => [name, ""])]),
  };
}

/** Throws `edit_conflict` if the change from `before` to `after` overwrites a value that the principal did not expect. */
export function checkExpectedEndpoint(principal: Principal, expected: Expected, before: Draft, after: Draft): void {
  const headers = isFields(expected.headers) && { headers: lowerCased(Object.entries(expected.headers)) };
  checkExpected({ ...expected, ...headers }, readable(principal, before), readable(principal, after));
}
