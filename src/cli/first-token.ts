import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { newToken, type Tokens } from "../operations/tokens.js";

/** Makes a token if there has never been one, and says where the token is. */
export async function ensureToken(tokens: Tokens, databasePath: string): Promise<string> {
  const path = `${databasePath}.token`;
  const token = newToken();
  if (!(await tokens.adoptFirst(token))) {
    const stillValid = existsSync(path) && (await tokens.authenticate(readFileSync(path, "utf8").trim()));
    return stillValid ? `in ${path}` : 'the one you were given. "hookwright token create" makes another';
  }
  if (process.stdout.isTTY) return `${token}\n          Copy it now: only its hash is stored.`;
  // Output that is not a terminal ends up in logs, where a token must not.
  rmSync(path, { force: true });
  writeFileSync(path, `${token}\n`, { mode: 0o600, flag: "wx", flush: true });
  return `written to ${path}`;
}
