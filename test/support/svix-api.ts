import { randomBytes } from "node:crypto";
import { type ApiReply, type ApiRequest, startFakeApi } from "./fake-api.js";

export const SVIX_TOKEN = "sk_for-the-fake-only";
const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const SENSITIVE = /^((proxy-)?authorization|(www|proxy)-authenticate|x-api-key|x-auth-token)$/i;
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
const NO_ROUTE = { status: 404, body: "" };

/** The real server gives every field that has no value as null, and an endpoint's two renamed fields under both names. */
function appOut({ endpoints, destinations, ...app }: any) {
  return { uid: null, throttleRate: null, ...app };
}

function endpointOut({ key, headers, transformation, oauth, mtls, ...row }: any) {
  const [types, rate] = [row.eventTypes ?? row.filterTypes ?? null, row.throttleRate ?? row.rateLimit ?? null];
  const renamed = { eventTypes: types, filterTypes: types, throttleRate: rate, rateLimit: rate };
  // A row that has only the old names stands for an older server.
  return { uid: null, channels: null, ...row, ...(!row.filterTypes && !row.rateLimit && renamed) };
}

function page(rows: any[], key: string, { iterator }: ApiRequest["query"], descending = false) {
  const ordered = rows.toSorted((a, b) => (a[key] < b[key] === descending ? 1 : -1));
  const rest = ordered.slice(ordered.findIndex((row) => row[key] === iterator) + 1);
  const data = rest.slice(0, PAGE);
  const prevIterator = data[0] && `-${data[0][key]}`;
  return ok({ data, iterator: data.at(-1)?.[key] ?? null, prevIterator, done: rest.length <= PAGE });
}

/**
 * The reading half of Svix's API, over rows that a test may change at any time. The caller closes it. It answers as the
 * open-source server 1.100.0 does, and has a route of the hosted service only once a test sets that route's field.
 */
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
    if (kind !== "app") return NO_ROUTE;
    if (!appId) return page(state.apps.map(appOut), "id", query);
    const app = state.apps.find(({ id }) => id === appId);
    if (list === "destination" && app?.destinations) {
      const rows = app.destinations.map(({ transformation, ...row }: any) => row);
      if (!endpointId) return page(rows, "id", query);
      const destination = app.destinations.find(({ id }: any) => id === endpointId);
      return destination && part === "transformation" ? ok(destination.transformation) : NOT_FOUND;
    }
    if (list !== "endpoint") return NO_ROUTE;
    if (!app) return NOT_FOUND;
    if (!endpointId) return page(app.endpoints.map(endpointOut), "id", query, true);
    const endpoint = app.endpoints.find(({ id }: any) => id === endpointId);
    if (!endpoint) return NOT_FOUND;
    if (part === "secret") return ok({ key: endpoint.key });
    if (part === "transformation" && endpoint.transformation) return ok(endpoint.transformation);
    const enabled = { "oauth-config": endpoint.oauth, "mtls-config": endpoint.mtls }[part];
    if (enabled !== undefined) return ok({ enabled, config: enabled ? {} : null });
    const sensitive = Object.keys(endpoint.headers).filter((name) => SENSITIVE.test(name));
    const plain = Object.entries(endpoint.headers).filter(([name]) => !sensitive.includes(name));
    return part === "headers" ? ok({ headers: Object.fromEntries(plain), sensitive }) : NO_ROUTE;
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
      add(state.eventTypes, {
        ...{ ...times(), description: "", archived: false, deprecated: false, schemas: null, featureFlag: null },
        ...fields,
      }),
  });
}
