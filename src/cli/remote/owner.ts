import { settingError } from "../../settings.js";
import { type Server, unlessRefused } from "./server.js";

const MAX_MATCHES = 10;

export interface OwnerFlags {
  app?: string;
  source?: string;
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
  owner: Owner;
}

/** Encodes one segment of a path. It refuses `.` and `..`, which a URL would resolve as steps. */
export function segment(ref: string): string {
  if (/^\.{0,2}$/.test(ref)) throw settingError(JSON.stringify(ref), "is not an id or a uid");
  return encodeURIComponent(ref);
}

export function namedOwner({ app, source }: OwnerFlags): Owner | undefined {
  if (app !== undefined) return { kind: "app", id: app };
  return source === undefined ? undefined : { kind: "source", id: source };
}

export function requiredOwner(flags: OwnerFlags): Owner {
  const owner = namedOwner(flags);
  if (!owner) throw settingError("--app", "is required, or else --source");
  return owner;
}

export const pathOf = ({ kind, id }: Owner): string =>
  `${kind === "app" ? "/api/v1/app" : `/ingest/api/v1/${kind}`}/${segment(id)}`;

export const endpointPathOf = (owner: Owner, endpoint: string): string =>
  `${pathOf(owner)}/endpoint/${segment(endpoint)}`;

export const labelOf = ({ kind, id, uid }: Owner): string => `${kind === "app" ? "application" : kind} ${uid ?? id}`;

export const flagOf = ({ kind, id, uid }: Owner): string => `--${kind} ${uid ?? id}`;

/** Finds messages by message id or event id. There may be several, since owners can share an event id. */
export async function findMessages(server: Server, ref: string, flags: OwnerFlags): Promise<FoundMessage[]> {
  const owner = namedOwner(flags);
  const path = segment(ref);
  if (!owner) return (await server.list<FoundMessage>("/api/v1/msg", MAX_MATCHES, { q: ref })).items;
  // The owner is read first, so that a misspelt owner does not look like a missing message.
  await server.get(pathOf(owner));
  const reading = server.get<FoundMessage>(`${pathOf(owner)}/msg/${path}`, { with_content: false });
  const message = await unlessRefused("not_found", reading);
  return message ? [{ ...message, owner }] : [];
}
