// A wrong secret makes every request look forged. These checks are made only when a secret is given, and never when a
// source is loaded, so that a source which is already stored goes on working.
import { invalid } from "../../domain/errors.js";
import { builtIn } from "../reading/source-types.js";
import type { SourceConfig } from "./inputs.js";

const ALL_MASK = /^(whsec_)?[*•●∙·…]+$/;
const PART_MASK = /[•●∙…]|\*{4}|\.{3}/;
const ASSIGNMENT = /^(export\s+)?([\w.-]+\s*=\s*["']?whsec_|[A-Z\d_]*(SECRET|KEY|TOKEN)[A-Z\d_]*\s*=\s*[^=\s])/;

const MASKED = "is masked, as a page shows a secret that it hides. Reveal the secret there, and copy all of it";
const ASSIGNED = 'is a whole line of an environment file. Give only what follows the "="';
const STRIPE_ID = 'is the id of the Stripe webhook. Use its signing secret, which starts with "whsec_"';

/** A secret that the operator chooses may be any text, so only one that a provider issues is judged by its parts. */
function mistakeIn(secret: string, isIssued: boolean): string | false {
  if (ALL_MASK.test(secret)) return MASKED;
  return isIssued && (ASSIGNMENT.test(secret) ? ASSIGNED : PART_MASK.test(secret) && MASKED);
}

/** Refuses what is plainly not the secret. One in `stored` passes, since a program may upsert its source at each start. */
export function checkPastedSecrets(type: string, config: SourceConfig, stored: readonly (string | null)[]): void {
  const origin = builtIn(type)?.secret?.origin ?? "chosen";
  const isIssued = type !== "custom" && origin !== "chosen";
  const check = (place: string[], secret: string | null | undefined, issued: boolean): void => {
    if (!secret || stored.includes(secret)) return;
    const mistake = type === "stripe" && secret.startsWith("we_") ? STRIPE_ID : mistakeIn(secret, issued);
    if (mistake) throw invalid(["config", ...place], mistake);
  };
  for (const name of ["secret", "clientId", "publicKey", "hmacKey"] as const) check([name], config[name], isIssued);
  for (const [index, secret] of (config.secrets ?? []).entries()) check(["secrets", String(index)], secret, isIssued);
  check(["apiKey"], config.apiKey, true);
}
