export type { SchemeName } from "./schemes/by-name.js";
export type { CustomScheme } from "./schemes/custom.js";
export { type SignOptions, sign } from "./sign.js";
export { VerificationError, type VerificationErrorCode } from "./verification-error.js";
export type { ProviderName } from "./verifiers.js";
export { type VerifyOptions, verify } from "./verify.js";
