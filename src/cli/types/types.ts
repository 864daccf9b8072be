import { Check } from "typebox/schema";
import { pageRequest } from "../../domain/paging.js";
import { ApiVersion } from "../../domain/schemas.js";
import { settingError } from "../../settings.js";
import { connectStore } from "../../store/open.js";
import type { CommandInput } from "../command.js";
import { existing, locate } from "../database.js";
import type { Given } from "../flags.js";
import { type Listed, Server } from "../remote/server.js";
import { type Described, eventMap } from "./event-map.js";

const MAX_TYPES = 250_000;

/** Event types hold no secret, so this needs no encryption key. */
async function fromDatabase(given: Given): Promise<Listed<Described>> {
  const store = await connectStore(existing(locate(given)), false);
  const reading = store.eventTypes.list(false, pageRequest({ limit: MAX_TYPES }, "ascending", null));
  const { data, done } = await reading.finally(() => store.close());
  return { items: data, more: !done };
}

async function fromServer(server: Server): Promise<Listed<Described>> {
  const listed = await server.list<Described>("/api/v1/event-type", MAX_TYPES, { with_content: true });
  if (listed.items.every((type) => Array.isArray(type?.versions))) return listed;
  throw settingError("--url", `${server.url} did not answer with Hookwright's event types`);
}

export async function printTypes(
  call: CommandInput<{ url?: string; database?: string; apiVersion?: string }>,
): Promise<void> {
  const { given, terminal } = call;
  const { url, database, apiVersion } = call.flags;
  if (url !== undefined && database !== undefined) throw settingError("--url", "cannot be given with --database");
  if (apiVersion !== undefined && apiVersion !== "latest" && !Check(ApiVersion, apiVersion))
    throw settingError("--api-version", 'must be a date such as 2026-01 or 2026-01-31, or "latest"');
  const remote = url !== undefined || (given.text("url") !== undefined && given.text("database") === undefined);
  const { items, more } = await (remote ? fromServer(new Server(call)) : fromDatabase(given));
  if (more) throw settingError("types", `there are more than ${MAX_TYPES} event types`);
  const typescript = eventMap(items, apiVersion);
  await terminal.result({ typescript }, typescript.trimEnd().split("\n"));
}
