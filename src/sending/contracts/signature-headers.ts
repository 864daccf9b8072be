import type { NamedScheme } from "../../signatures/schemes/by-name.js";

const ID = "The message's id, which stays the same when the message is sent again.";
const TIME = "The time of this attempt, in seconds since 1970.";
const SEVERAL = "While a secret is being rotated there are several";

const standard = (prefix: string, signature: string): Record<string, string> => ({
  [`${prefix}-id`]: ID,
  [`${prefix}-timestamp`]: TIME,
  [`${prefix}-signature`]: `${signature} of "{id}.{timestamp}.{body}", in base64, as in Standard Webhooks. ${SEVERAL}, with spaces between.`,
});
const HMAC = '"v1," and then the HMAC-SHA256';
const TIMESTAMPED = `"t={seconds},v1={signature}", where the signature is the HMAC-SHA256 of "{seconds}.{body}", in hex. ${SEVERAL} v1 entries.`;

/** The headers that each scheme adds to a request, and what a customer is told of each. */
export const SIGNATURE_HEADERS: Record<NamedScheme, Record<string, string>> = {
  standard: standard("webhook", HMAC),
  svix: { ...standard("webhook", HMAC), ...standard("svix", HMAC) },
  "standard-ed25519": standard("webhook", '"v1a," and then the Ed25519 signature'),
  "x-webhook-v1": { "X-Webhook-Id": ID, "X-Webhook-Signature": TIMESTAMPED },
  "x-webhook-sha256": {
    "X-Webhook-Id": ID,
    "X-Webhook-Timestamp": TIME,
    "X-Webhook-Signature": '"sha256=" and then the HMAC-SHA256 of "{timestamp}.{body}", in hex.',
  },
  stripe: { "webhook-id": ID, "Stripe-Signature": TIMESTAMPED },
  github: {
    "webhook-id": ID,
    "X-GitHub-Delivery": ID,
    "X-GitHub-Event": "The event type.",
    "X-Hub-Signature-256": '"sha256=" and then the HMAC-SHA256 of the body, in hex.',
  },
};
