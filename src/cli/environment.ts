import { readFileSync } from "node:fs";
// Node 20's own parser is not used, because it drops the setting that follows a line of spaces or an indented comment.
import { parse } from "dotenv";
import { messageOf } from "../domain/errors.js";
import { settingError } from "../settings.js";

export type Environment = Record<string, string | undefined>;

const SETTING_LINE = /^[^\S\r\n]*(?:\w+ +)?(HOOKWRIGHT_\w+)(?:[^\S\r\n]*[=:](.*))?/gm;

/**
 * Describes what is ambiguous in a value. Programs that read .env files disagree on these cases, so guessing would be
 * unsafe.
 */
function ambiguityOf(value: string): string | undefined {
  const [, quote, quoted = "", after = ""] = /^\s*(["'`])(.*?)\1(.*)/.exec(value) ?? [];
  if (quote ? after.startsWith("#") : /^([^#]*[^#\s])?#/.test(value))
    return "a # that may be part of the value or start a comment. Put the value in single quotes, or a space before a comment";
  if (quote !== "'" && /\$\{\w+/.test(quote ? quoted : value.replace(/#.*/, "")))
    return "a variable in braces, which is not expanded here. Write its value, or put the text in single quotes";
  return undefined;
}

/**
 * Whether Kubernetes set the variable. It sets some for each Service, and they have our prefix if the Service is named
 * hookwright.
 */
function isServiceLink(name: string, value = ""): boolean {
  return (
    /_SERVICE_(HOST|PORT)(_|$)|_PORT_\d+_(TCP|UDP|SCTP)/.test(name) ||
    (name.endsWith("_PORT") && /^(tcp|udp|sctp):\/\//.test(value))
  );
}

function readEnvFile(path: string): Environment {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
    const variables = parse(text);
    // The parser skips a line that it cannot read, and a skipped proxy or key must not go unnoticed.
    for (const [, name = "", value = ""] of text.matchAll(SETTING_LINE)) {
      if (!(name in variables)) throw new Error(`its line for ${name} is not of the form ${name}=value`);
      const ambiguity = ambiguityOf(value);
      if (ambiguity) throw new Error(`its line for ${name} has ${ambiguity}`);
    }
    return variables;
  } catch (error) {
    throw settingError("--env-file", `${path} cannot be read: ${messageOf(error)}`);
  }
}

/**
 * Merges the process's variables over those of the file. An empty variable counts as unset, as it does in most
 * templates.
 */
export function loadEnvironment(envFile: string | undefined, own: Environment): Environment {
  const entries = [...Object.entries(envFile === undefined ? {} : readEnvFile(envFile)), ...Object.entries(own)];
  return Object.fromEntries([
    // An empty HOOKWRIGHT_DATABASE is kept, so that it is refused later. Falling back on the default file would accept
    // messages, and lose them with the container.
    ...entries.filter(([name, value]) => name === "HOOKWRIGHT_DATABASE" && value === ""),
    ...entries.filter(([name, value]) => name.startsWith("HOOKWRIGHT_") && value && !isServiceLink(name, value)),
  ]);
}
