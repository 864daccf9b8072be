import { KIB } from "../../domain/quantities.js";
import { svix } from "../../signatures/schemes/standard.js";

const TRANSPORT = new Set([
  ...["host", "user-agent", "content-type", "content-length", "content-encoding", "transfer-encoding"],
  ...["connection", "proxy-connection", "keep-alive", "upgrade", "expect", "te", "trailer"],
]);

export const MAX_HEADER_BYTES = 32 * KIB;
export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t -~]*$/;

export function isTransportHeader(name: string): boolean {
  return TRANSPORT.has(name.toLowerCase());
}

/** Says whether only Hookwright may set a header, on an endpoint whose scheme signs with `signatureHeaders`. */
export function isReservedHeader(name: string, signatureHeaders: readonly string[]): boolean {
  const lower = name.toLowerCase();
  const signs = (signing: string): boolean => signing.toLowerCase() === lower;
  return (
    (TRANSPORT.has(lower) && lower !== "user-agent") ||
    lower.startsWith("hookwright-") ||
    svix.headerNames.some(signs) ||
    signatureHeaders.some(signs)
  );
}
