import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Hookwright } from "../hookwright.js";
import type { Tokens } from "../operations/tokens.js";
import { settingError } from "../settings.js";
import type { Given } from "./flags.js";

async function withTokens(given: Given, use: (tokens: Tokens) => Promise<void>): Promise<void> {
  const { database, encryptionKey } = given.options();
  const hooks = await Hookwright.open({ database, encryptionKey }).catch((error) =>
    Promise.reject(given.rename(error)),
  );
  try {
    await use(hooks.tokens);
  } finally {
    await hooks.close();
  }
}

const databaseOf = (given: Given): string => given.read("database", (text) => resolve(text));

/** In the wrong folder, opening would make an empty database, and say that a leaked token is not there. */
function requireDatabase(given: Given): void {
  if (!existsSync(databaseOf(given))) throw settingError("--database", `there is no database at ${databaseOf(given)}`);
}

export function createToken(given: Given, name: string, json: boolean): Promise<void> {
  if (!existsSync(databaseOf(given)))
    console.error(`There is no database at ${databaseOf(given)}, so a new one is made. Check --database.`);
  return withTokens(given, async (tokens) => {
    const created = await tokens.create({ name });
    // Only the token goes to standard output, so that a script can capture it.
    if (!json) console.error(`Created ${created.id}. Copy the token now: only its hash is stored.`);
    console.log(json ? JSON.stringify(created) : created.token);
  });
}

export function listTokens(given: Given, json: boolean): Promise<void> {
  requireDatabase(given);
  return withTokens(given, async (tokens) => {
    const all = await tokens.list();
    const lines = all.map(
      ({ id, createdAt, revokedAt, name }) =>
        `${id}  ${createdAt.toISOString()}  ${revokedAt ? "revoked" : "active "}  ${JSON.stringify(name)}`,
    );
    console.log(json ? JSON.stringify(all) : lines.join("\n") || "There are no tokens.");
  });
}

export function revokeToken(given: Given, id: string): Promise<void> {
  requireDatabase(given);
  return withTokens(given, async (tokens) => {
    // The error would repeat it, and errors end up in logs.
    if (id.startsWith("hwk_"))
      throw settingError("id", 'that is a token. Give its id, which "hookwright token list" shows');
    await tokens.revoke(id);
    console.log(`Revoked ${id}.`);
  });
}
