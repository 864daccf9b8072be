import { missingId, moment, numbered, page, prepare, UNICODE } from "../fixtures.js";
import { ACCEPTED, AS_GIVEN, BAD_QUERY, LIMITS, RAW_REPLY } from "../rows.js";

const LIST = "/app/acme/msg";
const EVENT = { eventType: "invoice.paid", payload: { n: 1 } };

export async function messages(api) {
  await prepare(api);
  const whole = { ...EVENT, eventId: "e1", channels: ["eu", "us"], payload: { name: UNICODE, list: [1.5, null, {}] } };
  const { id } = await api.post(LIST, whole);
  await api.post(LIST, whole);
  await api.post(`${LIST}?with_content=false`, EVENT);
  for (const name of [id, "e1", `${id}?with_content=false`, "e2", missingId("msg")]) await api.get(`${LIST}/${name}`);
  await api.post("/app/nobody/msg", EVENT);
  await api.post("/app/new/msg", { ...whole, application: { name: "New", uid: "new", rateLimit: 2 } });
  await api.post("/app/new/msg", { ...EVENT, application: { name: "Renamed", uid: "new" } });
  await api.get("/app/new");
  await api.get(`/app/new/msg/${id}`);
  await api.post("/app/newer/msg", { ...EVENT, application: { name: "Newer", uid: "other" } });
  await api.post("/app/newest/msg", { ...EVENT, application: { name: "No uid" } });
  await api.post(LIST, { ...EVENT, application: { name: "Ignored", uid: "ignored" } });
  await api.delete(`${LIST}/e1/content`);
  await api.delete(`${LIST}/e1/content`);
  await api.get(`${LIST}/e1`);
  await api.get(`${LIST}/e1?with_content=false`);
  await api.delete(`${LIST}/e2/content`);
}

export async function messageValues(api) {
  await prepare(api);
  await api.post("/event-type", { name: "old", description: "", archived: true });
  await api.post("/event-type", { name: "typed", description: "", schemas: { 1: { required: ["absent"] } } });
  for (const fields of [
    ...[undefined, "", "a b", "unknown", "old", "typed"].map((eventType) => ({ eventType })),
    ...[undefined, null, {}].map((payload) => ({ payload })),
    ...["", "a b", "msg_1", "e".repeat(256), "e".repeat(257)].map((eventId) => ({ eventId })),
    ...[[], ["a b"], numbered(5, "c"), numbered(11, "c")].map((channels) => ({ channels })),
    ...[5, 90].map((payloadRetentionPeriod) => ({ payloadRetentionPeriod })),
    { eventId: null, channels: null, application: null, transformationsParams: null },
    { payload: { text: "nul\u0000" } },
  ])
    await api.post(LIST, { ...EVENT, ...fields });
  for (const fields of [
    ...[[], "text", 1].map((payload) => ({ payload })),
    ...[null, 0, 4, 91].map((payloadRetentionPeriod) => ({ payloadRetentionPeriod })),
    { eventId: "a:b" },
    { channels: numbered(6, "c") },
  ])
    await api.listed(ACCEPTED).post(LIST, { ...EVENT, ...fields });
  await api.listed(AS_GIVEN, "channels").post(LIST, { ...EVENT, channels: ["a", "a"] });
  for (const rawPayload of ['{"a": 1}', "a,b"])
    await api.listed(RAW_REPLY, "payload").post(LIST, { ...EVENT, payload: {}, transformationsParams: { rawPayload } });
  await api
    .listed("`payload` beside `rawPayload`")
    .post(LIST, { ...EVENT, transformationsParams: { rawPayload: "a" } });
  await api.listed("`data` in a message", "payload").post(LIST, { eventType: "a", data: { n: 1 } });
  const large = (bytes) => [`${LIST}?with_content=false`, { ...EVENT, payload: { text: "x".repeat(bytes) } }];
  await api.post(...large(1e6));
  await api.listed("A payload's size").post(...large(2e6));
  await api.post(...large(2.1e6));
}

export async function messagePages(api) {
  await prepare(api);
  await api.get(LIST);
  const times = [];
  for (const n of [0, 1, 2, 3, 4]) {
    await api.post(LIST, { eventType: `type${n % 3}`, payload: { n }, channels: n % 2 ? ["odd"] : null });
    times.push(await moment());
  }
  await page(api, `${LIST}?`);
  for (const query of [
    "with_content=false",
    "channel=odd",
    "channel=none",
    "event_types=type0",
    "event_types=type0,type1",
    "event_types=type0&event_types=type1",
    "event_types[]=type0&event_types[]=type1",
    "event_types[0]=type0&event_types[1]=type1",
    `before=${times[2]}`,
    `before=${times[2]}&limit=2`,
    `after=${times[1]}`,
    `after=${times[0]}&before=${times[3]}`,
    `after=${times[0]}&before=${times[3]}&limit=2`,
    `after=${times[3]}&before=${times[0]}`,
    `before=${times[2].replace("Z", "000%2B00:00")}`,
    "iterator=x",
  ])
    await api.get(`${LIST}?${query}`);
  await api.listed("A list with `after` and no `before`", "data").get(`${LIST}?after=${times[1]}&limit=2`);
  await api.listed(ACCEPTED).get(`${LIST}?event_types=`);
  for (const query of ["before=yesterday", "with_content=maybe"]) await api.listed(BAD_QUERY).get(`${LIST}?${query}`);
}

export async function idempotency(api, { url }) {
  await prepare(api);
  // Svix remembers a key for 12 hours, so each run has keys of its own.
  const run = Date.now();
  const keyed = (key) => api.withHeaders({ "idempotency-key": key && `${run} ${key}` });
  for (const [path, body] of [
    ["/app", { name: "Once", uid: "once" }],
    ["/event-type", { name: "once", description: "" }],
    ["/app/once/endpoint", { url: `${url}/`, uid: "once" }],
    ["/app/once/endpoint/once/secret/rotate", {}],
    [LIST, { ...EVENT, eventId: "once" }],
  ]) {
    await keyed(path).post(path, body);
    await keyed(path).post(path, body);
  }
  await keyed(LIST).listed("An `Idempotency-Key`").post(LIST, EVENT);
  await keyed(LIST).post("/app/once/msg", EVENT);
  await keyed("refused at first").post(LIST, {});
  await keyed("refused at first").post(LIST, EVENT);
  await keyed("").post(LIST, EVENT);
  await keyed("k".repeat(1025)).listed(LIMITS).post(LIST, EVENT);
  for (const name of ["First", "Second"]) await keyed("patch").patch("/app/acme", { name });
}
