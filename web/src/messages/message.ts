import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { TObject } from "typebox";
import type { AttemptOut, RequestOut } from "../../../dist/api/routes/owned/attempts";
import type { LOGGED_DELIVERY_OUT } from "../../../dist/api/routes/owned/deliveries";
import type { MessageOut } from "../../../dist/api/wire/message";
import type { SourceMessageOut } from "../../../dist/api/wire/source";
import { call, callText } from "../api/client";
import { parseReply, type RawJson } from "../api/json";
import type { Owner, Reply } from "../api/types";
import { type OwnerView, useOwnerView } from "../session/owner-view";
import { useMay } from "../session/permissions";

export type Message = Omit<Reply<typeof MessageOut>, "payload"> &
  // These are optional because an operational event has no state, and only a source's message has the rest.
  Partial<
    Pick<
      Reply<typeof SourceMessageOut>,
      | "state"
      | "retrying"
      | "missed"
      | "invalidReason"
      | "invalidCause"
      | "repeats"
      | "provenance"
      | "headers"
      | "resourceKey"
      | "account"
    >
  > & {
    /** The owner is given only in the list over all owners. */
    owner?: Owner;
  };

export type Delivery = Reply<TObject<typeof LOGGED_DELIVERY_OUT>>;

export type Attempt = Omit<Reply<typeof AttemptOut>, "msg"> & {
  /** The request is given only when the attempt is read by its id. */
  request?: Reply<typeof RequestOut> | null;
};

export interface Body {
  bytes: Uint8Array<ArrayBuffer>;
  /** The text is base64 if the bytes are not UTF-8. */
  text: string;
  binary: boolean;
}

/** `body` is null once the payload has been erased, and "hidden" for someone who may not see it. */
export type StoredMessage = Message & { body: Body | "hidden" | null };

/** Gives the payload, if there is one to show. */
export const shownBody = (message: StoredMessage | undefined): Body | null =>
  message?.body === "hidden" ? null : (message?.body ?? null);

export const messageApi = (view: OwnerView, id: string): string => `${view.api}/msg/${encodeURIComponent(id)}`;
export const messageLink = (view: OwnerView, id: string): string => `${view.link}/messages/${encodeURIComponent(id)}`;

const LEADING = '{"payload":';

/** A reply has a JSON payload first and as it is stored, so white space around it there is the payload's own. */
function padded(reply: string, payload: string): string {
  if (!reply.startsWith(LEADING)) return payload;
  const end = reply.indexOf(payload, LEADING.length) + payload.length;
  return reply.slice(LEADING.length, reply.indexOf(",", end));
}

function storedOf(reply: string): StoredMessage {
  type Read = Message & { payload: RawJson | null; payloadBase64?: string };
  const { payload, payloadBase64, ...message } = parseReply(reply, ["payload"]) as Read;
  const json = payload?.text ?? "null";
  if (payloadBase64) {
    const bytes = Uint8Array.from(atob(payloadBase64), (char) => char.charCodeAt(0));
    return { ...message, body: { bytes, text: payloadBase64, binary: true } };
  }
  // A stored payload that happens to read the same would have come first.
  if (json === '{"expired":true}' && !reply.startsWith(LEADING)) return { ...message, body: null };
  const text = message.format === "raw" ? (JSON.parse(json) as string) : padded(reply, json);
  return { ...message, body: { bytes: new TextEncoder().encode(text), text, binary: false } };
}

/** Reads a message with its exact bytes. Without an id it reads nothing. */
export function useStoredMessage(id: string | undefined): UseQueryResult<StoredMessage> {
  const path = messageApi(useOwnerView(), id ?? "");
  const seen = useMay()("seePayloads");
  return useQuery({
    queryKey: ["stored", path],
    async queryFn({ signal }): Promise<StoredMessage> {
      if (seen) return storedOf(await callText("GET", path, { signal }));
      return { ...(await call<Message>("GET", path, { query: { with_content: false }, signal })), body: "hidden" };
    },
    enabled: !!id,
    staleTime: 60_000,
    gcTime: 10_000,
  });
}
