import { expect, test } from "vitest";
import { PermanentError } from "../../src/index.js";
import { sql } from "../support/database.js";
import { serverWithRoutes } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { FOR_APPS, ROLES, scopesFor, sharedName } from "../support/rules.js";

// CONTENT is in every payload, response, provider's header and error text. SECRET is in every secret. FOREIGN is in all
// that belongs to a source, to the operator or to the application "rival".
const [CONTENT, SECRET, FOREIGN] = ["content-marker", "secret-marker", "foreign-marker"];
const SINCE = new Date(0).toISOString();

/** The script puts a part of the payload and a key into its URL, as scripts for chat services do. */
const script = (url: string) =>
  `function handler(w) { w.url = "${url}/" + w.payload.text + "?k=" + w.env.region; w.headers["x-k"] = "${SECRET}"; return w; }`;

async function furnish() {
  const { hooks, database } = await openInstance({ publicUrl: "http://127.0.0.1", retrySchedule: [] });
  // The receiver echoes the request, as a framework's error page does.
  const receiver = await startReceiver(({ response, headers, body }) => {
    response.writeHead(500).end(JSON.stringify([CONTENT, headers.authorization, headers["x-team"], String(body)]));
  });
  const url = `${receiver.url.replace("//", `//user:${SECRET}@`)}/in?token=${SECRET}`;

  async function furnishOwner(owned: any, owner: string, name: string, send: () => Promise<unknown>) {
    const eventTypes = owner === "ops_main" ? ["endpoint.created"] : null;
    const fields = {
      url,
      eventTypes,
      description: name,
      headers: { "x-team": SECRET },
      signatureScheme: "stripe",
      secret: SECRET,
    };
    const endpoint = await owned.endpoints.create(owner, fields);
    const scripted = await owned.endpoints.create(owner, { url: receiver.url, eventTypes, description: name });
    const transformation = { code: script(receiver.url), variables: { region: SECRET }, enabled: true };
    await owned.endpoints.patchTransformation(owner, scripted.id, transformation);
    const client = { grantType: "clientCredentials", authMethod: "clientSecretPost", clientId: "id" };
    const oauth = { ...client, tokenUrl: `${receiver.url}?k=${SECRET}`, clientSecret: SECRET };
    const poller = /^(ops|grp)_/.test(owner) ? undefined : await owned.endpoints.create(owner, { kind: "poller" });
    await send();
    const attemptOf = async ({ id }: any) => (await owned.attempts.listByEndpoint(owner, id)).data[0];
    await expect.poll(async () => (await attemptOf(endpoint)) && (await attemptOf(scripted))).toBeTruthy();
    const task = await owned.deliveries.recover(owner, endpoint.id, { since: SINCE });
    // The script's endpoint has made its attempt by now, and needs no token.
    await owned.endpoints.setOauth(owner, scripted.id, { ...oauth, extraHeaders: { "x-team": SECRET } });
    const refsOf = async (each: any) => {
      const { id, message } = await attemptOf(each);
      return {
        owner,
        endpoint_id: each.id,
        poller_id: poller?.id,
        msg_id: message.id,
        attempt_id: id,
        task_id: task.id,
      };
    };
    return [await refsOf(endpoint), await refsOf(scripted)];
  }

  const versions = [{ version: "2025-01", schema: { type: "object" } }];
  await hooks.eventTypes.create({ name: "invoice.paid", versions });
  const source = await hooks.sources.create({
    name: FOREIGN,
    group: FOREIGN,
    type: "generic-webhook",
    schema: { properties: { text: { type: "string" } }, additionalProperties: { type: "string" } },
  });
  await hooks.sources.update(source.id, { publicUrl: source.ingestUrl });
  hooks.handle(source.id, "*", () => Promise.reject(new PermanentError(CONTENT)));
  hooks.reconcile(source.id, { every: "1h", since: new Date(Date.now() - 3_600_000) }, () => {
    throw new Error(CONTENT);
  });
  await sql(
    database,
    `INSERT INTO hookwright.outbox (app, type, data) VALUES ('${FOREIGN}', '${FOREIGN}', '${CONTENT}')`,
  );
  await hooks.start();

  const application = async (uid: string, name: string) => {
    const { id } = await hooks.apps.create({ uid, name });
    return furnishOwner(hooks, id, name, () => hooks.publish(id, { type: "invoice.paid", payload: { text: CONTENT } }));
  };
  const receive = (body: object) =>
    hooks.receiver(source.id).fetch(
      new Request(`${source.ingestUrl}?note=${CONTENT}`, {
        method: "POST",
        headers: { "x-note": CONTENT, "content-type": "application/json" },
        body: JSON.stringify(body),
      }),
    );
  const [app, rival, src] = await Promise.all([
    application("acme", "Acme"),
    application("rival", FOREIGN),
    furnishOwner(hooks.sources, source.id, FOREIGN, async () => {
      await receive({ text: CONTENT, hook: source.ingestUrl });
      await receive({ [CONTENT]: 1 });
    }),
  ]);
  const group = await furnishOwner(hooks.groups, (await hooks.groups.get(FOREIGN)).id, FOREIGN, () =>
    receive({ text: CONTENT, hook: source.ingestUrl }),
  );
  // A source's history has the attempts of its group's endpoints too.
  const viaSource = group.map((refs) => ({ ...refs, owner: source.id }));
  const ops = await furnishOwner(hooks.operations.owned, "ops_main", FOREIGN, () =>
    hooks.endpoints.create("rival", { uid: FOREIGN, kind: "poller" }),
  );
  await expect.poll(async () => (await hooks.sources.reconciliations.list(source.id)).data).not.toEqual([]);
  await expect.poll(async () => (await hooks.outbox.listRefused()).data).not.toEqual([]);
  const shared = {
    event_type_name: "invoice.paid",
    version: "2025-01",
    row_id: (await hooks.outbox.listRefused()).data[0].id,
    token_id: (await hooks.tokens.create({ name: FOREIGN })).id,
  };
  return { hooks, app, rival, src: [...src, ...viaSource], group, ops, shared, url, ingestToken: source.ingestToken };
}

test("every operation needs its scopes, and shows no content, secret or application that the token may not see", async () => {
  const { hooks, app, rival, src, group, ops, shared, url, ingestToken } = await furnish();
  const { api } = await serverWithRoutes(hooks);
  const document = (await api.inject("/api/v1/openapi.json")).json();
  const routes = Object.entries<any>(document.paths)
    .flatMap(([path, item]) => Object.entries<any>(item).map(([method, route]) => ({ path, method, ...route })))
    .filter((route) => route.security?.length !== 0);
  expect(routes.length).toBeGreaterThan(150);
  expect(routes.map((route) => route.operationId).filter((id) => !scopesFor(id))).toEqual([]);
  for (const { operationId, security } of routes)
    expect([operationId, security]).toEqual([operationId, [{ token: scopesFor(operationId) }]]);

  /** Builds a valid request, so that a refusal comes from the permission and not from the validator. */
  function requestTo(route: any, given: Record<string, string>) {
    const refs: Record<string, string> = { ...shared, ...given };
    const schema = route.requestBody?.content["application/json"].schema;
    const { required = [] } = document.components.schemas[schema?.$ref?.split("/").at(-1)] ?? schema ?? {};
    const event = { eventType: "invoice.paid", payload: {} };
    const type = route.path.includes("/destination") ? "pollingEndpoint" : "generic-webhook";
    const values: any = {
      ...event,
      type,
      since: SINCE,
      until: SINCE,
      after: SINCE,
      headers: {},
      msgId: refs.msg_id,
      messages: [event],
    };
    const more = {
      "endpoint.create": { kind: "poller" },
      "endpoint.upsert": { url },
      "message.create": event,
      "endpoint.tryTransformation": { msgId: refs.msg_id },
    };
    const payload = schema && {
      ...Object.fromEntries(required.map((name: string) => [name, values[name] ?? "x"])),
      ...more[sharedName(route.operationId) as "endpoint.create"],
    };
    const path = route.path.replace(
      /\{(\w+)\}/g,
      (_: string, name: string) => refs[/^(app|source|group)_id$/.test(name) ? "owner" : name] ?? "x",
    );
    const withMessage = route.parameters?.some(({ name }: any) => name === "with_msg") ? "?with_msg=true" : "";
    return { method: route.method, url: path + withMessage, payload };
  }

  const everyScope = ROLES.admin;
  const holders: { name: string; scopes: string[]; apps?: string[]; input: object }[] = [
    ...Object.entries(ROLES).map(([role, scopes]) => ({ name: role, scopes, input: { role } })),
    ...["payloads", "secrets"].map((lacked) => {
      const scopes = everyScope.filter((scope) => scope !== lacked);
      return { name: `all but ${lacked}`, scopes, input: { scopes } };
    }),
    { name: "admin of acme", scopes: everyScope, apps: ["acme"], input: { apps: ["acme"] } },
  ];
  const tokens = new Map<object, string>();
  for (const holder of holders) tokens.set(holder, (await hooks.tokens.create({ name: "t", ...holder.input })).token);

  const faults: string[] = [];
  const shownToAdmin = { [CONTENT]: new Set<string>(), [SECRET]: new Set<string>() };
  const foreign = [
    FOREIGN,
    ...[...rival, ...src, ...group, ...ops].flatMap((refs) => Object.values(refs).filter(Boolean)),
  ];

  async function visit(holder: (typeof holders)[0], route: any, refs: Record<string, string>) {
    const { operationId, path } = route;
    const missing = (scopesFor(operationId) as string[]).filter((scope) => !holder.scopes.includes(scope));
    const ofRival = !!holder.apps && rival.includes(refs as any) && /\{(app|task)_id\}/.test(path);
    const closedToApps = !!holder.apps && !path.includes("{app_id}") && !FOR_APPS.includes(operationId);
    const request = requestTo(route, refs);
    // A body that cannot be parsed shows that the refusal comes before it is read.
    if (request.payload && (missing.length > 0 || ofRival || closedToApps) && !path.includes("{task_id}"))
      request.payload = "{";
    const type = request.payload && { "content-type": "application/json" };
    const { statusCode, body } = await api.inject({
      ...request,
      headers: { authorization: `Bearer ${tokens.get(holder)}`, ...type },
    });
    const fault = (what: string) =>
      faults.push(`${holder.name}: ${operationId}: ${statusCode}, ${what}: ${body.slice(0, 150)}`);

    if (ofRival) {
      if (statusCode !== 404) fault("is not a 404");
    } else if (missing.length > 0 || closedToApps) {
      if (statusCode !== 403 || !missing.every((scope) => JSON.parse(body).detail.includes(scope)))
        fault("is not refused");
    } else if (statusCode >= 500 || statusCode === 401 || (statusCode === 403 && holder.name in ROLES))
      fault("is refused");

    const hidden = [
      ...(holder.scopes.includes("payloads") ? [] : [CONTENT, "hwp_"]),
      ...(holder.scopes.includes("secrets") ? [] : [SECRET, ingestToken, "hwp_", "whsec_"]),
      // A 404 repeats the id that was asked for, which is not a leak.
      ...(holder.apps ? foreign.filter((text) => statusCode !== 404 || !request.url.includes(text)) : []),
    ];
    for (const text of hidden) if (body.includes(text)) fault(`shows ${text}`);
    if (holder.name === "admin")
      for (const mark of [CONTENT, SECRET]) if (body.includes(mark)) shownToAdmin[mark].add(operationId);
  }

  // Whatever would wipe out the marks, or the things that bear them, is left until last.
  const stageOf = ({ method, operationId }: any) =>
    method === "get" || /\.(patch|tryTransformation)$/.test(operationId)
      ? 0
      : /^(application|ingest\.source)\.delete$/.test(operationId)
        ? 3
        : method === "delete" || /xpunge|rotate/.test(operationId)
          ? 2
          : 1;
  for (const route of routes.sort((a, b) => stageOf(a) - stageOf(b))) {
    const owners = route.path.includes("/group")
      ? group
      : route.path.startsWith("/ingest")
        ? src
        : route.path.includes("/operational-")
          ? ops
          : app;
    const choices = /\{(endpoint|attempt)_id\}/.test(route.path) && stageOf(route) === 0 ? owners : [owners[0]];
    for (const holder of [...holders].reverse()) {
      if (holder.apps && owners === app) await visit(holder, route, rival[0]);
      for (const refs of choices) await visit(holder, route, refs);
    }
  }
  expect(faults).toEqual([]);

  // The marks were there to be found.
  const ofBoth = [
    "message.list",
    "message.get",
    "messageAttempt.get",
    "messageAttempt.listByMsg",
    "poller.poll",
    "endpoint.tryTransformation",
  ];
  expect([...shownToAdmin[CONTENT]]).toEqual(
    expect.arrayContaining([
      ...ofBoth,
      ...ofBoth.map((id) => `ingest.${id}`),
      "ingest.group.message.list",
      "ingest.group.messageAttempt.get",
      "overview.get",
      "outbox.listRefused",
      "ingest.reconciliation.list",
      "operationalWebhook.messageAttempt.get",
    ]),
  );
  const secretive = [
    "endpoint.list",
    "endpoint.patch",
    "endpoint.getSecret",
    "endpoint.getHeaders",
    "endpoint.getOauth",
    "endpoint.getOauthConfig",
    "endpoint.getTransformation",
    "messageAttempt.get",
  ];
  expect([...shownToAdmin[SECRET]]).toEqual(
    expect.arrayContaining([
      ...secretive,
      ...secretive.flatMap((id) => [`ingest.${id}`, `ingest.group.${id}`]),
      "overview.get",
    ]),
  );
}, 120_000);
