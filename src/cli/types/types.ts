import { MAX_PAGE_SIZE, type Page, pageRequest } from "../../domain/paging.js";
import { ApiVersion } from "../../domain/schemas.js";
import { settingError } from "../../settings.js";
import { connectStore } from "../../store/open.js";
import type { CommandInput } from "../command.js";
import { existing, locate } from "../database.js";
import type { Given } from "../flags.js";
import { Server } from "../remote/server.js";
import { EXIT, type Exit } from "../terminal.js";
import { type Described, eventMap } from "./event-map.js";

const MAX_PAGES = 1000;

async function allPages(read: (iterator: string | null) => Promise<Page<Described>>): Promise<Described[]> {
  const types: Described[] = [];
  let iterator: string | null = null;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page: Page<Described> = await read(iterator);
    types.push(...page.data);
    if (page.done) return types;
    iterator = page.iterator;
  }
  throw settingError("types", `there are more than ${MAX_PAGES} pages of event types`);
}

/** Event types hold no secret, so this needs no encryption key. */
async function fromDatabase(given: Given): Promise<Described[]> {
  const store = await connectStore(existing(locate(given)), false);
  try {
    return await allPages((iterator) =>
      store.eventTypes.list(false, pageRequest({ iterator, limit: MAX_PAGE_SIZE }, "ascending", null)),
    );
  } finally {
    await store.close();
  }
}

function fromServer(server: Server): Promise<Described[]> {
  return allPages(async (iterator) => {
    const query = { with_content: true, limit: MAX_PAGE_SIZE, iterator };
    const page = await server.get<Page<Described>>("/api/v1/event-type", query);
    if (!Array.isArray(page.data) || !page.data.every((type) => Array.isArray(type?.versions)))
      throw settingError("--url", `${server.url} did not answer with Hookwright's event types`);
    return page;
  });
}

export async function printTypes(
  call: CommandInput<{ url?: string; database?: string; apiVersion?: string }>,
): Promise<Exit> {
  const { given, terminal } = call;
  const { url, database, apiVersion } = call.flags;
  if (url !== undefined && database !== undefined) throw settingError("--url", "cannot be given with --database");
  if (
    apiVersion !== undefined &&
    apiVersion !== "latest" &&
    !new RegExp(Reflect.get(ApiVersion, "pattern")).test(apiVersion)
  )
    throw settingError("--api-version", 'must be a date such as 2026-01 or 2026-01-31, or "latest"');
  const remote = url !== undefined || (given.text("url") !== undefined && given.text("database") === undefined);
  const typescript = eventMap(await (remote ? fromServer(new Server(call)) : fromDatabase(given)), apiVersion);
  await terminal.result({ typescript }, typescript.trimEnd().split("\n"));
  return EXIT.ok;
}
