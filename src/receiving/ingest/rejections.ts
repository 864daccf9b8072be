import { storable } from "../../domain/errors.js";
import { mapPage, type Page, pageRequest } from "../../domain/paging.js";
import { checker } from "../../domain/validation.js";
import { findOwner } from "../../endpoints/lookup.js";
import type { Context } from "../../engine/context.js";
import { PageOptions } from "../../history/deliveries.js";
import type { Logger } from "../../runtime/logger.js";
import type { VerificationErrorCode } from "../../signatures/verification-error.js";

const MAX_REASON = 500;
// A stranger must not be able to keep the database writing.
const BURST = 50;
const MS_PER_ENTRY = 200;

const checkPageOptions = checker(PageOptions);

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
  /** How many came just before it too quickly to be listed. */
  omitted: number;
}

export class Refusal extends Error {
  readonly code: RejectionCode;

  constructor(code: RejectionCode, reason: string) {
    super(reason);
    this.code = code;
  }
}

export interface RejectionLog {
  /** Never rejects. */
  note(ownerKey: number, address: string | null, refusal: Pick<Refusal, "code" | "message">): Promise<void>;
  /** Newest first. */
  list(source: string, options?: PageOptions): Promise<Page<Rejection>>;
}

export function createRejectionLog(context: Context, log: Logger): RejectionLog {
  const { store, clock, newId } = context;
  const paces = new Map<number, { paidUntil: number; omitted: number }>();

  return {
    async note(ownerKey, address, { code, message }) {
      const pace = paces.get(ownerKey) ?? { paidUntil: -Infinity, omitted: 0 };
      paces.set(ownerKey, pace);
      const paidUntil = Math.max(pace.paidUntil, performance.now() - BURST * MS_PER_ENTRY) + MS_PER_ENTRY;
      if (paidUntil > performance.now()) return void pace.omitted++;
      const [now, { omitted }] = [clock.now(), pace];
      Object.assign(pace, { paidUntil, omitted: 0 });
      const reason = storable(message, MAX_REASON);
      await store.sourceLogs
        .noteRejection({
          owner_id: ownerKey,
          public_id: newId("rej", now),
          created_at: now,
          address,
          code,
          reason,
          omitted,
        })
        .catch((err: unknown) => log.warn({ err, code }, "a rejection could not be listed"));
    },

    async list(source, options = {}) {
      const page = pageRequest(checkPageOptions(options), "descending", "rej");
      const rows = await store.sourceLogs.rejections((await findOwner(context, source)).key, page);
      return mapPage(rows, ({ public_id, created_at, address, code, reason, omitted }) => ({
        id: public_id,
        at: new Date(created_at),
        address,
        code: code as RejectionCode,
        reason,
        omitted,
      }));
    },
  };
}
