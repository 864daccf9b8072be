import { invalid } from "../api/client";
import { stringify } from "../api/json";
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

/** The control drops line breaks, so a description that reads the same without them is kept as it was. */
function descriptionOf(data: FormData, endpoint?: Endpoint): string {
  const text = textOf(data, "description") ?? "";
  return endpoint?.description.replace(/[\r\n]/g, "").trim() === text ? endpoint.description : text;
}

const READERS: Record<string, (data: FormData, endpoint?: Endpoint) => unknown> = {
  ...each(["url", "uid", "secret", "apiVersion", "signatureScheme", "contactEmail"], textOf),
  ...each(["onOrderFailure", "requestTimeout", "guarantee", "clientErrors"], textOf),
  ...each(["throttleRate", "maxInFlight", "perSource"], numberOf),
  ...each(["filter", "customScheme"], jsonOf),
  ...each(["channels"], listOf),
  description: descriptionOf,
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

/** Reads the fields that the form offers. For a new endpoint it leaves out those that have their defaults. */
export function valuesOf(data: FormData, kind: Endpoint["kind"], endpoint?: Endpoint): Values {
  const values: Values = {};
  for (const [name, read] of Object.entries(READERS)) {
    const absent = (name === "ordered" && kindOf(kind).pulled) || (name === "eventTypes" && kindOf(kind).handled);
    const offered = data.has(name === "debounce" ? "debounce.wait" : name) || SILENT.includes(name);
    if (absent || isLocked(endpoint, name) || !offered) continue;
    const value = read(data, endpoint);
    if (endpoint || stringify(value) !== stringify(DEFAULTS[name] ?? null)) values[name] = value;
  }
  return values;
}

/** Gives an endpoint together with its headers. A hidden value reads as empty, as it does in the form and to the server. */
export function withHeaders(endpoint: Endpoint, read: Headers | undefined): Endpoint & { headers: Values } {
  const hidden = Object.fromEntries((read?.sensitive ?? []).map((name) => [name, ""]));
  return { ...endpoint, headers: { ...read?.headers, ...hidden } };
}
