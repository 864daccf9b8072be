// This file says who sends what to whom. A target is an endpoint, named by its uid.

export const TOKEN = "drill-token";
export const ENCRYPTION_KEY = Buffer.alloc(32, "drill").toString("base64");
export const SIGNING_KEY = Buffer.alloc(24, "signing");
export const PROVIDER_SECRET = "whsec_drill";
export const SOURCE = "provider";
export const APPS = ["a", "b"];
export const HANDLERS = "handlers";
export const AT_MOST_ONCE = "a-once";
export const ORDERED_FORWARDER = "forward-ordered";

/** The retry schedule has so many steps that no delivery runs out of them by bad luck. */
export const SETTINGS = {
  allowNetwork: ["127.0.0.1"],
  requestTimeout: "2s",
  retrySchedule: [...Array(10).fill("100ms"), ...Array(40).fill("1s")],
};

/** One endpoint of each application is sent to from memory, and one only through claims. */
export const ENDPOINTS = [
  ...APPS.flatMap((owner) => [
    { owner, uid: `${owner}-memory` },
    { owner, uid: `${owner}-claimed`, maxInFlight: 20 },
  ]),
  { owner: "a", uid: AT_MOST_ONCE, guarantee: "at-most-once", eventTypes: ["plain"] },
  { owner: SOURCE, uid: "forward" },
  { owner: SOURCE, uid: ORDERED_FORWARDER, ordered: true, eventTypes: ["entry.ordered"] },
];

export function targetsOf(owner, type) {
  const endpoints = ENDPOINTS.filter((each) => each.owner === owner && (each.eventTypes?.includes(type) ?? true));
  return [...endpoints.map(({ uid }) => uid), ...(owner === SOURCE ? [HANDLERS] : [])];
}

/** Makes the event that a handler publishes in the transaction that completes its own. */
export function echoOf(event) {
  const id = `${event}-echo`;
  return { id, app: "b", type: "echo", body: `{"drill":"${id}"}` };
}

export const resourcesOf = (hooks, owner) => (owner === SOURCE ? hooks.sources : hooks);

/** Creates the applications, the source and their endpoints, and resolves to the path of the source's ingest URL. */
export async function createTopology(hooks, receiverUrl) {
  for (const uid of APPS) await hooks.apps.create({ uid, name: uid });
  const source = await hooks.sources.create({ uid: SOURCE, type: "stripe", config: { secret: PROVIDER_SECRET } });
  const secret = `whsec_${SIGNING_KEY.toString("base64")}`;
  for (const { owner, ...fields } of ENDPOINTS)
    await resourcesOf(hooks, owner).endpoints.create(owner, { ...fields, secret, url: `${receiverUrl}/${fields.uid}` });
  return new URL(source.ingestUrl).pathname;
}
