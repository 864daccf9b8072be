import { parseExact, stringifyExact } from "../../domain/json/exact-integers.js";
import { exportOpenapi, type OpenApiExport } from "../../sending/catalogue.js";
import { oneOf, settingError } from "../../settings.js";
import { NAMED_SCHEMES } from "../../signatures/schemes/by-name.js";
import { connectStore } from "../../store/open.js";
import type { CommandInput } from "../command.js";
import { existing, locate } from "../database.js";
import type { Given } from "../flags.js";
import { Server } from "./server.js";

/** Event types hold no secret, so this needs no encryption key. */
async function fromDatabase(given: Given, options: OpenApiExport): Promise<string> {
  const scheme = given.read("signatureScheme", (value) => oneOf(NAMED_SCHEMES, value));
  const store = await connectStore(existing(locate(given)), false);
  return exportOpenapi(store, scheme, options).finally(() => store.close());
}

async function fromServer(server: Server, query: OpenApiExport): Promise<string> {
  const { json, text } = await server.call<{ webhooks?: unknown }>("GET", "/api/v1/catalogue/export", { query });
  if (!json.webhooks) throw settingError("--url", `${server.url} did not answer with Hookwright's event types`);
  return text;
}

type Flags = OpenApiExport & { url?: string; database?: string; signatureScheme?: string };

export async function printOpenApi(call: CommandInput<Flags>): Promise<void> {
  const { given, terminal, flags } = call;
  const remote = flags.url !== undefined || (given.text("url") !== undefined && given.text("database") === undefined);
  if (remote && (flags.database ?? flags.signatureScheme) !== undefined)
    throw settingError("--url", "cannot be given with --database or --signature-scheme");
  const options = { public: flags.public, body: flags.body };
  const text = await (remote ? fromServer(new Server(call), options) : fromDatabase(given, options));
  await terminal.print(terminal.json ? [stringifyExact(parseExact(text))] : text.split("\n"));
}
