import { messageOf } from "../../domain/errors.js";
import { membersOf } from "../../domain/json/json-text.js";
import { settingError } from "../../settings.js";

/** One JSON value exactly as it was written, with its place in the input for error messages. */
export interface Item {
  text: string;
  place: string;
}

function faultIn(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function checkedItem(text: string, place: string): Item {
  const fault = faultIn(text);
  if (fault) throw settingError(place, `is not JSON: ${fault}`);
  return { text: text.trim(), place };
}

/**
 * Finds the line of a syntax error, which the parser does not always give. It bisects for the fewest lines that are
 * wrong, and not merely unfinished.
 */
function lineOfFault(lines: string[]): number {
  let [good, bad] = [0, lines.findLastIndex((line) => line.trim() !== "") + 1];
  while (bad - good > 1) {
    const count = (good + bad) >> 1;
    const start = `${lines.slice(0, count).join("\n")}\n`;
    const fault = faultIn(start);
    if (!fault || fault.startsWith("Unexpected end") || fault.includes(`at position ${start.length}`)) good = count;
    else bad = count;
  }
  return bad;
}

function itemsOfArray(text: string, name: string): Item[] {
  let [at, line] = [text.indexOf("[") + 1, 0];
  let counted = 0;
  return [...membersOf(text).values()].map((member, index) => {
    const start = text.indexOf(member, at);
    for (; counted < start; counted++) if (text[counted] === "\n") line++;
    at = start + member.length;
    return { text: member, place: `${name}, line ${line + 1} (item ${index + 1})` };
  });
}

/**
 * Splits input that is one value, an array of values, or one value on each line. A byte-order mark and CRLF belong to
 * the file, and are not kept in its events.
 */
export function splitItems(written: string, name: string): Item[] {
  const text = written.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const lines = text.split("\n");
  const filled = lines.flatMap((line, index) => (line.trim() ? { line, place: `${name}, line ${index + 1}` } : []));
  const eachLine = (): Item[] => filled.map(({ line, place }) => checkedItem(line.trim(), place));
  const [first, second] = filled;
  if (!first || (/\.(jsonl|ndjson)$/i.test(name) && first.line.trim() !== "[")) return eachLine();

  const fault = faultIn(text);
  if (!fault)
    return text.trimStart().startsWith("[") ? itemsOfArray(text, name) : [{ text: text.trim(), place: first.place }];
  // The second line can also show that this is JSON Lines, in case the first line is the broken one.
  const isLines =
    !faultIn(first.line) || (first.line.trim() !== "[" && second?.line.startsWith("{") && !faultIn(second.line));
  if (isLines) return eachLine();
  throw settingError(`${name}, line ${lineOfFault(lines)}`, `is not JSON: ${fault}`);
}
