import type { MessageRecord, MessageState, Provenance } from "../../domain/records.js";
import { type Message, presentMessage } from "../../history/messages.js";

/** An event that a source has received. `eventId` and `type` are the provider's. */
export interface SourceMessage extends Message {
  /** The state over all its deliveries: `pending` if any is still pending, and otherwise `failed` if any has failed. */
  state: MessageState;
  /** Why the event is `invalid`, if it is. */
  invalidReason: string | null;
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
    ...presentMessage(record),
    state: record.state,
    invalidReason: record.invalid,
    provenance,
    headers: headers === null ? null : (JSON.parse(headers) as Record<string, string>),
    query: record.extra,
    account,
    resourceKey: record.orderKey,
    version,
  };
}
