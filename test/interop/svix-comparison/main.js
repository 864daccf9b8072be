// Sends the same calls to a running Svix server and to a Hookwright of its own, and prints each difference that the
// table in docs/sending/svix.md does not list. That page says how to run it.

import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import * as access from "./calls/access.js";
import * as applications from "./calls/applications.js";
import * as deliveries from "./calls/deliveries.js";
import * as endpoints from "./calls/endpoints.js";
import * as eventTypes from "./calls/event-types.js";
import * as messages from "./calls/messages.js";
import { client } from "./client.js";
import { differences, normalised } from "./differences.js";
import { compareAfterImport } from "./importing.js";
import { startHookwright, startReceiver } from "./servers.js";

const SCENARIOS = { ...access, ...applications, ...deliveries, ...endpoints, ...eventTypes, ...messages };
const COLLECTIONS = [
  { list: "/app?limit=250", path: ({ id }) => `/app/${id}` },
  { list: "/event-type?limit=250&include_archived=true", path: ({ name }) => `/event-type/${name}?expunge=true` },
];

const manual = await readFile(new URL("../../../docs/sending/svix.md", import.meta.url), "utf8");
const totals = { calls: 0, listed: 0, unlisted: 0 };

function stop(problem) {
  console.error(problem);
  process.exit(2);
}

async function empty(server) {
  const api = client(server);
  for (const { list, path } of COLLECTIONS)
    for (let done = false, pages = 0; !done && pages < 10; pages++) {
      const page = await api.get(list);
      for (const item of page.data) await api.delete(path(item));
      done = page.done;
    }
}

const shortened = (text) => (text.length > 240 ? `${text.slice(0, 240)}…` : text);
const shown = (value) => shortened(JSON.stringify(value) ?? "nothing");

function report(scenario, atSvix, here) {
  for (const [index, { call, reply, listed }] of atSvix.entries()) {
    const found = differences(reply, here[index].reply);
    const isListed = ({ path }) =>
      path.length === 0 ? listed?.fields.length === 0 : listed?.fields.some((field) => path.includes(field));
    const lines = found
      .filter((difference) => !isListed(difference))
      .map(
        ({ path, svix, ours }) =>
          `${path.join(".") || "status"}\n    Svix:       ${shown(svix)}\n    Hookwright: ${shown(ours)}`,
      );
    if (listed && !found.some(isListed)) lines.push(`It no longer differs as the row "${listed.row}" says.`);
    if (listed && !manual.includes(`\n| ${listed.row} |`)) lines.push(`The manual has no row "${listed.row}".`);
    totals.calls++;
    if (lines.length > 0) {
      totals.unlisted++;
      console.log(`${scenario}, call ${index + 1}: ${shortened(call)}\n  ${lines.join("\n  ")}`);
    } else if (listed) totals.listed++;
  }
}

async function transcriptOf(scenario, server) {
  const [transcript, receiver] = [[], await startReceiver()];
  try {
    await scenario(client({ ...server, transcript }), receiver);
    return normalised(transcript, receiver.url);
  } finally {
    receiver.close();
  }
}

const { values, positionals } = parseArgs({ options: { url: { type: "string" } }, allowPositionals: true });
const svix = { url: values.url?.replace(/\/$/, ""), token: process.env.HOOKWRIGHT_SVIX_TOKEN };
const names = [...Object.keys(SCENARIOS), "importing"];
if (!svix.url || !svix.token || positionals.some((name) => !names.includes(name)))
  stop(`Set HOOKWRIGHT_SVIX_TOKEN, and give --url. To run only some scenarios, name them: ${names.join(", ")}.`);
// Everything in the environment is deleted after each scenario, so it must hold nothing of the user's.
for (const { list } of COLLECTIONS) {
  const page = await client(svix).get(list);
  if (!page.data) stop(`Svix answered GET ${list} with ${shown(page)}. Check the URL and the token.`);
  if (page.data.length > 0) stop("That Svix environment has applications or event types. Give an empty one's token.");
}

const hookwright = await startHookwright();
try {
  for (const name of positionals.length > 0 ? positionals : names) {
    try {
      const transcripts = [];
      if (name === "importing") transcripts.push(...(await compareAfterImport(svix, hookwright)));
      else for (const server of [svix, hookwright]) transcripts.push(await transcriptOf(SCENARIOS[name], server));
      report(name, ...transcripts);
    } catch (error) {
      totals.unlisted++;
      console.log(`${name} did not finish: ${error.stack}`);
    }
    await Promise.all([svix, hookwright].map(empty));
  }
} finally {
  await hookwright.close();
}
console.log(`${totals.calls} calls: ${totals.listed} differ as the manual says, and ${totals.unlisted} in other ways.`);
process.exitCode = totals.unlisted > 0 ? 1 : 0;
