import { type Static, type TSchema, Type } from "typebox";
import { Instant, maybe, Name } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import { type SvixClient, SvixError } from "./svix-client.js";

// These schemas check only a reply's shape. A resource that breaks one of our limits is refused later, by itself, so
// that it does not fail its whole page.

const PAGE_SIZE = 250;
const MAX_PAGES = 4000;

const Text = Type.String();
const Texts = maybe(Type.Array(Text));
const TextMap = Type.Record(Text, Text);
const Flag = maybe(Type.Boolean());
const Count = maybe(Type.Integer());
const RESOURCE = { uid: maybe(Text), metadata: maybe(TextMap), rateLimit: Count, throttleRate: Count };

const App = Type.Object({
  id: Type.String({ pattern: "^app_[0-9A-Za-z]{1,64}$" }),
  name: Text,
  createdAt: Instant,
  ...RESOURCE,
});
export type SvixApp = Static<typeof App>;

const Endpoint = Type.Object({
  id: Type.String({ pattern: "^ep_[0-9A-Za-z]{1,64}$" }),
  url: Text,
  description: maybe(Text),
  disabled: Flag,
  filterTypes: Texts,
  eventTypes: Texts,
  channels: Texts,
  version: Count,
  createdAt: Instant,
  ...RESOURCE,
});

const EventType = Type.Object({
  // Svix does not check the name that a PUT creates. The report prints it, so it must hold no control character.
  name: Type.String({ pattern: "^\\P{Cc}+$" }),
  description: maybe(Text),
  archived: Flag,
  deprecated: Flag,
  schemas: Type.Optional(Type.Unknown()),
  groupName: maybe(Text),
  featureFlag: maybe(Text),
  featureFlags: Texts,
  createdAt: Instant,
});
export type SvixEventType = Static<typeof EventType>;

const Destination = Type.Object({
  id: Name,
  type: Name,
  config: maybe(Type.Record(Text, Type.Unknown())),
  uid: maybe(Text),
  status: maybe(Text),
  eventTypes: Texts,
  channels: Texts,
  metadata: maybe(TextMap),
  createdAt: Instant,
  updatedAt: maybe(Text),
});
export type SvixDestination = Static<typeof Destination>;

const Transformation = Type.Object({ code: maybe(Text), enabled: Flag, variables: maybe(TextMap) });
export type SvixTransformation = Static<typeof Transformation>;

export type ListedEndpoint = Static<typeof Endpoint>;

export interface SvixEndpoint extends ListedEndpoint {
  /** The signing secret or, for Ed25519, the public key. */
  key: string;
  headers: Record<string, string>;
  /** The names of the headers whose values Svix withholds. */
  sensitive: string[];
  /** The transformation, or undefined if Svix does not show it. */
  transformation: SvixTransformation | undefined;
  /** Whether it is known to use OAuth, and mutual TLS. */
  oauth: boolean;
  mtls: boolean;
}

function lister<Item extends TSchema>(item: Item): (client: SvixClient, path: string) => Promise<Static<Item>[]> {
  const check = checker(
    Type.Object({ data: Type.Array(item as TSchema), iterator: maybe(Text), done: Type.Boolean() }),
  );
  return async (client, path) => {
    const first = `${path}${path.includes("?") ? "&" : "?"}limit=${PAGE_SIZE}`;
    const items: unknown[] = [];
    const seen = new Set<string>();
    for (let next = first; seen.size < MAX_PAGES; ) {
      const { data, iterator, done } = await client.get(next, check);
      items.push(...data);
      if (done) return items as Static<Item>[];
      // A list that breaks off is an error. If a part were taken for the whole, the rest would look deleted.
      if (!iterator || seen.has(iterator)) break;
      seen.add(iterator);
      next = `${first}&iterator=${encodeURIComponent(iterator)}`;
    }
    throw new SvixError(`The pages of GET ${path.split("?", 1)[0]} do not come to an end.`);
  };
}

const [listApps, listEndpoints, listEventTypes] = [lister(App), lister(Endpoint), lister(EventType)];
const listDestinations = lister(Destination);
const listOthers = lister(Type.Object({ id: Name, type: maybe(Name) }));
const checkSecret = checker(Type.Object({ key: Text }));
const checkHeaders = checker(Type.Object({ headers: TextMap, sensitive: Type.Array(Text) }));
const checkTransformation = checker(Transformation);
const checkEnabled = checker(Type.Object({ enabled: Type.Boolean() }));

export type SvixApi = ReturnType<typeof svixApi>;

/** Reads the parts of Svix's API that the import needs. */
export function svixApi(client: SvixClient) {
  const forbidden = new Set<string>();

  /** Reads a route that the open-source server lacks, and that a plan may exclude. Either gives undefined. */
  function optional<T>(feature: string, reading: Promise<T>): Promise<T | undefined> {
    return reading.catch((error) => {
      client.stopped.throwIfAborted();
      if (!(error instanceof SvixError && [401, 402, 403, 404, 405, 501].includes(error.status))) throw error;
      if (error.status <= 403) forbidden.add(feature);
      return undefined;
    });
  }

  const transformation = (path: string): Promise<SvixTransformation | undefined> =>
    optional("transformations", client.get(`${path}/transformation`, checkTransformation));

  async function isEnabled(feature: string, path: string): Promise<boolean> {
    return !!(await optional(feature, client.get(path, checkEnabled, { internal: true })))?.enabled;
  }

  return {
    /** The optional features that Svix refused to show, and which may or may not be in use. */
    forbidden,
    apps: () => listApps(client, "/api/v1/app"),
    eventTypes: () => listEventTypes(client, "/api/v1/event-type?include_archived=true&with_content=true"),
    endpoints: (app: string) => listEndpoints(client, `/api/v1/app/${app}/endpoint`),
    /** Gives undefined if Svix does not show them. */
    destinations: (app: string) => optional("destinations", listDestinations(client, `/api/v1/app/${app}/destination`)),
    destinationScript: (app: string, id: string) =>
      transformation(`/api/v1/app/${app}/destination/${encodeURIComponent(id)}`),
    /** Lists resources that are not imported, so that the report can name them. */
    others: (feature: string, path: string) => optional(feature, listOthers(client, path)),

    async details(app: string, endpoint: ListedEndpoint): Promise<SvixEndpoint> {
      const path = `/api/v1/app/${app}/endpoint/${endpoint.id}`;
      const { key } = await client.get(`${path}/secret`, checkSecret);
      const { headers, sensitive } = await client.get(`${path}/headers`, checkHeaders);
      return {
        ...{ ...endpoint, key, sensitive },
        // Svix's order changes from call to call, and the order decides between two spellings of one name.
        headers: Object.fromEntries(Object.entries(headers).sort(([a], [b]) => (a < b ? -1 : 1))),
        transformation: await transformation(path),
        oauth: await isEnabled("endpoints' OAuth settings", `${path}/oauth-config`),
        mtls: await isEnabled("endpoints' mutual TLS settings", `${path}/mtls-config`),
      };
    },
  };
}
