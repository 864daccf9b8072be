import { storable } from "../../domain/errors.js";
import type { Context } from "../../engine/context.js";
import type { Logger } from "../../runtime/logger.js";
import type { VerificationErrorCode } from "../../signatures/verification-error.js";
import type { Row } from "../../store/shared/tables.js";

const MAX_REASON = 500;
// The log is rate limited, so that a stranger cannot keep the database writing.
const BURST = 50;
const MS_PER_ENTRY = 200;

/** Why a source refused a request. */
export type RejectionCode =
  | VerificationErrorCode
  | "wrong_token"
  | "method_not_allowed"
  | "address_not_allowed"
  | "payload_too_large"
  | "unsupported_encoding"
  | "body_consumed"
  | "replayed";

/** A request that a source refused. Nothing of its content is kept. */
export interface Rejection {
  id: string;
  at: Date;
  address: string | null;
  code: RejectionCode;
  reason: string;
  /** How many rejections just before this one came too quickly to be listed. */
  omitted: number;
}

/** Thrown for a request that is the caller's fault, and is listed in the source's log of rejections. */
export class Refusal extends Error {
  readonly code: RejectionCode;

  constructor(code: RejectionCode, reason: string) {
    super(reason);
    this.code = code;
  }
}

type LogRejection = (ownerKey: number, address: string | null, refusal: Refusal) => Promise<void>;

/** Makes the function that adds a refusal to its source's log. That function never rejects. */
export function createRejectionLog({ store, clock, newId }: Context, log: Logger): LogRejection {
  // Each source has a token bucket, which is empty when `paidUntil` reaches the present.
  const buckets = new Map<number, { paidUntil: number; omitted: number }>();

  return async (ownerKey, address, { code, message }) => {
    const bucket = buckets.get(ownerKey) ?? { paidUntil: -Infinity, omitted: 0 };
    const paidUntil = Math.max(bucket.paidUntil, performance.now() - BURST * MS_PER_ENTRY) + MS_PER_ENTRY;
    if (paidUntil > performance.now()) return void bucket.omitted++;
    buckets.set(ownerKey, { paidUntil, omitted: 0 });
    const now = clock.now();
    const entry = { address, code, reason: storable(message, MAX_REASON), omitted: bucket.omitted };
    await store.sourceLogs
      .noteRejection({ owner_id: ownerKey, public_id: newId("rej", now), created_at: now, ...entry })
      .catch((err: unknown) => log.warn({ err, code }, "a rejection could not be listed"));
  };
}

export function presentRejection(row: Row<"rejections">): Rejection {
  const { public_id, created_at, address, code, reason, omitted } = row;
  return { id: public_id, at: new Date(created_at), address, code: code as RejectionCode, reason, omitted };
}
