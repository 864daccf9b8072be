import { type FailureCause, type SendResult, succeeded } from "../../domain/attempts/attempt.js";
import { type ClientErrors, retryAfterMs } from "../../domain/attempts/retrying.js";

/**
 * With one of these statuses the endpoint has read the message and refused it, which says nothing about the next
 * message.
 */
const ABOUT_THE_MESSAGE = new Set([400, 409, 413, 415, 422]);
const TRANSIENT = new Set([408, 409, 425, 429]);
const MISCONFIGURED = new Set([400, 401, 403, 404]);
/** Many receivers answer 400 to a bad signature, which a change of secret causes for a while. */
const RETRIES_AFTER_400 = 4;

/** `always` retries even a 410. A source's endpoints have it, since the provider will not send the event again. */
export type StatusPolicy = ClientErrors | "always";

function causeOfStatus(statusCode: number): FailureCause {
  if (ABOUT_THE_MESSAGE.has(statusCode)) return "message";
  return statusCode === 0 || statusCode === 408 || statusCode === 429 || statusCode >= 500 ? "overload" : "endpoint";
}

function isFinal(statusCode: number, policy: StatusPolicy, retriesMade: number): boolean {
  if (statusCode < 400 || statusCode >= 500 || TRANSIENT.has(statusCode)) return false;
  if (policy !== "brief") return policy === "fail";
  // A status such as 401 or 404 is about the endpoint, and ends when its deploy is mended, however long that takes.
  return ABOUT_THE_MESSAGE.has(statusCode) && (statusCode !== 400 || retriesMade >= RETRIES_AFTER_400);
}

/** Says what a response means for its delivery. A status of 0 stands for no response. */
export function judgeResponse(
  log: SendResult["log"] & { statusCode: number; retryAfter: string | null },
  policy: StatusPolicy,
  retriesMade: number,
  now: number,
): SendResult {
  if (succeeded(log)) return { outcome: "delivered", log };
  const { statusCode } = log;
  const cause = causeOfStatus(statusCode);
  if (statusCode === 410 && policy !== "always") return { outcome: "gone", cause, log };
  if (isFinal(statusCode, policy, retriesMade))
    return { outcome: "rejected", cause, log, ...(MISCONFIGURED.has(statusCode) && { reason: "configuration" }) };
  return { outcome: "retry", cause, log, retryAfterMs: retryAfterMs(log.retryAfter, now) };
}
