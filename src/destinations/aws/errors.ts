import { messageOf, PermanentError } from "../../domain/errors.js";

const MAX_WORDS_LENGTH = 500;

/** What a service has refused, with its own code and words. */
export class Refusal extends Error {
  readonly awsCode: string;

  constructor(awsCode = "UnknownError", words = "") {
    // After its first line, an error about a signature quotes the request, with its session token.
    super(`${awsCode}: ${words.split("\n", 1)[0] || "No reason was given."}`.slice(0, MAX_WORDS_LENGTH));
    this.awsCode = awsCode;
  }
}

/** Turns the SDK's error into a refusal if a server has answered. Any other error is returned as it is. */
export function translated(error: unknown): unknown {
  const { name, $metadata, $fault } = Object(error) as {
    name?: string;
    $metadata?: { httpStatusCode?: number };
    $fault?: string;
  };
  const status = $metadata?.httpStatusCode;
  if (status === undefined) return error;
  if ($fault && !/^(Unknown(Error)?|\d+)$/.test(name ?? "")) return new Refusal(name, messageOf(error));
  return new Refusal(`HTTP ${status}`, "The server did not answer as this AWS service does.");
}

export const hasCode = (error: unknown, codes: RegExp): error is Refusal =>
  error instanceof Refusal && codes.test(error.awsCode);

/** Says whether the service knew the credentials, and found that they lack a permission. */
export const isDenied = (error: unknown): boolean => hasCode(error, /^(AccessDenied|AuthorizationError)(Exception)?$/);

const TOO_LARGE = /BatchRequestTooLong|EntityTooLarge|^HTTP 413$/;
const BAD_CONTENT = /InvalidMessageContents|MalformedDetail|KeyTooLong/;
const BAD_PARAMETER = /InvalidParameter|ParameterValueInvalid|InvalidArgument|Validation/;
// A message over a queue's or a topic's own limit has the same code as a wrong ARN, so only the words tell them apart.
const ABOUT_SIZE = /message too long|must be shorter than|size of the entries/i;

/** Says whether one message of a batch may have caused the refusal of all. */
export const mayBeOneMessage = (error: unknown): boolean =>
  [TOO_LARGE, BAD_CONTENT, BAD_PARAMETER].some((codes) => hasCode(error, codes));

/** Makes the refusal of one message permanent, if no change of credentials or address could have it accepted. */
export function judged<Failure>(error: Failure): Failure | PermanentError {
  if (!(error instanceof Refusal)) return error;
  const { awsCode, message } = error;
  if (TOO_LARGE.test(awsCode) || (BAD_PARAMETER.test(awsCode) && ABOUT_SIZE.test(message)))
    return new PermanentError(`The message is too large for the target. ${message}`);
  return BAD_CONTENT.test(awsCode) ? new PermanentError(message) : error;
}

/**
 * Tests a connection by reading one fact about the target. A policy may allow nothing but sending, so a denial passes: it
 * shows that the service was reached and knew the credentials.
 */
export async function testByReading(fact: Promise<unknown>): Promise<void> {
  try {
    if ((await fact) === undefined) throw new Error("The server did not answer as this AWS service does.");
  } catch (thrown) {
    const error = translated(thrown);
    if (!isDenied(error)) throw error;
  }
}
