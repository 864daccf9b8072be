import type { Tokens } from "../../access/tokens.js";
import { Hookwright } from "../../hookwright.js";
import { DEFAULTS, settingError } from "../../settings.js";
import type { CommandInput } from "../command.js";
import { existing, isMissing, locate, shown } from "../database.js";
import type { Given } from "../flags.js";

async function withTokens(given: Given, use: (tokens: Tokens) => Promise<void>): Promise<void> {
  const { database = DEFAULTS.database, encryptionKey, migrate } = given.options();
  const hooks = await Hookwright.open({ database, encryptionKey, migrate }).catch(given.rethrow);
  try {
    await use(hooks.tokens);
  } finally {
    await hooks.close();
  }
}

export function createToken({ given, terminal, flags: { name } }: CommandInput<{ name: string }>): Promise<void> {
  if (isMissing(locate(given)))
    terminal.note(`There is no database at ${shown(locate(given))}, so a new one is made. Check --database.`);
  return withTokens(given, async (tokens) => {
    const created = await tokens.create({ name });
    // Only the token goes to standard output, so that a script can capture it.
    if (!terminal.json) terminal.note(`Created ${created.id}. Copy the token now: only its hash is stored.`);
    await terminal.result(created, [created.token]);
  });
}

export function listTokens({ given, terminal }: CommandInput): Promise<void> {
  existing(locate(given));
  return withTokens(given, async (tokens) => {
    const all = await tokens.all();
    const lines = all.map(
      ({ id, createdAt, revokedAt, name }) =>
        `${id}  ${createdAt.toISOString()}  ${revokedAt ? "revoked" : "active "}  ${JSON.stringify(name)}`,
    );
    await terminal.result(all, lines.length > 0 ? lines : ["There are no tokens."]);
  });
}

export function revokeToken({ given, terminal, args: [id = ""] }: CommandInput): Promise<void> {
  existing(locate(given));
  return withTokens(given, async (tokens) => {
    // A token given in place of its id is refused here, because the not-found error would repeat it in logs.
    if (id.startsWith("hwk_"))
      throw settingError("id", 'that is a token. Give its id, which "hookwright token list" shows');
    await tokens.revoke(id);
    await terminal.result({ revoked: id }, [`Revoked ${id}.`]);
  });
}
