import { createCipheriv, createDecipheriv, createHmac, createSecretKey, randomBytes } from "node:crypto";
import { HookwrightError } from "./errors.js";

/** Encrypts with AES-256-GCM. `context` names where a value is stored, so that it cannot be moved to another row. */
export interface Vault {
  /** The fingerprint tells keys apart, and reveals nothing of the key. */
  fingerprint: string;
  seal(text: string, context: string): string;
  open(sealed: string, context: string): string;
  /** Hashes a text with the key, so that equal texts can be counted and none can be guessed from the database. */
  digest(text: string): string;
}

export const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function parseEncryptionKey(text: string): Buffer {
  if (typeof text !== "string" || !/^[\w+/-]{43}=?$/.test(text.trim())) {
    throw new RangeError("must be 32 bytes in base64. Make one with: openssl rand -base64 32");
  }
  return Buffer.from(text.trim(), "base64");
}

export function createVault(keyBytes: Uint8Array): Vault {
  const key = createSecretKey(keyBytes);
  return {
    fingerprint: createHmac("sha256", key).update("key check").digest("base64"),

    digest: (text) => createHmac("sha256", key).update(`digest ${text}`).digest("base64url"),

    seal(text, context) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from(context));
      return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64");
    },

    open(sealed, context) {
      const bytes = Buffer.from(sealed, "base64");
      try {
        const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, NONCE_BYTES), {
          authTagLength: TAG_BYTES,
        });
        decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
        return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
      } catch {
        throw wrongKey();
      }
    },
  };
}

export function wrongKey(): HookwrightError {
  const advice = "Set HOOKWRIGHT_ENCRYPTION_KEY (the option encryptionKey) to that one, or restore its key file";
  return new HookwrightError("wrong_encryption_key", `This database was encrypted with another key. ${advice}.`);
}
