import { expect, test } from "vitest";
import { defineDestination } from "../../src/index.js";
import { drain } from "../../src/testing/index.js";
import { makeCertificate } from "../support/certificate.js";
import { isPostgres, sql } from "../support/database.js";
import { serverWithRoutes } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";

// FOREIGN is in all that belongs to another application or to the operator. PRIVATE is in the customer's own secrets.
const [FOREIGN, PRIVATE] = ["foreign-marker", "private-marker"];
const SINCE = new Date(0).toISOString();
const SCRIPT = "function handler(webhook) { return webhook; }";

const QUEUE = defineDestination({
  kind: "queue",
  title: "A queue",
  guarded: true,
  config: { type: "object", properties: { name: { type: "string" }, password: { type: "string", writeOnly: true } } },
  open: () => ({ send: async () => {} }),
});

const oauthWith = (tokenUrl: string, clientSecret: string) =>
  ({ grantType: "clientCredentials", authMethod: "clientSecretPost", clientId: "id", tokenUrl, clientSecret }) as const;

type Refs = Record<string, string>;

async function furnish() {
  const { hooks, database } = await openInstance({ publicUrl: "http://127.0.0.1", destinations: [QUEUE] });
  const receiver = await startReceiver(({ path, response }) => void response.writeHead(500).end(path));
  const ca = makeCertificate("authority.test", "ec").cert.toString();

  async function furnishOwner(owned: any, owner: any, [plain, secret]: string[], send: () => Promise<unknown>) {
    const url = `${receiver.url.replace("//", `//user:${secret}@`)}/${plain}`;
    const fields = { url, description: plain, headers: { "x-team": secret }, signatureScheme: "stripe", secret };
    const endpoint = await owned.endpoints.create(owner.id, { uid: `main-${owner.id.slice(-8)}`, ...fields });
    const poller = await owned.endpoints.create(owner.id, { uid: `feed-${owner.id.slice(-8)}`, kind: "poller" });
    const queue = await owned.endpoints.create(owner.id, { kind: "queue", config: { name: plain, password: secret } });
    const secure = await owned.endpoints.create(owner.id, {
      url: receiver.url.replace("http", "https"),
      disabled: true,
    });
    const extraHeaders = { "x-team": secret };
    await owned.endpoints.setOauth(owner.id, secure.id, {
      ...oauthWith(`${receiver.url}/${plain}`, secret),
      extraHeaders,
    });
    await owned.endpoints.setMtls(owner.id, secure.id, { ca });
    await owned.endpoints.patchTransformation(owner.id, endpoint.id, {
      code: `${SCRIPT} // ${secret}`,
      variables: { key: secret },
    });
    await send();
    const task = await owned.deliveries.recover(owner.id, endpoint.id, { since: SINCE });
    await drain(hooks);
    const [message] = (await owned.messages.list(owner.id)).data;
    const [attempt] = (await owned.attempts.listByMessage(owner.id, message.id)).data;
    const ids: Refs = {
      owner: owner.id,
      endpoint_id: endpoint.id,
      poller_id: poller.id,
      queue_id: queue.id,
      secure_id: secure.id,
      msg_id: message.id,
      attempt_id: attempt.id,
      task_id: task.id,
    };
    const uids: Refs = {
      ...ids,
      owner: owner.uid,
      endpoint_id: endpoint.uid,
      poller_id: poller.uid,
      msg_id: message.eventId ?? message.id,
    };
    return { ids, uids, pollerToken: poller.token as string };
  }

  async function application(uid: string, texts: string[]) {
    const app = await hooks.apps.create({ uid, name: texts[0], metadata: { note: FOREIGN } });
    const event = { type: "invoice.paid", eventId: `event-${uid}`, payload: { text: texts[0] } };
    return furnishOwner(hooks, app, texts, () => hooks.publish(uid, event));
  }

  async function source(uid: string, texts: string[]) {
    const made = await hooks.sources.create({
      uid,
      name: texts[0],
      type: "generic-webhook",
      metadata: { note: FOREIGN },
    });
    const request = {
      method: "POST",
      headers: { "x-note": FOREIGN },
      body: JSON.stringify([texts[0], made.ingestUrl]),
    };
    const send = () => hooks.receiver(uid).fetch(new Request(made.ingestUrl as string, request));
    return { ...(await furnishOwner(hooks.sources, made, texts, send)), ingestToken: made.ingestToken };
  }

  const schemas = { 1: { type: "object" } };
  const downgrade = `function downgrade(data) { return data; } // ${FOREIGN}`;
  const versions = [
    { version: "2025-01", schema: {} },
    { version: "2026-01", schema: {}, downgrade },
  ];
  await hooks.eventTypes.create({ name: "public", versions });
  await hooks.eventTypes.create({ name: "flagged", description: FOREIGN, schemas, featureFlags: ["beta"] });
  await hooks.eventTypes.create({ name: "archived", description: FOREIGN, schemas, archived: true });
  await hooks.eventTypes.create({ name: `z-${FOREIGN}`, featureFlags: ["beta"] });
  const token = await hooks.tokens.create({ name: FOREIGN });
  // The source has the application's uid, so that a uid alone proves nothing.
  const [app, otherApp] = [await application("acme", ["own", PRIVATE]), await application("rival", [FOREIGN, FOREIGN])];
  const [src, otherSrc] = [await source("acme", ["own", PRIVATE]), await source("rival", [FOREIGN, FOREIGN])];
  const alerts = await hooks.operations.owned.endpoints.create("main", { url: `${receiver.url}/${FOREIGN}` });
  const operator = { ids: { ...otherApp.ids, endpoint_id: alerts.id, token_id: token.id } };
  return { hooks, database, app, otherApp, src, otherSrc, operator, ca, url: receiver.url };
}

async function rowsOf(database: string): Promise<string[]> {
  const names = isPostgres(database)
    ? "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'hookwright'"
    : "SELECT substr(name, 12) AS name FROM sqlite_schema WHERE type = 'table' AND name LIKE 'hookwright%'";
  // The tables of node leases and leader leases are left out, because their rows change by themselves.
  const tables = (await sql(database, names)).map(({ name }) => name).filter((name) => !/^(nodes|turns)$/.test(name));
  const rows: string[] = [];
  if (isPostgres(database)) {
    const all = tables.map((name) => `SELECT '${name} ' || row_to_json(${name}) AS row FROM hookwright.${name}`);
    for (const { row } of await sql(database, all.join(" UNION ALL "))) rows.push(row);
  } else {
    for (const name of tables)
      for (const row of await sql(database, `SELECT * FROM hookwright.${name}`))
        rows.push(`${name} ${JSON.stringify(row)}`);
  }
  return rows.sort();
}

test("no route gives a portal's or a poller's token anything of another application or of the operator", async () => {
  const { hooks, database, app, otherApp, src, otherSrc, operator, ca, url } = await furnish();
  const { api, routes: declared } = await serverWithRoutes(hooks);
  const document = (await api.inject("/api/v1/openapi.json")).json();
  const routes = Object.entries<any>(document.paths)
    .flatMap(([path, item]) => Object.entries<any>(item).map(([method, route]) => ({ path, method, ...route })))
    .filter((route) => route.security?.length !== 0);
  expect(routes.length).toBeGreaterThan(150);

  /** Builds a valid body, so that a refusal comes from the permission and not from the validator. */
  function bodyOf(route: any, refs: Refs) {
    const schema = route.requestBody?.content["application/json"].schema;
    const { properties = {}, required = [] } =
      document.components.schemas[schema?.$ref?.split("/").at(-1)] ?? schema ?? {};
    const values: any = {
      url,
      since: SINCE,
      after: SINCE,
      headers: {},
      type: "pollingEndpoint",
      eventType: refs.event_type_name,
      msgId: refs.msg_id,
      code: SCRIPT,
      endpoint: refs.queue_id,
      ...oauthWith(url, "x"),
      ca,
    };
    const names = [
      ...required,
      ...["url", "code", "endpoint", "clientSecret", "ca", "msgId"].filter((name) => name in properties),
    ];
    return schema && Object.fromEntries(names.map((name) => [name, values[name] ?? "x"]));
  }

  /** Lists the requests to make to a route. `own` says whether all that a request names belongs to the token's owner. */
  function requestsTo(route: any, own: typeof app) {
    const mine = { event_type_name: "public", version: "2025-01", ...own.ids };
    const theirs = [app, otherApp, src, otherSrc].filter((one) => one !== own).flatMap(({ ids, uids }) => [ids, uids]);
    const rival = own === app ? otherApp : otherSrc;
    const choices: Refs[] = [
      {},
      own.uids,
      ...theirs,
      operator.ids,
      { event_type_name: "flagged" },
      { event_type_name: "archived" },
    ];
    for (const refs of [rival.ids, rival.uids])
      choices.push(...Object.entries(refs).map(([name, ref]) => ({ [name]: ref })));
    const inQuery = (route.parameters ?? []).filter((one: any) => one.in === "query");
    const flags = inQuery.filter((one: any) => one.schema.type === "boolean").map((one: any) => `${one.name}=true`);
    const requests = new Map<string, { url: string; payload: any; own: boolean }>();
    const ofItsKind =
      !/\{(app|source)_id\}/.test(route.path) || route.path.includes(own === app ? "{app_id}" : "{source_id}");
    const strange = [...theirs, operator.ids]
      .flatMap(Object.values)
      .concat("flagged", "archived")
      .filter((ref) => ref !== "acme");
    function add(given: Refs, query: string[]) {
      const isSecure = /\/(oauth|mtls)/.test(route.path) && given.endpoint_id === mine.endpoint_id;
      const refs = isSecure ? { ...given, endpoint_id: own.ids.secure_id } : given;
      const path = route.path.replace(
        /\{(\w+)\}/g,
        (_: string, name: string) => refs[/^(app|source)_id$/.test(name) ? "owner" : name] ?? "x",
      );
      const [url, payload] = [`${path}?${query.join("&")}`, bodyOf(route, refs)];
      // A PUT under the uid of another owner's endpoint is allowed, since it creates an endpoint for the caller's owner.
      const steps = path
        .split("/")
        .filter((step: string) => route.method !== "put" || !path.endsWith(step) || !/^(main|feed)-/.test(step));
      const named = [...steps, ...Object.values(payload ?? {})];
      requests.set(url + JSON.stringify(payload), {
        url,
        payload,
        own: ofItsKind && !named.some((ref) => strange.includes(ref)),
      });
    }
    for (const refs of choices) add({ ...mine, ...refs }, flags);
    for (const { name } of inQuery.filter((one: any) => /^(app|source|endpoint_id|q|iterator)$/.test(one.name)))
      for (const ref of [rival.uids.owner, ...Object.values(rival.ids)]) add(mine, [`${name}=${ref}`]);
    return [...requests.values()];
  }

  const holders = {
    readOnly: { own: app, token: (await hooks.portal.access("acme", { readOnly: true })).token },
    source: { own: src, token: (await hooks.portal.accessSource("acme", { readOnly: false })).token },
    poller: { own: app, token: app.pollerToken },
    full: { own: app, token: (await hooks.portal.access("acme")).token },
  };
  const served = { readOnly: new Set(), source: new Set(), poller: new Set(), full: new Set() };
  const faults: string[] = [];
  const ownChanges: { order: number; send(): Promise<void> }[] = [];
  const before = await rowsOf(database);

  for (const [name, { own, token }] of Object.entries(holders)) {
    const others = [app, otherApp, src, otherSrc, operator].filter((one) => one !== own);
    const hidden = [FOREIGN, src.ingestToken, otherSrc.ingestToken, ...others.flatMap(({ ids }) => Object.values(ids))];
    if (name !== "full") hidden.push(PRIVATE, "hwp_");
    for (const route of routes) {
      for (const request of requestsTo(route, own)) {
        const send = async () => {
          const { statusCode, body } = await api.inject({
            ...request,
            method: route.method,
            headers: { authorization: `Bearer ${token}` },
          });
          const fault = (what: string) =>
            faults.push(`${name}: ${route.method} ${request.url}: ${statusCode}, ${what}`);
          // A 404 may repeat an id from the request, which is not a leak.
          const asked = statusCode === 404 ? JSON.stringify(request) : "";
          for (const text of hidden) if (body.includes(text) && !asked.includes(text)) fault(`shows ${text}`);
          if (statusCode >= 500 || (!request.own && ![401, 403, 404].includes(statusCode))) fault("is not refused");
          if (statusCode < 300 || statusCode === 409) served[name as keyof typeof served].add(route.operationId);
        };
        const logsOut = route.operationId === "authentication.logout";
        const mayChange = { full: route.method !== "get", poller: route.operationId.startsWith("poller.") }[name];
        // An endpoint is deleted after its parts are.
        const order = logsOut ? 3 : route.operationId === "endpoint.delete" ? 2 : +(route.method === "delete");
        if (request.own && (mayChange || logsOut)) ownChanges.push({ order, send });
        else await send();
      }
    }
  }
  expect(faults).toEqual([]);
  // Reading changes nothing, except that a customer's reads of their own secrets are recorded.
  const isOwnRead = new RegExp(`^audit .*"action":"endpoint[\\w.]+read".*"owner_public_id":"${app.ids.owner}"`);
  expect((await rowsOf(database)).filter((row) => !isOwnRead.test(row))).toEqual(before);

  for (const { send } of ownChanges.sort((a, b) => a.order - b.order)) await send();
  expect(faults).toEqual([]);
  const after = await rowsOf(database);
  const [{ id: key }] = await sql(database, "SELECT id FROM hookwright.owners WHERE public_id = ?", [app.ids.owner]);
  const keys = (await sql(database, "SELECT id FROM hookwright.endpoints WHERE owner_id = ?", [key])).map(
    ({ id }) => id,
  );
  const isOwn = new RegExp(
    `^portal_tokens |^audit .*"portal.logout"|^(owners|audit) .*${app.ids.owner}|"owner_id":${key}\\b|"endpoint_id":(${keys.join("|")})\\b`,
  );
  expect(after).not.toEqual(before);
  expect(after.filter((row) => !isOwn.test(row))).toEqual(before.filter((row) => !isOwn.test(row)));

  // The walk got through wherever it should have, so the refusals were not for want of good ids.
  const rules = new Map(declared.map(({ schema, config }) => [schema?.operationId, config?.portal]));
  const open = routes
    .map((route) => route.operationId as string)
    .filter((id) => rules.get(id))
    .sort();
  const ofApp = open.filter((id) => !id.startsWith("ingest."));
  const sorted = (name: keyof typeof served) => [...served[name]].sort();
  expect(sorted("full")).toEqual(ofApp);
  expect(sorted("readOnly")).toEqual(ofApp.filter((id) => rules.get(id)?.needs === "ViewBase"));
  expect(sorted("source")).toEqual(open.filter((id) => id.startsWith("ingest.") || rules.get(id)?.ownerless === "any"));
  expect(sorted("poller")).toEqual(["poller.consumerPoll", "poller.consumerSeek", "poller.poll"]);
}, 120_000);
