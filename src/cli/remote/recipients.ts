import type { Endpoint as LibraryEndpoint } from "../../index.js";
import { endpointPathOf, type Owner, pathOf } from "./owner.js";
import { Refusal, type Server } from "./server.js";

export type Endpoint = Pick<LibraryEndpoint, "id" | "uid" | "kind" | "url" | "paused" | "disabled">;

/** An endpoint and its owner, which for a source's messages may be that source's group. */
export interface Recipient {
  endpoint: Endpoint;
  owner: Owner;
}

/** Reads a source's group, and whether it is paused. Other owners have neither. */
export async function sourceFacts(server: Server, owner: Owner): Promise<{ group: Owner | null; paused: boolean }> {
  if (owner.kind !== "source") return { group: null, paused: false };
  const { group, paused } = await server.get<{ group: string | null; paused: boolean }>(pathOf(owner));
  return { group: group ? { kind: "group", id: group } : null, paused };
}

/** Finds an endpoint as the server does for a replay: the owner's own, or else one of its group's. */
export async function findRecipient(server: Server, owner: Owner, ref: string): Promise<Recipient> {
  try {
    return { owner, endpoint: await server.get<Endpoint>(endpointPathOf(owner, ref)) };
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "not_found")) throw error;
    const { group } = await sourceFacts(server, owner);
    if (!group) throw error;
    return findRecipient(server, group, ref);
  }
}
