import { membersOf } from "../../../src/domain/json/json-text";

/** JSON kept as the text that it came as. Parsing would round big integers and lose spacing and repeated keys. */
export class RawJson {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

interface Token {
  kind: "string" | "literal" | "mark";
  start: number;
  end: number;
}

/** Yields the start and end of each token in `text`, which must be valid JSON. */
export function* tokensOf(text: string): Generator<Token> {
  for (let at = 0; at < text.length; ) {
    const start = at;
    const char = text.charAt(at++);
    if (char <= " ") continue;
    if ("{}[],:".includes(char)) yield { kind: "mark", start, end: at };
    else if (char === '"') {
      while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
      yield { kind: "string", start, end: ++at };
    } else {
      while (at < text.length && !" \t\r\n,]}".includes(text.charAt(at))) at++;
      yield { kind: "literal", start, end: at };
    }
  }
}

/**
 * Parses a reply. Members named in `raw`, in the reply itself or in the items of a page, become RawJson unless they are
 * null.
 */
export function parseReply(text: string, raw: readonly string[]): unknown {
  const value = JSON.parse(text);
  if (text[0] !== "{" || !raw.some((name) => text.includes(`"${name}"`))) return value;
  for (const [name, part] of membersOf(text)) {
    if (raw.includes(name) && part !== "null") value[name] = new RawJson(part);
    else if (name === "data" && part[0] === "[")
      value.data = Array.from(membersOf(part).values(), (item) => parseReply(item, raw));
  }
  return value;
}

/** Serializes plain data as JSON.stringify does, except that a RawJson goes in as it is. */
export function stringify(value: unknown): string {
  if (value instanceof RawJson) return value.text;
  if (Array.isArray(value)) return `[${value.map((item) => stringify(item ?? null)).join(",")}]`;
  if (typeof value !== "object" || value === null || value instanceof Date) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${stringify(member)}`).join(",")}}`;
}

const MAX_INDENT = 40;

/** Indents valid JSON by changing only the space between its tokens. */
export function indent(text: string): string {
  let [out, depth, last] = ["", 0, ""];
  const line = (): string => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  for (const { start, end } of tokensOf(text)) {
    const token = text.slice(start, end);
    const opened = last === "{" || last === "[";
    if (token === "}" || token === "]") {
      depth--;
      if (!opened) out += line();
    } else if (opened || last === ",") out += line();
    out += token === ":" ? ": " : token;
    if (token === "{" || token === "[") depth++;
    last = token;
  }
  return out;
}
