import { invalid } from "../api/client";
import { RawJson, stringify } from "../api/json";
import { jsonOf, listOf, numberOf, textOf } from "../ui/form-values";
import { type Endpoint, type Headers, isLocked } from "./endpoint";
import { kindOf } from "./kinds";
import { pairsOf } from "./pairs-field";
import { typesOf } from "./type-picker";

type Values = Record<string, unknown>;

const each = (names: string[], read: typeof textOf | typeof numberOf | typeof listOf | typeof jsonOf) =>
  Object.fromEntries(names.map((name) => [name, (data: FormData) => read(data, name)]));

/** Emptying the wait turns debouncing off. Where it was not on, the other two fields alone are a mistake. */
function debounceOf(data: FormData, endpoint?: Endpoint): Endpoint["debounce"] {
  const [wait, max, key] = ["wait", "max", "key"].map((name) => textOf(data, `debounce.${name}`));
  if (wait) return { wait, ...(max && { max }), ...(key && { key }) };
  if ((max || key) && !endpoint?.debounce) throw invalid("debounce.wait", "is needed to debounce");
  return null;
}

const READERS: Record<string, (data: FormData, endpoint?: Endpoint) => unknown> = {
  ...each(["url", "uid", "secret", "apiVersion", "signatureScheme", "contactEmail"], textOf),
  ...each(["onOrderFailure", "requestTimeout", "guarantee", "clientErrors"], textOf),
  ...each(["throttleRate", "maxInFlight", "perSource"], numberOf),
  ...each(["filter", "customScheme"], jsonOf),
  ...each(["channels"], listOf),
  description: (data) => textOf(data, "description") ?? "",
  eventTypes: typesOf,
  debounce: debounceOf,
  ordered: (data) => data.has("ordered"),
  metadata: (data, endpoint) => pairsOf(data, "metadata", endpoint?.metadata),
  retrySchedule: (data) => (/^none$/i.test(textOf(data, "retrySchedule") ?? "") ? [] : listOf(data, "retrySchedule")),
};

/** A new endpoint has these values if it is given none. */
const DEFAULTS: Values = {
  description: "",
  metadata: {},
  ordered: false,
  onOrderFailure: "block",
  guarantee: "at-least-once",
};

/** These fields leave nothing in a form's data when they are empty. */
const SILENT = ["eventTypes", "metadata", "ordered"];

/**
 * Gives only the fields that were changed. So a password in the URL, which is never shown, survives an edit, and so
 * does whatever someone else has changed meanwhile.
 */
export function changesOf(data: FormData, kind: Endpoint["kind"], endpoint?: Endpoint): Values {
  const before: Values = { ...DEFAULTS, ...endpoint };
  const changes: Values = {};
  for (const [name, read] of Object.entries(READERS)) {
    const absent = (name === "ordered" && kindOf(kind).pulled) || (name === "eventTypes" && kindOf(kind).handled);
    const offered = data.has(name === "debounce" ? "debounce.wait" : name) || SILENT.includes(name);
    if (absent || isLocked(endpoint, name) || !offered) continue;
    const value = read(data, endpoint);
    const comparable = name === "customScheme" && value instanceof RawJson ? JSON.parse(value.text) : value;
    if (stringify(comparable) !== stringify(before[name] ?? null)) changes[name] = value;
  }
  return changes;
}

/**
 * Gives the changes to the headers, or undefined if there are none. A hidden value that was left empty stays as it is.
 */
export function headerChangesOf(data: FormData, { headers, sensitive }: Headers): Values | undefined {
  const given = pairsOf(data, "headers");
  const set = Object.entries(given).filter(
    ([name, value]) => value !== (sensitive.includes(name) ? "" : headers[name]),
  );
  const deleteHeaders = [...Object.keys(headers), ...sensitive].filter((name) => !Object.hasOwn(given, name));
  return set.length + deleteHeaders.length > 0 ? { headers: Object.fromEntries(set), deleteHeaders } : undefined;
}
