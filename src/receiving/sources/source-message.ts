import type { MessageRecord, MessageState, Provenance } from "../../domain/records.js";
import { type Message, presentMessage } from "../../history/messages.js";

/** An event that a source has received. `eventId` and `type` are the provider's. */
export interface SourceMessage extends Message {
  /** Over all its endpoints: `pending` if any still is, and otherwise `failed` if any has. */
  state: MessageState;
  /** Why it is `invalid`. */
  invalidReason: string | null;
  provenance: Provenance;
  /** Null if the content was not asked for, or has expired. */
  headers: Record<string, string> | null;
  /** Of the URL that the provider called, as it was sent. Null if there was none, and as for `headers`. */
  query: string | null;
  resourceKey: string | null;
  version: number | null;
}

export function presentSourceMessage(record: MessageRecord): SourceMessage {
  const { provenance = "unverified", headers = null, version = null } = record.inbound ?? {};
  return {
    ...presentMessage(record),
    state: record.state,
    invalidReason: record.invalid,
    provenance,
    headers: headers === null ? null : (JSON.parse(headers) as Record<string, string>),
    query: record.extra,
    resourceKey: record.orderKey,
    version,
  };
}
