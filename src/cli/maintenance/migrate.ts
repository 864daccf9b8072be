import { settingError } from "../../settings.js";
import { FORMAT } from "../../store/formats.js";
import { connectStore } from "../../store/open.js";
import type { CommandInput } from "../command.js";
import { locate, shown } from "../database.js";

type MigrateInput = CommandInput<{ print?: true; fromFormat: string }>;

export async function migrate(call: MigrateInput): Promise<void> {
  if (call.flags.print) return printMigration(call);
  const location = locate(call.given);
  await (await connectStore(location, true)).close();
  await call.terminal.result({ database: shown(location), upToDate: true }, [`${shown(location)} is up to date.`]);
}

/** Prints the SQL without connecting to anything. `--database` only chooses the dialect. */
async function printMigration({ given, terminal, flags: { fromFormat } }: MigrateInput): Promise<void> {
  const sqlite = locate(given).kind === "sqlite";
  const { migrationSql } = await (sqlite
    ? import("../../store/sqlite/schema.js")
    : import("../../store/postgres/schema.js"));
  if (!/^\d+$/.test(fromFormat) || Number(fromFormat) > FORMAT) {
    throw settingError("--from-format", `must be a number from 0 to ${FORMAT}`);
  }
  const sql = `BEGIN;\n${migrationSql(Number(fromFormat))}\nCOMMIT;`;
  await terminal.result({ fromFormat: Number(fromFormat), toFormat: FORMAT, sql }, [
    `-- Hookwright's tables for ${sqlite ? "SQLite" : "PostgreSQL"}, from format ${fromFormat} to ${FORMAT}.`,
    ...sql.split("\n"),
  ]);
}
