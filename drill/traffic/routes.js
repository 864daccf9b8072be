import { createHmac } from "node:crypto";
import { SHOPS, secretOf, shopSource, TOKEN } from "../topology.js";

const restMessage = ({ type, body, key }) =>
  `{"eventType":"${type}",${key ? `"orderingKey":"${key}",` : ""}"payload":${body}}`;

const restCall = ([{ app, id }], suffix, body) => ({
  path: `/api/v1/app/${app}/msg${suffix}?with_content=false`,
  headers: { authorization: `Bearer ${TOKEN}`, "idempotency-key": id },
  body,
});

/** The request is signed afresh for each try, as Stripe does. */
function webhookCall([{ source, body }], ingestPaths) {
  const time = Math.floor(Date.now() / 1000);
  const signature = createHmac("sha256", secretOf(source)).update(`${time}.${body}`).digest("hex");
  return { path: ingestPaths[source], headers: { "stripe-signature": `t=${time},v1=${signature}` }, body };
}

export const addShopCall = (uid) => ({
  path: "/ingest/api/v1/source",
  headers: { authorization: `Bearer ${TOKEN}`, "idempotency-key": uid },
  body: JSON.stringify({ ...shopSource(uid), name: uid }),
});

/**
 * These are the ways to get an event in. Each has the kinds of node that take it, its number of clients, the call for
 * some events, and how to read their message ids from the answer. All but the outbox are safe to send again.
 */
export const ROUTES = {
  rest: {
    takers: ["server"],
    clients: 10,
    call: (events) => restCall(events, "", restMessage(events[0])),
    idsIn: ({ id }) => [id],
  },
  batch: {
    takers: ["server"],
    clients: 4,
    size: 3,
    call: (events) => restCall(events, "/batch", `{"messages":[${events.map(restMessage)}]}`),
    idsIn: ({ data }) => data.map(({ id }) => id),
  },
  library: {
    takers: ["host"],
    clients: 8,
    call: ([event]) => ({ path: "/library", body: JSON.stringify(event) }),
    idsIn: ({ id }) => [id],
  },
  outbox: {
    takers: ["host"],
    clients: 8,
    inTransaction: true,
    call: ([event]) => ({ path: "/outbox", body: JSON.stringify(event) }),
    idsIn: ({ id }) => [id],
  },
  ingest: { takers: ["server", "host"], clients: 10, call: webhookCall, idsIn: () => [] },
  group: { takers: ["server", "host"], clients: 2 * SHOPS.length, call: webhookCall, idsIn: () => [] },
};

export const CLIENTS = Object.values(ROUTES).reduce((sum, { clients }) => sum + clients, 0);
