import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { HookwrightError, messageOf } from "../../domain/errors.js";
import { createVault, KEY_BYTES, parseEncryptionKey } from "../../domain/vault.js";
import { createWhole, syncFolder, unlessItExists } from "./files.js";

export const keyFileOf = (databasePath: string): string => `${databasePath}.key`;
const stagedFileOf = (databasePath: string): string => `${databasePath}.key.next`;

function writeKey(path: string, key: Uint8Array): void {
  createWhole(path, (draft) => writeFileSync(draft, `${Buffer.from(key).toString("base64")}\n`));
}

function readKey(path: string): Buffer {
  try {
    return parseEncryptionKey(readFileSync(path, "utf8"));
  } catch (cause) {
    const reason = cause instanceof RangeError ? "it does not hold 32 bytes in base64" : messageOf(cause);
    throw new HookwrightError("wrong_encryption_key", `The key file ${path} is unusable: ${reason}.`, { cause });
  }
}

/**
 * Reads the key from the file beside the database. It makes a new key only while the database has no `fingerprint` of
 * one.
 */
export function keyBeside(databasePath: string, fingerprint: string | undefined): Buffer {
  const [path, staged] = [keyFileOf(databasePath), stagedFileOf(databasePath)];
  // If a change of key was cut off after its commit, it is finished here.
  if (existsSync(staged) && createVault(readKey(staged)).fingerprint === fingerprint) adoptStagedKey(databasePath);
  if (!existsSync(path)) {
    if (fingerprint !== undefined) {
      const advice = "Restore that file, or set HOOKWRIGHT_ENCRYPTION_KEY (the option encryptionKey)";
      throw new HookwrightError(
        "wrong_encryption_key",
        `This database is encrypted, and ${path} is missing. ${advice}.`,
      );
    }
    // When processes start together, the first makes the key and all of them read it.
    unlessItExists(() => writeKey(path, randomBytes(KEY_BYTES)));
  }
  return readKey(path);
}

/** Puts a new key on disk before anything is encrypted with it. */
export function stageKey(databasePath: string, key: Uint8Array): void {
  writeKey(stagedFileOf(databasePath), key);
}

export function discardStagedKey(databasePath: string): void {
  rmSync(stagedFileOf(databasePath), { force: true });
}

/**
 * Makes the staged key the current one. Returns the path where the old key is kept, because earlier backups need it.
 */
export function adoptStagedKey(databasePath: string): string {
  const path = keyFileOf(databasePath);
  const kept = `${path}.until-${new Date().toISOString().replaceAll(":", "")}`;
  if (existsSync(path)) renameSync(path, kept);
  renameSync(stagedFileOf(databasePath), path);
  syncFolder(dirname(path));
  return kept;
}
