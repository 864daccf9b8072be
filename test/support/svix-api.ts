import { randomBytes } from "node:crypto";
import { type ApiReply, type ApiRequest, startFakeApi } from "./fake-api.js";

export const SVIX_TOKEN = "sk_for-the-fake-only";
const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const SENSITIVE = ["authorization", "x-api-key", "x-auth-token"];
// Fewer than are asked for, so that a few rows make several pages.
const PAGE = 2;

/** Four bytes of seconds since 2014-05-13T16:53:20Z and sixteen random ones, in 27 digits. */
export function ksuid(at: string) {
  let rest =
    (BigInt(Math.floor(Date.parse(at) / 1000) - 1.4e9) << 128n) | BigInt(`0x${randomBytes(16).toString("hex")}`);
  let text = "";
  for (; text.length < 27; rest /= 62n) text = DIGITS[Number(rest % 62n)] + text;
  return text;
}

export const newSecret = () => `whsec_${randomBytes(24).toString("base64")}`;

const ok = (body: unknown): ApiReply => ({ status: 200, body });
const NOT_FOUND = { status: 404, body: { code: "not_found", detail: "Entity not found" } };

function page(rows: any[], key: string, { iterator }: ApiRequest["query"], descending = false) {
  const ordered = rows.toSorted((a, b) => (a[key] < b[key] === descending ? 1 : -1));
  const rest = ordered.slice(ordered.findIndex((row) => row[key] === iterator) + 1);
  const data = rest.slice(0, PAGE);
  return ok({ data, iterator: data.at(-1)?.[key] ?? null, prevIterator: null, done: rest.length <= PAGE });
}

/** The reading half of Svix's API, over rows that a test may change at any time. The caller closes it. */
export async function startSvix() {
  const state = { apps: [] as any[], eventTypes: [] as any[] };

  function answer({ method, path, query, headers }: ApiRequest): ApiReply {
    if (headers.authorization !== `Bearer ${SVIX_TOKEN}`)
      return { status: 401, body: { code: "authentication_failed", detail: "Invalid token" } };
    const [kind, appId, list, endpointId, part] = path.replace("/api/v1/", "").split("/");
    if (method !== "GET") return NOT_FOUND;
    if (kind === "event-type") {
      const shown = state.eventTypes.filter(({ archived }) => !archived || query.include_archived === "true");
      const rows = shown.map((row) => (query.with_content === "true" ? row : { ...row, schemas: null }));
      return page(rows, "name", query);
    }
    if (kind !== "app") return NOT_FOUND;
    if (!appId)
      return page(
        state.apps.map(({ endpoints, destinations, ...app }) => app),
        "id",
        query,
      );
    const app = state.apps.find(({ id }) => id === appId);
    if (list === "destination" && app?.destinations) {
      const rows = app.destinations.map(({ transformation, ...row }: any) => row);
      if (!endpointId) return page(rows, "id", query);
      const destination = app.destinations.find(({ id }: any) => id === endpointId);
      return destination && part === "transformation" ? ok(destination.transformation) : NOT_FOUND;
    }
    if (!app || list !== "endpoint") return NOT_FOUND;
    if (!endpointId)
      return page(
        app.endpoints.map(({ key, headers, transformation, oauth, mtls, ...row }: any) => row),
        "id",
        query,
        true,
      );
    const endpoint = app.endpoints.find(({ id }: any) => id === endpointId);
    if (!endpoint) return NOT_FOUND;
    if (part === "secret") return ok({ key: endpoint.key });
    if (part === "transformation") return ok(endpoint.transformation ?? { enabled: false });
    // The open-source server lacks these two routes, as this one does until a test sets the field.
    const enabled = { "oauth-config": endpoint.oauth, "mtls-config": endpoint.mtls }[part];
    if (enabled !== undefined) return ok({ enabled, config: enabled ? {} : null });
    const sensitive = Object.keys(endpoint.headers).filter((name) => SENSITIVE.includes(name.toLowerCase()));
    const plain = Object.entries(endpoint.headers).filter(([name]) => !sensitive.includes(name));
    return part === "headers" ? ok({ headers: Object.fromEntries(plain), sensitive }) : NOT_FOUND;
  }

  const server = await startFakeApi(answer);
  const times = (createdAt = "2023-03-04T05:06:07.089123Z") => ({ createdAt, updatedAt: createdAt });
  const add = (rows: any[], row: object) => rows[rows.push(row) - 1];
  const made = (prefix: string, at?: string) => ({ id: `${prefix}_${ksuid(times(at).createdAt)}`, ...times(at) });

  return Object.assign(state, server, {
    addApp: (fields: any = {}) =>
      add(state.apps, { ...made("app", fields.createdAt), name: "Acme", metadata: {}, endpoints: [], ...fields }),
    addEndpoint: (app: any, fields: any) =>
      add(app.endpoints, {
        ...made("ep", fields.createdAt),
        ...{ description: "", metadata: {}, version: 1, disabled: false, key: newSecret(), headers: {} },
        ...fields,
      }),
    addDestination(app: any, fields: any) {
      app.destinations ??= [];
      return add(app.destinations, {
        ...made("sink", fields.createdAt),
        ...{ status: "enabled", currentIterator: "", batchSize: 100, maxWaitSecs: 0, eventTypes: [], metadata: {} },
        transformation: { enabled: false },
        ...fields,
      });
    },
    addEventType: (fields: object) =>
      add(state.eventTypes, { ...times(), description: "", archived: false, deprecated: false, ...fields }),
  });
}
