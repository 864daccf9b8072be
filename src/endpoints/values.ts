import type { Credentials } from "../domain/credentials.js";
import type { Place } from "../domain/endpoint-fields/field.js";
import { FIELD_LIST, type FieldValues, mapFields, type StoredIn } from "../domain/endpoint-fields/fields.js";
import type { EndpointFields } from "../domain/records.js";

// An endpoint's fields are stored in three places. These turn them into one flat object, and back.

export type PlainFields = Omit<EndpointFields, "sealed">;

/** Without `credentials`, the secret fields read as their defaults. */
export function valuesOf(fields: PlainFields, credentials?: Credentials): FieldValues {
  const places: Record<Place, object> = {
    column: { ...fields, disabled: fields.disabledReason !== null },
    settings: fields.settings,
    credentials: credentials ?? {},
  };
  return mapFields(
    FIELD_LIST,
    ({ storedIn, storedAs, rules }, name) => Reflect.get(places[storedIn], storedAs ?? name) ?? rules.default,
  );
}

export function storedIn<In extends Place>(place: In, values: FieldValues): StoredIn<In> {
  const fields = FIELD_LIST.filter(([, field]) => field.storedIn === place);
  return Object.fromEntries(fields.map(([name, { storedAs }]) => [storedAs ?? name, values[name]])) as StoredIn<In>;
}
