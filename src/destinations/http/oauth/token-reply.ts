import type { AccessToken } from "../../../domain/authentication.js";
import { masker } from "../../../domain/masking.js";
import { formatSize, HOUR, KIB, MINUTE, SECOND } from "../../../domain/quantities.js";
import type { ExchangeResult } from "../exchange.js";

// Token servers bend the standard, so a reply is read leniently. A strict reader would refuse a reply that holds the only
// copy of a new refresh token.

export const MAX_REPLY_BYTES = 64 * KIB;
const MAX_REASON_LENGTH = 300;
/** A token that ends sooner than this without saying so is renewed at its first 401. */
const UNSTATED_LIFETIME_MS = HOUR;
const MAX_RENEWAL_LEAD_MS = MINUTE;

export type TokenReply = {
  /** The refresh token in the reply, which may come even with a fault. */
  refresh?: string | undefined;
} & (
  | { access: AccessToken }
  | {
      /** Why there is no token, in a sentence for the attempt log. */
      reason: string;
    }
);

function fieldsOf(text: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch {
    // Some servers answer in the encoding of the request.
    return /^\w+=/.test(text) ? Object.fromEntries(new URLSearchParams(text.trim())) : {};
  }
}

const textOf = (value: unknown): string | undefined => (typeof value === "string" && value !== "" ? value : undefined);

function renewalTime(expiresIn: unknown, askedAt: number): number {
  const statedMs = Number(typeof expiresIn === "object" ? 0 : expiresIn) * SECOND;
  const lifetimeMs = statedMs > 0 && Number.isFinite(statedMs) ? statedMs : UNSTATED_LIFETIME_MS;
  return askedAt + lifetimeMs - Math.min(lifetimeMs / 5, MAX_RENEWAL_LEAD_MS);
}

/** Gives what a server has said of its refusal. A body that came with a 2xx is not quoted, since it may hold a token. */
function statedReason(fields: Record<string, unknown>, page: string, secrets: string[]): string {
  const tokens = [fields.access_token, fields.refresh_token, fields.id_token].flatMap((token) => textOf(token) ?? []);
  const mask = masker([...secrets, ...tokens]);
  const said = [fields.error, fields.error_description ?? fields.message].flatMap((part) => textOf(part) ?? []);
  const shown = said.length > 0 ? mask(said.join(": ")) : mask(page).replace(/<[^<>]*>/g, " ");
  return shown.replace(/\s+/g, " ").trim().slice(0, MAX_REASON_LENGTH).replace(/\.$/, "");
}

export function readTokenReply(sent: ExchangeResult, askedAt: number, secrets: string[]): TokenReply {
  const { statusCode, error, response } = sent;
  const granted = statusCode >= 200 && statusCode < 300;
  if (error && (granted || statusCode === 0))
    return { reason: error.message.replace(/(?<=\bthe )endpoint/i, "token server") };
  if (granted && response?.length === MAX_REPLY_BYTES)
    return { reason: `The token server's answer was over ${formatSize(MAX_REPLY_BYTES)}.` };

  const text = new TextDecoder().decode(response ?? undefined);
  const fields = fieldsOf(text);
  const [value, refresh] = [textOf(fields.access_token), granted ? textOf(fields.refresh_token) : undefined];
  if (granted && value) {
    if (/^[!-~]+$/.test(value)) return { access: { value, renewAt: renewalTime(fields.expires_in, askedAt) }, refresh };
    return { reason: "The token server gave an access_token that cannot be sent in a header.", refresh };
  }
  const stated = statedReason(fields, granted ? "" : text, secrets);
  const detail = stated ? `: ${stated}` : granted ? " with no access_token" : "";
  return { reason: `The token server answered ${statusCode}${detail}.`, refresh };
}
