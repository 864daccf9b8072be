// A host that delivers over HTTP, and then tries each broker's kind that it is given. It prints which optional packages were
// loaded after each step, and the errors. Its arguments are the package's folder, a database, a URL and the kinds as JSON.
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const [folder, database, url, given] = process.argv.slice(2);
const require = createRequire(import.meta.url);
const clients = Object.keys(require(`${folder}/package.json`).peerDependencies);
const loaded = () =>
  clients.filter((name) => Object.keys(require.cache).some((path) => path.includes(`/node_modules/${name}/`)));

const { Hookwright } = await import(pathToFileURL(`${folder}/dist/index.js`));
const hooks = await Hookwright.open({ database, encryptionKey: process.env.KEY, allowNetwork: ["127.0.0.1"] });
await hooks.start();

async function found(look) {
  for (; ; await sleep(10)) {
    const value = await look();
    if (value) return value;
  }
}

async function attempt(fields) {
  const app = await hooks.apps.create({ name: "Acme" });
  await hooks.endpoints.create(app.id, fields);
  const { id } = await hooks.publish(app.id, { type: "invoice.paid", payload: {} });
  return found(async () => (await hooks.attempts.listByMessage(app.id, id)).data[0]);
}

const { succeeded } = await attempt({ url });
await hooks.inputs.listKinds();
const report = { succeeded, loadedForHttp: loaded(), endpoints: {}, inputs: {} };
const { endpoints, inputs } = JSON.parse(given);
for (const [kind, config] of Object.entries(endpoints))
  report.endpoints[kind] = (await attempt({ kind, config })).error;
for (const [kind, config] of Object.entries(inputs)) {
  await hooks.inputs.create({ name: kind, kind, config });
  report.inputs[kind] = (await found(async () => (await hooks.inputs.get(kind)).lastError)).message;
}
await hooks.close({ grace: "0s" });
console.log(JSON.stringify({ ...report, loadedAtEnd: loaded() }));
