import { createPrivateKey, type KeyObject, sign } from "node:crypto";
import { invalid } from "../../../domain/errors.js";
import { SECOND } from "../../../domain/quantities.js";

// GitHub refuses a token from its future, or one with over ten minutes left. These values allow a minute's drift each way.
const BACKDATED_SECONDS = 60;
const LIFETIME_SECONDS = 9 * 60;

export function readAppKey(pem: string): KeyObject {
  try {
    // A key kept in an environment variable often has its line breaks escaped.
    const key = createPrivateKey(pem.replaceAll("\\n", "\n"));
    if (key.asymmetricKeyType === "rsa") return key;
  } catch {
    // OpenSSL's reason is dropped, because it would tell the user less than the error below.
  }
  throw invalid(["app", "privateKey"], "must be the text of the app's .pem file, an RSA private key");
}

/** The JSON Web Token with which a GitHub App speaks as itself. */
export function githubAppToken(appId: number | string, key: KeyObject, nowMs: number): string {
  const seconds = Math.floor(nowMs / SECOND);
  // An app id goes as a number, and a client id as text.
  const iss = /^\d{1,15}$/.test(String(appId)) ? Number(appId) : appId;
  const signed = [
    { alg: "RS256", typ: "JWT" },
    { iat: seconds - BACKDATED_SECONDS, exp: seconds + LIFETIME_SECONDS, iss },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
}
