import { createVault, type Vault } from "../domain/vault.js";
import { keyBeside } from "./sqlite/files.js";
import type { Store } from "./store.js";

const KEY_CHECK = "key check";

/** Opens the database, brings its tables up to date, and proves that the encryption key is its own. */
export async function openStore(
  path: string,
  encryptionKey: Uint8Array | null,
): Promise<{ store: Store; vault: Vault }> {
  // A driver is loaded only when it is used.
  const { openSqliteStore } = await import("./sqlite/open.js");
  const store = await openSqliteStore(path);
  try {
    const established = await store.keyCheck.get();
    const vault = createVault(encryptionKey ?? keyBeside(path, established === undefined));
    vault.open(established ?? (await store.keyCheck.establish(vault.seal(KEY_CHECK, KEY_CHECK))), KEY_CHECK);
    return { store, vault };
  } catch (error) {
    await store.close();
    throw error;
  }
}
