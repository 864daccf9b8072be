import { RawJson } from "../domain/json-text.js";

/** `JSON.stringify`, except that a message's stored payload goes out as it is, alone or in a list. */
export function serialise(value: unknown): string {
  const { payload, data } = (value ?? {}) as { payload?: unknown; data?: unknown };
  const spliced = (name: string, text: string): string => {
    const rest = JSON.stringify({ ...(value as object), [name]: undefined });
    return `{"${name}":${text}${rest === "{}" ? "}" : `,${rest.slice(1)}`}`;
  };
  if (payload instanceof RawJson) return spliced("payload", payload.text);
  return Array.isArray(data) ? spliced("data", `[${data.map(serialise).join(",")}]`) : JSON.stringify(value);
}
