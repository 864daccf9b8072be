import { RawJson } from "../domain/json/json-text.js";

/**
 * Works as `JSON.stringify` does, except that a message's payload and an endpoint's filter keep their stored text,
 * whether the reply is one item or a page.
 */
export function serialise(value: unknown): string {
  const { payload, filter, data } = (value ?? {}) as { payload?: unknown; filter?: unknown; data?: unknown };
  const spliced = (name: string, text: string): string => {
    const rest = JSON.stringify({ ...(value as object), [name]: undefined });
    return `{"${name}":${text}${rest === "{}" ? "}" : `,${rest.slice(1)}`}`;
  };
  if (payload instanceof RawJson) return spliced("payload", payload.text);
  if (filter instanceof RawJson) return spliced("filter", filter.text);
  return Array.isArray(data) ? spliced("data", `[${data.map(serialise).join(",")}]`) : JSON.stringify(value);
}
