import { settingError } from "../../settings.js";
import { type Server, unlessRefused } from "./server.js";

const MAX_MATCHES = 10;
/** In a group, an event id is looked for among this many messages that have it, over all owners. */
const MAX_CANDIDATES = 100;

export interface OwnerFlags {
  app?: string | undefined;
  source?: string | undefined;
  group?: string | undefined;
}

/** An application, a source or a group. `id` is whatever the API or the user called it, and so may be a uid. */
export interface Owner {
  kind: "app" | "source" | "group";
  id: string;
  uid?: string | null;
}

export interface FoundMessage {
  id: string;
  eventId: string | null;
  eventType: string;
  timestamp: string;
  state: string;
  invalidReason?: string | null;
  account?: string | null;
  /** The application or the source. A group's message belongs to its source. */
  owner: Owner;
}

/** Encodes one segment of a path. It refuses `.` and `..`, which a URL would resolve as steps. */
export function segment(ref: string): string {
  if (/^\.{0,2}$/.test(ref)) throw settingError(JSON.stringify(ref), "is not an id or a uid");
  return encodeURIComponent(ref);
}

export function namedOwner({ app, source, group }: OwnerFlags): Owner | undefined {
  if (app !== undefined) return { kind: "app", id: app };
  if (group !== undefined) return { kind: "group", id: group };
  return source === undefined ? undefined : { kind: "source", id: source };
}

export function requiredOwner(flags: OwnerFlags, [first, ...others]: string[] = ["--app", "--source"]): Owner {
  const owner = namedOwner(flags);
  if (!owner) throw settingError(first as string, `is required, or else ${others.join(" or ")}`);
  return owner;
}

export const pathOf = ({ kind, id }: Owner): string =>
  `${kind === "app" ? "/api/v1/app" : `/ingest/api/v1/${kind}`}/${segment(id)}`;

export const endpointPathOf = (owner: Owner, endpoint: string): string =>
  `${pathOf(owner)}/endpoint/${segment(endpoint)}`;

export const labelOf = ({ kind, id, uid }: Owner): string => `${kind === "app" ? "application" : kind} ${uid ?? id}`;

export const flagOf = ({ kind, id, uid }: Owner): string => `--${kind} ${uid ?? id}`;

async function messageOf(server: Server, owner: Owner, ref: string): Promise<FoundMessage[]> {
  type Read = FoundMessage & { source?: Omit<Owner, "kind"> };
  const reading = server.get<Read>(`${pathOf(owner)}/msg/${segment(ref)}`, { with_content: false });
  const message = await unlessRefused("not_found", reading);
  if (!message) return [];
  const source = owner.kind === "group" && message.source;
  return [{ ...message, owner: source ? { ...source, kind: "source" } : owner }];
}

/** Finds messages by message id or event id. There may be several, since owners can share an event id. */
export async function findMessages(server: Server, ref: string, flags: OwnerFlags): Promise<FoundMessage[]> {
  const owner = namedOwner(flags);
  // The check comes first, so that a bad id is refused with or without an owner.
  segment(ref);
  const search = async (most: number): Promise<FoundMessage[]> =>
    (await server.list<FoundMessage>("/api/v1/msg", most, { q: ref, match: "id" })).items;
  if (!owner) return search(MAX_MATCHES);
  // The owner is read first, so that a misspelt owner does not look like a missing message.
  await server.get(pathOf(owner));
  const found = await messageOf(server, owner, ref);
  if (found.length > 0 || owner.kind !== "group") return found;
  // A group knows its messages only by their own ids.
  for (const { id } of await search(MAX_CANDIDATES))
    if (found.length < MAX_MATCHES) found.push(...(await messageOf(server, owner, id)));
  return found;
}
