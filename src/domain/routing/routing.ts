import type { EndpointSettings } from "../records.js";

interface Routable {
  type: string;
  channels: readonly string[] | null;
}

export function matchesType(pattern: string, type: string): boolean {
  return pattern.endsWith("*") ? type.startsWith(pattern.slice(0, -1)) : pattern === type;
}

/** An endpoint with channels gets only messages that share one, and so none without channels. */
export function subscribes(endpoint: Pick<EndpointSettings, "eventTypes" | "channels">, message: Routable): boolean {
  const { eventTypes, channels } = endpoint;
  if (eventTypes && !eventTypes.some((pattern) => matchesType(pattern, message.type))) return false;
  return !channels || channels.some((channel) => message.channels?.includes(channel));
}

/** This tag marks a message that was made for one endpoint, whatever that subscribes to. Publishers cannot use it. */
export const EXAMPLE_TAG = "hookwright.example";

export function isExample(tags: readonly string[] | null | undefined): boolean {
  return tags?.includes(EXAMPLE_TAG) ?? false;
}

/** Finds the most specific pattern that matches: the type itself, or else the longest prefix. */
export function bestPattern(patterns: readonly string[], type: string): string | undefined {
  let best: string | undefined;
  for (const pattern of patterns) {
    if (!matchesType(pattern, type)) continue;
    if (!pattern.endsWith("*")) return pattern;
    if (pattern.length > (best?.length ?? 0)) best = pattern;
  }
  return best;
}

/** Names one handler in the text by which a process tells the store of all that it has. */
export const handlerMark = (endpointKey: number, pattern: string): string => `\n${endpointKey} ${pattern}\n`;
