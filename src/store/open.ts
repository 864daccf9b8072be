import { HookwrightError } from "../domain/errors.js";
import { createVault, type Vault, wrongKey } from "../domain/vault.js";
import type { Pool } from "./postgres/pool.js";
import { keyBeside } from "./sqlite/key-file.js";
import type { Store } from "./store.js";

export type Location = { kind: "sqlite"; path: string } | { kind: "postgres"; target: string | Pool };

/** Each driver is loaded only when it is used. */
export async function connectStore(location: Location, mayMigrate: boolean): Promise<Store> {
  if (location.kind === "sqlite") return (await import("./sqlite/open.js")).openSqliteStore(location.path, mayMigrate);
  return (await import("./postgres/open.js")).openPostgresStore(location.target, mayMigrate);
}

export interface OpenStore {
  store: Store;
  vault: Vault;
  key: Uint8Array;
}

/** Opens the database, and proves that the encryption key is its own. */
export async function openStore(location: Location, given: Uint8Array | null, mayMigrate = true): Promise<OpenStore> {
  const keyFor = keySource(location, given);
  const store = await connectStore(location, mayMigrate);
  try {
    const established = await store.keyCheck.get();
    const key = keyFor(established);
    const vault = createVault(key);
    if (vault.fingerprint !== (established ?? (await store.keyCheck.establish(vault.fingerprint)))) throw wrongKey();
    return { store, vault, key };
  } catch (error) {
    await store.close();
    throw error;
  }
}

function keySource(location: Location, given: Uint8Array | null): (fingerprint: string | undefined) => Uint8Array {
  if (given) return () => given;
  if (location.kind === "sqlite") return (fingerprint) => keyBeside(location.path, fingerprint);
  const advice =
    "Set HOOKWRIGHT_ENCRYPTION_KEY (the option encryptionKey), the same on every node. Make one with: openssl rand -base64 32";
  throw new HookwrightError("wrong_encryption_key", `PostgreSQL needs an encryption key. ${advice}`);
}
