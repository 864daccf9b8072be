import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "svix";

export const UNICODE = "Zoë’s 商店 🛒";

export const secretOf = (bytes, fill = 1) => `whsec_${Buffer.alloc(bytes, fill).toString("base64")}`;
export const numbered = (count, prefix) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
export const missingId = (prefix) => `${prefix}_${"2".repeat(27)}`;

/** Gives a time that lies clearly between what came before and what comes next. Svix's ids count in steps of 4 ms. */
export async function moment() {
  await sleep(15);
  const now = new Date().toISOString();
  await sleep(15);
  return now;
}

/** Creates the application `acme`, and two event types. */
export async function prepare(api) {
  await api.post("/app", { name: "Acme", uid: "acme" });
  for (const name of ["invoice.paid", "user.created"]) await api.post("/event-type", { name, description: name });
}

/** Says whether Svix's own SDK accepts a request's signature. */
export function verifies(secret, { body, headers }) {
  try {
    new Webhook(secret).verify(body, headers);
    return true;
  } catch {
    return false;
  }
}

/** Goes forward through a list of five in pages of two, and then back. */
export async function page(api, list) {
  const from = (iterator) => api.get(`${list}limit=2&iterator=${encodeURIComponent(iterator)}`);
  const second = await from((await api.get(`${list}limit=2`)).iterator);
  const third = await from(second.iterator);
  await from(third.iterator);
  await from((await from(third.prevIterator)).prevIterator);
  await api.get(`${list}limit=5`);
}
