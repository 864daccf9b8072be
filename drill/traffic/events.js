import { digestOf } from "../ledger.js";
import { APPS, echoOf, SOURCE, targetsOf } from "../topology.js";
import { ROUTES } from "./routes.js";

const RESOURCES = 30;
/** Parsing and serialising again would change each of these members. */
const FRAGILE = String.raw`"z":1, "10":2,"price":1.10,"big":9007199254740993,"text":"\u0000 \/ é 🪝"`;

/** Makes the events of one client, and writes each in the ledger before anything can have seen it. */
export function createEvents({ ledger, wants }, route, client, random) {
  const name = `${route}-${client}`;
  const app = route === "ingest" ? SOURCE : APPS[client % APPS.length];
  // Half of the publishers have an ordering key. One provider's events also go to an ordered forwarder.
  const key = (route === "ingest" ? client === 0 : client % 4 >= 2) ? name : undefined;
  const type = route === "ingest" ? `entry.${key ? "ordered" : "plain"}` : key ? "keyed" : "plain";
  let count = 0;

  function enter({ id, app, type, body }, fields) {
    ledger.events[id] = { digest: digestOf(body), targets: targetsOf(app, type), messageIds: [], ...fields };
  }

  /** A resource's versions mostly rise, so that some events are stale and some tied. */
  function providersFields(id) {
    const created = 1_700_000_000 + count + random.between(0, 8);
    return `"id":"${id}","type":"${type}","created":${created},"data":{"object":{"id":"r${random.between(1, RESOURCES)}"}},`;
  }

  return (outcome = "unknown") => {
    const id = `${name}-${count++}`;
    const padding = "x".repeat(random.chance(wants.largeBodies ? 0.5 : 0.005) ? 100_000 : random.between(0, 1500));
    const body = `{"drill": "${id}",${route === "ingest" ? providersFields(id) : ""}${FRAGILE},"padding":"${padding}"}`;
    const event = { id, app, type, key, body };
    enter(event, { route, key, outcome, inTransaction: !!ROUTES[route].inTransaction });
    if (route === "ingest") enter(echoOf(id), { route: "handler", outcome: "unknown", inTransaction: true });
    return event;
  };
}
