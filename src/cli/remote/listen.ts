import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../domain/quantities.js";
import { settingError } from "../../settings.js";
import { checkPasted } from "../../signatures/keys.js";
import { type NamedScheme, schemeFor } from "../../signatures/schemes/by-name.js";
import type { CommandInput } from "../command.js";
import { isSuccess, type Reply } from "../http.js";
import { readSecret, type SecretFlags } from "../input.js";
import { parseFlag, parseHttpUrl, parseList, parseOptional, parseTime } from "../parsers.js";
import { EXIT, type Exit, excerpt, type Terminal } from "../terminal.js";
import { Feed, type FeedEvent, pollerUid } from "./feed.js";
import { createForwarder, type Forwarder, secretFor } from "./forwarder.js";
import { endpointPathOf, flagOf, labelOf, type OwnerFlags, requiredOwner } from "./owner.js";
import { isPassing, Server } from "./server.js";

const WAIT_SECONDS = 25;
const PAGE_SIZE = 100;
const MAX_RETRY_GAP_MS = 5 * SECOND;
const LAST_ACK_MS = 3 * SECOND;

interface ListenFlags extends OwnerFlags, SecretFlags {
  events?: string;
  forwardTo?: string;
  scheme: NamedScheme;
  consumer?: string;
  since?: string;
  count?: string;
  remove?: true;
}

/** Tries until it works, or resolves to undefined once the user has asked to stop. */
async function persist<T>(terminal: Terminal, stop: AbortSignal, attempt: () => Promise<T>): Promise<T | undefined> {
  for (let failures = 0; !stop.aborted; failures++) {
    try {
      const result = await attempt();
      if (failures > 0) terminal.note("Connected again.");
      return result;
    } catch (error) {
      if (stop.aborted) break;
      if (!isPassing(error)) throw error;
      if (failures === 0) terminal.note(error.message, "Trying again until it answers. Nothing is lost meanwhile.");
      await sleep(Math.min(100 * 2 ** failures, MAX_RETRY_GAP_MS), null, { signal: stop }).catch(() => {});
    }
  }
  return undefined;
}

function show(terminal: Terminal, event: FeedEvent, reply: Reply | undefined): Promise<void> {
  if (terminal.json) {
    const forwarded = reply && { status: reply.status, durationMs: reply.durationMs, response: reply.text };
    // As text, so that large numbers keep their digits.
    const line = event.json.replace(/[\t\r\n]/g, " ");
    return terminal.print([forwarded ? `${line.slice(0, -1)},"forwarded":${JSON.stringify(forwarded)}}` : line]);
  }
  const head = `${event.timestamp}  ${event.id}  ${event.eventType}`;
  if (!reply)
    return terminal.print([head, `  ${event.expired ? "The payload is gone." : excerpt(event.body.toString(), 2000)}`]);
  const response = isSuccess(reply) ? "" : `  ${excerpt(reply.text)}`;
  return terminal.print([`${head}  → ${reply.status} in ${reply.durationMs} ms${response}`]);
}

async function follow(
  terminal: Terminal,
  stop: AbortSignal,
  {
    feed,
    forwarder,
    count,
    start,
  }: { feed: Feed; forwarder: Forwarder | undefined; count: number; start: string | undefined },
  ready: () => void,
): Promise<Exit> {
  let [iterator, left, refused] = [start, count, false];
  let announced = false;
  // Only a whole page can be acknowledged, so events that may fail one by one are read one by one.
  const size = (): number => (forwarder ? 1 : Math.min(left, PAGE_SIZE));
  pages: while (left > 0) {
    const page = await persist(terminal, stop, () => feed.read(iterator, size(), announced ? WAIT_SECONDS : 0, stop));
    if (!page) break;
    if (!announced) ready();
    announced = true;
    for (const event of page.events) {
      let reply: Reply | undefined;
      if (forwarder && !event.expired) {
        reply = await persist(terminal, stop, () => forwarder.forward(event, stop));
        if (!reply) break pages;
        refused ||= !isSuccess(reply);
      }
      await show(terminal, event, reply);
      left--;
    }
    iterator = page.iterator;
  }
  if (iterator !== undefined) {
    await feed
      .read(iterator, 1, 0, AbortSignal.timeout(LAST_ACK_MS))
      .catch(() => terminal.note("The last events could not be acknowledged, and may come again."));
  }
  return left === 0 && refused ? EXIT.no : EXIT.ok;
}

export async function listen(call: CommandInput<ListenFlags>): Promise<Exit> {
  const { terminal, flags } = call;
  const { events, forwardTo, scheme, since, consumer = hostname() } = flags;
  const owner = requiredOwner(flags);
  const eventTypes = parseOptional("--events", events, parseList);
  const target = parseOptional("--forward-to", forwardTo, parseHttpUrl);
  const after = parseOptional("--since", since, parseTime);
  if (flags.count !== undefined && !/^[1-9]\d{0,14}$/.test(flags.count))
    throw settingError("--count", "must be a whole number, 1 or more");
  const own = target && (await readSecret(call));
  if (own !== undefined) parseFlag("secret", () => schemeFor(scheme).signingKey(checkPasted(own)));
  const server = new Server(call);

  const uid = pollerUid(eventTypes);
  if (flags.remove) {
    await server.call("DELETE", endpointPathOf(owner, uid));
    await terminal.result({ removed: uid }, [`Deleted the poller ${uid} of ${labelOf(owner)}.`]);
    return EXIT.ok;
  }

  const feed = await Feed.open(server, owner, eventTypes, consumer);
  const forwarder = target && createForwarder(target, scheme, own ?? secretFor(scheme, feed.token));
  const start = after && (await feed.seek(after));
  if (after && feed.isYoungerThan(after))
    terminal.note(
      "The poller is younger than --since, and was not given what came before it. To add that:",
      `  hookwright replay ${flagOf(owner)} --endpoint ${uid} --which missing --since ${after.toISOString()}`,
    );
  const reading = { feed, forwarder, start, count: Number(flags.count ?? Infinity) };
  return follow(terminal, terminal.host.trapStop(), reading, () => {
    if (target)
      terminal.note(
        `Forwarding to ${target.origin}${target.pathname}, signed as ${scheme}. Verify with ${own ? "your secret" : forwarder?.secret}`,
      );
    terminal.note(`Listening to ${labelOf(owner)} through the poller ${uid}, as ${consumer}. Ctrl-C stops.`);
  });
}
