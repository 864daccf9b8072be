import { Hookwright } from "hookwright";
import { createApi } from "hookwright/server";
import { sampleSecret } from "hookwright/testing";

async function open() {
  const hooks = await Hookwright.open({ database: process.env.DATABASE_URL, allowNetwork: ["127.0.0.1"] });
  const api = await createApi(hooks, { basePath: "/webhooks", expose: ["portal", "ingest"] });
  await hooks.apps.create({ uid: "acme", name: "Acme" });
  await hooks.sources.upsert({ uid: "stripe", type: "stripe", config: { secret: sampleSecret("stripe") } });
  const handled = [];
  hooks.handle("stripe", "*", ({ type }) => void handled.push(type));
  await hooks.start();
  return { hooks, api, handled };
}

/** Each route is bundled with its own copy of this module, so they share the one instance through a global. */
export function webhooks() {
  globalThis.webhooks ??= open();
  return globalThis.webhooks;
}
