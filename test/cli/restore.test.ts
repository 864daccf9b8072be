import { copyFileSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { sqliteFile } from "../support/database.js";
import { openInstance } from "../support/instance.js";
import { command } from "../support/terminal.js";

test("a restore changes nothing unless it can work, and leaves no old log to corrupt the backup", async () => {
  const [database, backup] = [sqliteFile(), sqliteFile()];
  const restore = (file = backup) => command(["restore", file, "--database", database, "--json"]);
  const refusal = async (file?: string) => JSON.parse((await restore(file)).stdout).error.code;
  const { hooks } = await openInstance({ database });
  await hooks.apps.create({ uid: "before", name: "Before" });
  await command(["backup", backup, "--database", database]);
  await hooks.apps.create({ uid: "after", name: "After" });
  expect(await refusal()).toBe("database_in_use");
  copyFileSync(`${database}-wal`, `${backup}.log`);
  await hooks.close();

  const files = readdirSync(dirname(database));
  renameSync(`${database}.key`, `${backup}.key`);
  expect(await refusal()).toBe("wrong_encryption_key");
  renameSync(`${backup}.key`, `${database}.key`);
  writeFileSync(`${backup}.empty`, "");
  expect(await refusal(`${backup}.empty`)).toBe("invalid_setting");
  expect(readdirSync(dirname(database))).toEqual(files);

  // A crash leaves the write-ahead log beside the database, as this does.
  renameSync(`${backup}.log`, `${database}-wal`);
  const { replaced } = JSON.parse((await restore()).stdout);
  copyFileSync(`${database}.key`, `${replaced}.key`);
  const uids = async (path: string) =>
    (await (await openInstance({ database: path })).hooks.apps.list()).data.map(({ uid }) => uid).sort();
  expect([await uids(database), await uids(replaced)]).toEqual([["before"], ["after", "before"]]);
});
