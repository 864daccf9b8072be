import { until } from "../client.js";
import { missingId, moment, page, prepare, secretOf, UNICODE, verifies } from "../fixtures.js";
import { ACCEPTED, AS_GIVEN, BAD_QUERY, RAW_REPLY } from "../rows.js";

const APP = "/app/acme";
const EVENT = { eventType: "invoice.paid", payload: { n: 1 } };

function attempts(api, endpoint, count) {
  return until(`${count} attempts at ${endpoint}`, async () => {
    const { data } = await api.quietly().get(`${APP}/attempt/endpoint/${endpoint}`);
    return data.length >= count && data;
  });
}

const addEndpoint = (api, { url }, uid, fields) =>
  api.post(`${APP}/endpoint`, { url: `${url}/${uid}`, uid, ...fields });

export async function requests(api, receiver) {
  await prepare(api);
  const secret = secretOf(24);
  await addEndpoint(api.listed(AS_GIVEN, "url"), receiver, "main", {
    secret,
    url: `${receiver.url.replace("//", "//me:p%40ss@")}/é?a=b c#d`,
  });
  await api.put(`${APP}/endpoint/main/headers`, { headers: { "X-Team": "a", "X-Api-Key": "b" } });
  for (const [caller, fields] of [
    [api, `"payload": {"z": 1,  "a": 12345678901234567890, "e": 1.0e2, "t": "\\u00e9 ${UNICODE}"}`],
    [api.listed(RAW_REPLY, "payload"), '"payload": {}, "transformationsParams": {"rawPayload": "{ \\"a\\": 1 }"}'],
  ]) {
    const [arrival] = await receiver.received(await caller.post(`${APP}/msg`, `{"eventType": "a", ${fields}}`));
    const { host, "svix-signature": signature, "svix-timestamp": time, ...headers } = arrival.headers;
    const shapes = { signature: /^v1,\S{44}$/.test(signature), time: /^\d{10}$/.test(time) };
    api
      .listed("`User-Agent`", "user-agent")
      .observe("The request", { ...arrival, headers: null, sent: headers, shapes, ok: verifies(secret, arrival) });
  }
}

export async function routing(api, receiver) {
  await prepare(api);
  await addEndpoint(api, receiver, "all");
  await addEndpoint(api, receiver, "paid", { eventTypes: ["invoice.paid"] });
  await addEndpoint(api, receiver, "eu", { channels: ["eu", "uk"] });
  await addEndpoint(api, receiver, "paid-eu", { eventTypes: ["invoice.paid"], channels: ["eu"] });
  await addEndpoint(api, receiver, "disabled", { disabled: true });
  for (const [fields, count] of [
    [{}, 2],
    [{ eventType: "invoice.paid.late" }, 1],
    [{ channels: ["us"] }, 2],
    [{ channels: ["EU"] }, 2],
    [{ channels: ["us", "eu"] }, 4],
    [{ eventType: "user.created", channels: ["uk"] }, 2],
  ]) {
    const message = await api.post(`${APP}/msg`, { ...EVENT, ...fields });
    await until("the deliveries", async () => {
      const { data } = await api.quietly().get(`${APP}/attempt/msg/${message.id}`);
      return data.length >= count;
    });
    await api.get(`${APP}/msg/${message.id}/endpoint`);
  }
  api.observe("The paths that were called", receiver.arrivals.map(({ path }) => path).sort());
}

export async function history(api, receiver) {
  await prepare(api);
  await addEndpoint(api, receiver, "main");
  const times = [];
  for (const n of [0, 1, 2, 3, 4]) {
    const channels = n % 2 ? ["odd"] : null;
    await api.post(`${APP}/msg`, { eventType: `type${n % 3}`, eventId: `e${n}`, payload: { n }, channels });
    await attempts(api, "main", n + 1);
    times.push(await moment());
  }
  for (const list of [`${APP}/attempt/endpoint/main?`, `${APP}/endpoint/main/msg?`]) {
    await page(api, list);
    const filters = ["status=0", "status=1", "status=2", "channel=odd", "event_types=type0,type1"];
    for (const query of [...filters, `before=${times[1]}`, `after=${times[2]}`]) await api.get(list + query);
    await api.listed(BAD_QUERY).get(`${list}status=9`);
  }
  await api.get(`${APP}/endpoint/main/msg?with_content=false`);
  await api
    .listed("An attempt's `response` without content", "response")
    .get(`${APP}/attempt/msg/e0?with_content=false`);
  for (const query of ["", "endpoint_id=main", "endpoint_id=none", "status_code_class=200", "status_code_class=500"])
    await api.get(`${APP}/attempt/msg/e0?${query}`);
  for (const path of ["attempt", "endpoint/main/attempt"])
    await api.listed("Two deprecated lists of attempts").get(`${APP}/msg/e0/${path}`);
  for (const path of ["attempt/msg/none", "attempt/endpoint/none", "msg/none/endpoint"])
    await api.get(`${APP}/${path}`);
  for (const query of ["", `since=${times[1]}`, `until=${times[1]}`])
    await api.get(`${APP}/endpoint/main/stats?${query}`);
  await api.listed(ACCEPTED).get(`${APP}/endpoint/main/stats?since=2020-01-01T00:00:00Z`);

  const [{ id }] = await attempts(api, "main", 5);
  await api.get(`${APP}/msg/e4/attempt/${id}`);
  await api.get(`${APP}/msg/e3/attempt/${id}`);
  await api.get(`${APP}/msg/e4/attempt/${missingId("atmpt")}`);
  await api.delete(`${APP}/msg/e4/attempt/${id}/content`);
  await api.get(`${APP}/msg/e4/attempt/${id}`);
  await api.delete(`${APP}/endpoint/main`);
  await api.get(`${APP}/attempt/msg/e0`);
  await api.get(`${APP}/msg/e0/endpoint`);
}

export async function failures(api, receiver) {
  await prepare(api);
  for (const [status, count] of [
    [500, 2],
    [404, 2],
    [302, 2],
    [429, 1],
  ]) {
    const uid = `answers-${status}`;
    receiver.statuses.set(`/${uid}`, status);
    await addEndpoint(api, receiver, uid, { channels: [uid] });
    await api.post(`${APP}/msg`, { ...EVENT, eventId: uid, channels: [uid] });
    await attempts(api, uid, count);
    await api.get(`${APP}/attempt/msg/${uid}`);
    const waiting = api.listed("A delivery that waits for a retry", "status", "statusText");
    await (status === 429 ? waiting : api).get(`${APP}/msg/${uid}/endpoint`);
    for (const query of ["", "status=2", "status=3"]) await api.get(`${APP}/endpoint/${uid}/msg?${query}`);
    await api.listed("An endpoint's stats", "fail", "sending").get(`${APP}/endpoint/${uid}/stats`);
  }
}

export async function resending(api, receiver) {
  await prepare(api);
  const since = await moment();
  const resend = (message, endpoint) => `${APP}/msg/${message}/endpoint/${endpoint}/resend`;
  await addEndpoint(api, receiver, "main");
  await api.post(`${APP}/msg`, { ...EVENT, eventId: "delivered" });
  await attempts(api, "main", 1);
  receiver.statuses.set("/main", 500);
  await api.post(`${APP}/msg`, { ...EVENT, eventId: "failed" });
  await attempts(api, "main", 3);
  receiver.statuses.clear();

  await api.post(`${APP}/endpoint/main/recover`, { since });
  await attempts(api, "main", 4);
  await api.post(resend("delivered", "main"));
  await attempts(api, "main", 5);
  await api.get(`${APP}/attempt/endpoint/main`);
  await api.get(`${APP}/endpoint/main/msg`);

  await addEndpoint(api, receiver, "later", { eventTypes: ["user.created"] });
  await api.post(resend("delivered", "later"));
  await addEndpoint(api, receiver, "disabled", { disabled: true });
  const refused = api.listed("Resending to a disabled endpoint");
  await refused.post(resend("delivered", "disabled"));
  await refused.post(`${APP}/endpoint/disabled/recover`, { since });
  await api.post(resend("none", "main"));
  await api.post(resend("delivered", "none"));
  await api.delete(`${APP}/msg/failed/content`);
  await api.post(resend("failed", "main"));
  await api.post(`${APP}/endpoint/none/recover`, { since });
  const monthAgo = new Date(Date.now() - 30 * 86_400_000).toISOString();
  for (const body of [{}, { since: "yesterday" }]) await api.post(`${APP}/endpoint/main/recover`, body);
  await api.listed(ACCEPTED).post(`${APP}/endpoint/main/recover`, { since: monthAgo });
  await api.listed("An empty range").post(`${APP}/endpoint/main/recover`, { since, until: monthAgo });
}

export async function examples(api, receiver) {
  await prepare(api);
  await addEndpoint(api, receiver, "main");
  await api.post("/event-type", { name: "shown", description: "", schemas: { 1: { examples: [{ n: 1 }] } } });
  const path = `${APP}/endpoint/main/send-example`;
  for (const eventType of ["shown", "svix.ping"])
    await api.listed("`send-example`", "payload").post(path, { eventType });
  await api.post(path, { eventType: "unknown" });
  await api.post(`${APP}/endpoint/none/send-example`, { eventType: "shown" });
  await attempts(api, "main", 2);
  api.observe("The examples", receiver.arrivals.map(({ body }) => JSON.stringify(JSON.parse(body))).sort());
  await api.listed("`send-example`").post(path, { eventType: "invoice.paid" });
}
