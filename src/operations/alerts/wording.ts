import type { AttemptErrorCode } from "../../domain/attempts/attempt.js";
import type { Failure } from "../../store/shared/alerts/subjects.js";

// These words are shared by the reports to the operator and the mail to an endpoint's contact.

const ERRORS: Record<AttemptErrorCode, string> = {
  dns: "its host name was not found",
  connection_refused: "the connection was refused",
  connection_reset: "the connection was closed before an answer",
  connection_failed: "the connection failed",
  tls: "the TLS handshake failed",
  timeout: "it did not answer in time",
  blocked_address: "its address is not allowed",
  proxy: "the proxy could not reach it",
  invalid_response: "its answer was not valid HTTP",
  destination_error: "the destination did not take the message",
  oauth_error: "no OAuth token could be had",
  script_error: "its transformation failed",
  handler_error: "the handler threw an error",
  permanent_error: "the handler refused the event for good",
  retry_after: "the handler asked to wait",
  rolled_back: "the handler's transaction was rolled back",
  lease_lost: "the process lost its lease",
  interrupted: "the attempt was interrupted",
  internal: "the sender had an internal error",
};

export function failureInWords({ statusCode, errorCode }: Failure): string {
  return `Latest failure: ${statusCode > 0 ? `it answered HTTP ${statusCode}` : ERRORS[errorCode ?? "connection_failed"]}.`;
}

export const timeInWords = (time: string | number): string =>
  `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
