// This program is never run. It is compiled under each of TypeScript's ways of resolving modules.
import { Hookwright } from "hookwright";
import { fromKnex } from "hookwright/adapters";
import { createApi } from "hookwright/server";
import { verify } from "hookwright/signatures";
import { drain } from "hookwright/testing";

export async function main() {
  const hooks = await Hookwright.open<{ "invoice.paid": { amount: number } }>();
  await hooks.publish("acme", { type: "invoice.paid", data: { amount: 1 } });
  await hooks.apps.list({ limit: 1 });
  await createApi(hooks, { expose: ["portal"] });
  await drain(hooks);

  // @ts-expect-error: the wrong data
  await hooks.publish("acme", { type: "invoice.paid", data: { amount: "1" } });
  // @ts-expect-error: this type comes from TypeBox, and would be `any` if that did not resolve
  await hooks.apps.list({ limit: "1" });
  // @ts-expect-error: no such part
  await createApi(hooks, { expose: ["everything"] });
  // @ts-expect-error: no such scheme
  await verify({ scheme: "none", secret: "", body: "", headers: {} });
  // @ts-expect-error: not a transaction
  fromKnex(1);
}
