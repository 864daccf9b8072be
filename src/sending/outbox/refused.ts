import type { Static } from "typebox";
import { type AuditAction, type AuditRecord, entryFor } from "../../domain/audit.js";
import { HookwrightError, ifFound, notFound } from "../../domain/errors.js";
import { type CallOptions, idempotencyFor } from "../../domain/idempotency.js";
import { isId } from "../../domain/ids.js";
import { mapPage, type Page, pageRequest } from "../../domain/paging.js";
import { closed, maybe, Name } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import { PageOptions } from "../../history/deliveries.js";
import type { SendingContext } from "../context.js";
import { readAgain } from "../inputs/records.js";

const KEY = /^-?\d{1,15}$/;

export const RefusedListOptions = closed({ ...PageOptions.properties, input: maybe(Name) });
/** Give `input`, a name or an id, for only the records of that input. */
export type RefusedListOptions = Static<typeof RefusedListOptions>;
const checkListOptions = checker(RefusedListOptions);

/** An outbox row, or a record of an input, that could not become a message. */
export interface RefusedRow {
  /** The row's `id` in the table. */
  id: string;
  app: string | null;
  type: string | null;
  eventId: string | null;
  /** The first 1 KiB of the row's data. */
  data: string | null;
  dataBytes: number;
  reason: string;
  refusedAt: Date;
  /** The name of the input that read it, or the id if that input has been deleted. */
  input: string | null;
  /** Where the record was at the broker. */
  position: string | null;
}

/** The calls of `hooks.outbox`, for the outbox rows that could not become messages. */
export interface Outbox {
  /**
   * Lists the refused rows, newest first, each with the reason.
   *
   * @example
   * for (const row of (await hooks.outbox.listRefused()).data) console.log(row.id, row.reason);
   */
  listRefused(options?: RefusedListOptions): Promise<Page<RefusedRow>>;
  /**
   * Puts a refused row back in the outbox, to be relayed again. Call it after you have fixed the cause.
   *
   * @example
   * await hooks.apps.create({ uid: "acme", name: "Acme" });
   * await hooks.outbox.retryRefused("42");
   */
  retryRefused(id: string, options?: CallOptions): Promise<void>;
  /** Deletes a refused row, so that its event is never sent. */
  deleteRefused(id: string): Promise<void>;
}

function keyOf(id: string): number {
  if (!KEY.test(id)) throw notFound("refused outbox row", id);
  return Number(id);
}

export function createOutbox(context: SendingContext): Outbox {
  const { store, clock } = context;
  const entryOf = (action: AuditAction, id: string): AuditRecord =>
    entryFor(context, action, { kind: "outbox_row", id, name: null });
  return {
    async listRefused(options = {}) {
      const { input, ...paging } = checkListOptions(options);
      const page = pageRequest(paging, "descending", KEY);
      // An id is not looked up, since the records of a deleted input stay.
      const inputId = input && !isId("inp", input) ? (await store.inputs.get(input)).id : (input ?? undefined);
      return mapPage(await store.outbox.refused(page, inputId), ({ key, data, refusedAt, ...row }) => ({
        id: String(key),
        ...row,
        data: data && new TextDecoder().decode(data),
        refusedAt: new Date(refusedAt),
      }));
    },

    async retryRefused(id, options = {}) {
      const key = keyOf(id);
      const [record] = await store.inputRecords.refused({ key });
      const input = record && (await ifFound(store.inputs.get(record.inputId)));
      if (record && !input && record.type === null)
        throw new HookwrightError("conflict", "This record cannot be read again, since its input has been deleted.");
      const values = record && input ? readAgain(context, input, record) : null;
      const idempotency = idempotencyFor(options, `outbox.retry ${id}`, clock.now());
      await store.outbox.retryRefused({ key, values }, entryOf("outbox.retry", id), idempotency);
    },

    deleteRefused: async (id) => store.outbox.deleteRefused(keyOf(id), entryOf("outbox.delete", id)),
  };
}
