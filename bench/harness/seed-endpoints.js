import { createIds } from "../../dist/domain/ids.js";
import { createVault } from "../../dist/domain/vault.js";
import { withHooks } from "./library.js";
import { withSql } from "./sql.js";

const ROWS_PER_STATEMENT = 5000;

/** Copies a table's first row, for each number from 1 up to `count`, with the changes that `changesFor` gives. */
async function copyRow(sql, table, count, changesFor) {
  const [{ id: _id, ...first }] = await sql(`SELECT * FROM hookwright.${table} WHERE id = 1`);
  const [columns, changed] = [Object.keys(first), Object.keys(changesFor(0, first))];
  const sources = columns.map((name) => (changed.includes(name) ? `column${changed.indexOf(name) + 1}` : name));
  const literal = (value) => (typeof value === "string" ? `'${value}'` : value);
  for (let from = 1; from < count; from += ROWS_PER_STATEMENT) {
    const length = Math.min(ROWS_PER_STATEMENT, count - from);
    const rows = Array.from({ length }, (_, i) => `(${Object.values(changesFor(from + i, first)).map(literal)})`);
    await sql(`INSERT INTO hookwright.${table} (${columns}) SELECT ${sources}
      FROM (SELECT * FROM hookwright.${table} WHERE id = 1) AS original, (VALUES ${rows}) AS changes`);
  }
}

/**
 * Gives an empty database the applications `ok-0`, `ok-1` and so on, each with the endpoint `main`. The library makes
 * the first and SQL copies it, which is many times quicker. An application and its endpoint have the same key.
 */
export async function seedEndpoints(database, apps, origin) {
  await withHooks(database, async (hooks) => {
    await hooks.apps.create({ uid: "ok-0", name: "Customer 0" });
    await hooks.endpoints.create("ok-0", { uid: "main", url: `${origin}/ok/0` });
  });
  const [newId, vault] = [createIds(), createVault(Buffer.from(database.options.encryptionKey, "base64"))];
  await withSql(database, async (sql) => {
    await copyRow(sql, "owners", apps, (i) => ({
      public_id: newId("app", Date.now()),
      uid: `ok-${i}`,
      name: `Customer ${i}`,
    }));
    let credentials;
    await copyRow(sql, "endpoints", apps, (i, first) => {
      const id = newId("ep", Date.now());
      credentials ??= vault.open(first.sealed, first.public_id);
      return { public_id: id, owner_id: i + 1, url: `${origin}/ok/${i}`, sealed: vault.seal(credentials, id) };
    });
    if (database.kind !== "postgres") return;
    // Autovacuum would otherwise do this during the measure.
    await sql("VACUUM ANALYZE hookwright.owners, hookwright.endpoints");
    await sql("CHECKPOINT");
  });
}
