import { isDeepStrictEqual } from "node:util";
import { HookwrightError, ifFound } from "../../domain/errors.js";
import type { MessageContent, MessageRecord, OwnerRecord } from "../../domain/records.js";
import type { NewMessage } from "../../store/accepting.js";
import type { Store } from "../../store/store.js";

/** Says how two messages differ, if they do. Times, tags and traces are ignored, since a retry may make them anew. */
function difference(first: MessageRecord, second: NewMessage): string | undefined {
  if (first.type !== second.type) return "with another type";
  if (first.orderKey !== second.orderKey) return "with another ordering key";
  if (!isDeepStrictEqual(first.channels?.toSorted(), second.channels?.toSorted())) return "with other channels";
  if (first.body === null) return "whose payload is no longer stored to compare";
  const content = ({ format, contentType, apiVersion, extra, params }: Omit<MessageContent, "body">): unknown[] => [
    format,
    contentType,
    apiVersion,
    extra,
    params ?? null,
  ];
  const same = isDeepStrictEqual(content(first), content(second)) && Buffer.compare(first.body, second.body) === 0;
  return same ? undefined : "with another payload";
}

/**
 * Explains why a message whose `eventId` is taken must be refused. It returns undefined for an exact repeat, which is
 * the only kind that may be dropped silently.
 */
export async function refusalOfRepeat(
  messages: Pick<Store["messages"], "get">,
  owner: OwnerRecord,
  message: NewMessage,
): Promise<HookwrightError | undefined> {
  const taken = `The eventId "${message.eventId}" was already published`;
  const first = await ifFound(messages.get({ kind: owner.kind, key: owner.key }, message.eventId as string, true));
  if (!first) return new HookwrightError("conflict", `${taken}, as a message that is no longer stored to compare.`);
  const how = difference(first, message);
  return how === undefined ? undefined : new HookwrightError("conflict", `${taken} as ${first.id}, ${how}.`);
}
