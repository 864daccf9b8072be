import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";
import { messageOf } from "../domain/errors.js";
import { settingError } from "../settings.js";

export type Environment = Record<string, string | undefined>;

/** The process's variables, over those of the file. An empty one counts as unset, as it does in most templates. */
export function loadEnvironment(envFile: string | undefined): Environment {
  let fromFile: Environment = {};
  try {
    if (envFile !== undefined)
      fromFile = parseEnv(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(envFile))) as Environment;
  } catch (error) {
    throw settingError("--env-file", `${envFile} cannot be read: ${messageOf(error)}`);
  }
  const entries = [...Object.entries(fromFile), ...Object.entries(process.env)];
  return Object.fromEntries(entries.filter(([name, value]) => name.startsWith("HOOKWRIGHT_") && value));
}
