import { type InvalidCause, invalidCauseOf } from "../../domain/invalid-events.js";
import type { MessageRecord, Provenance } from "../../domain/records.js";
import { presentStored, type StoredMessage } from "../../history/messages.js";

/** An event that a source has received. `eventId` and `type` are the provider's. */
export interface SourceMessage extends StoredMessage {
  /** Why the event is `invalid`, if it is. */
  invalidReason: string | null;
  invalidCause: InvalidCause | null;
  /**
   * How often the provider has sent the event again, and had it accepted as a duplicate. An event that arrived three
   * times has 2. The count lags by about a second.
   */
  repeats: number;
  provenance: Provenance;
  /** The request's headers. They are null if the content was not asked for, or has expired. */
  headers: Record<string, string> | null;
  /** The query of the URL that the provider called, as it was sent. It is null if there was none, or if `headers` is. */
  query: string | null;
  /** The provider's tenant that the event belongs to. */
  account: string | null;
  resourceKey: string | null;
  version: number | null;
}

export function presentSourceMessage(record: MessageRecord): SourceMessage {
  const { provenance = "unverified", headers = null, version = null, account = null } = record.inbound ?? {};
  return {
    ...presentStored(record),
    invalidReason: record.invalid,
    invalidCause: record.invalid === null ? null : invalidCauseOf(record.invalid),
    repeats: record.repeats ?? 0,
    provenance,
    headers: headers === null ? null : (JSON.parse(headers) as Record<string, string>),
    query: record.extra,
    account,
    resourceKey: record.orderKey,
    version,
  };
}
