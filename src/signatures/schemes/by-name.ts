import { github } from "../providers/github.js";
import type { Scheme } from "../scheme.js";
import { type CustomScheme, custom } from "./custom.js";
import { hmacHeader } from "./hmac-header.js";
import { standard, standardEd25519, svix } from "./standard.js";
import { timestampedList } from "./timestamped-list.js";

/** The schemes that Hookwright can send in, besides `custom`. */
export const SENDING_SCHEMES = {
  standard,
  svix,
  "standard-ed25519": standardEd25519,
  "x-webhook-v1": timestampedList({ signatureHeader: "X-Webhook-Signature", idHeader: "X-Webhook-Id" }),
  "x-webhook-sha256": hmacHeader({
    signatureHeader: "X-Webhook-Signature",
    idHeader: "X-Webhook-Id",
    timestampHeader: "X-Webhook-Timestamp",
    signed: "{timestamp}.{body}",
    prefix: "sha256=",
  }),
  stripe: timestampedList({ signatureHeader: "Stripe-Signature", idHeader: "webhook-id" }),
  github,
} satisfies Record<string, Scheme>;

export type NamedScheme = keyof typeof SENDING_SCHEMES;
/** Every scheme that `sign` takes, and that an endpoint can use. */
export type SchemeName = NamedScheme | "custom";

export const NAMED_SCHEMES = Object.keys(SENDING_SCHEMES) as NamedScheme[];

export function schemeFor(name: SchemeName, description?: CustomScheme | null): Scheme {
  if (name === "custom") {
    if (!description) throw new TypeError('The scheme "custom" needs a customScheme that describes it.');
    return custom(description);
  }
  if (!Object.hasOwn(SENDING_SCHEMES, name)) {
    throw new TypeError(`Unknown scheme ${JSON.stringify(name)}. Use ${NAMED_SCHEMES.join(", ")} or custom.`);
  }
  return SENDING_SCHEMES[name];
}
