/**
 * Gives the SQL for the hosts' tables. Nothing is unique in them, so a transaction that commits twice leaves two rows.
 */
export const createHostTables = (serial) => `
  CREATE TABLE drill_published (event text NOT NULL);
  CREATE TABLE drill_handled (n ${serial} PRIMARY KEY, event text, digest text, resource text, version integer, stale integer)`;

export async function readHostTables(store, ledger) {
  ledger.committed = (await store.query("SELECT event FROM drill_published")).map(({ event }) => event);
  ledger.handled = await store.query("SELECT event, digest, resource, version, stale FROM drill_handled ORDER BY n");
}

/**
 * These are the only tables of Hookwright's that the drill names. Their rows outlive the retention, by a day or by 35.
 */
export const KEY_TABLES = ["event_keys", "idempotency"];
