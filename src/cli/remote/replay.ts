import { setTimeout as sleep } from "node:timers/promises";
import type { Static } from "typebox";
import type { TaskOut } from "../../api/wire/task.js";
import { MINUTE, SECOND } from "../../domain/quantities.js";
import { settingError } from "../../settings.js";
import type { CommandInput } from "../command.js";
import { parseFlag, parseList, parseOptional, parseTime } from "../parsers.js";
import { progressBar } from "../progress.js";
import { CommandError, EXIT, type Exit, some } from "../terminal.js";
import { type Attempt, attemptLine, attemptsOf, deliveriesOf, nameOf } from "./message-history.js";
import {
  endpointPathOf,
  type FoundMessage,
  findMessages,
  flagOf,
  labelOf,
  namedOwner,
  type Owner,
  type OwnerFlags,
  pathOf,
  requiredOwner,
} from "./owner.js";
import { type Endpoint, findRecipient, sourceFacts } from "./recipients.js";
import { Refusal, Server, type Wire } from "./server.js";

const MAX_ATTEMPT_WAIT_MS = MINUTE;
const ROUTES = { failed: "recover", missing: "replay-missing", all: "bulk-replay" };

interface ReplayFlags extends OwnerFlags {
  endpoint?: string;
  since?: string;
  until?: string;
  events?: string;
  which?: keyof typeof ROUTES;
  enable?: true;
  wait: boolean;
}

type Task = Wire<Static<typeof TaskOut>>;

interface Resend {
  endpoint: Endpoint;
  refusal: string | null;
  attempt: Attempt | null;
}

/** Waits between polls: briefly at first, and a second at most. */
const pause = (round: number): Promise<void> => sleep(Math.min(20 * 2 ** round, SECOND));

/** Enables a disabled endpoint, to which nothing can be sent, but only if the user has asked for that. */
async function enableIfAsked(
  { terminal, flags }: CommandInput<ReplayFlags>,
  server: Server,
  owner: Owner,
  endpoint: Endpoint,
): Promise<void> {
  if (!endpoint.disabled) return;
  let news = "is disabled. Add --enable to enable it.";
  if (flags.enable) {
    const found = await findRecipient(server, owner, endpoint.id);
    await server.call("PATCH", endpointPathOf(found.owner, endpoint.id), { body: JSON.stringify({ disabled: false }) });
    news = `is enabled again${found.owner.kind === "group" ? `, for all of the ${labelOf(found.owner)}` : ""}.`;
  }
  terminal.note(`The endpoint ${nameOf(endpoint)} ${news}`);
}

/** Gives the endpoint that the flags name or, if they name none, each where the message has failed for good. */
async function endpointsFor(server: Server, message: FoundMessage, flags: ReplayFlags): Promise<Endpoint[]> {
  const { items } = await deliveriesOf(server, message);
  if (flags.endpoint === undefined) return items.filter(({ statusText }) => statusText === "fail");
  // An id may be that of an endpoint in a group which the source has left.
  const routed = items.find(({ id }) => id === flags.endpoint);
  return [routed ?? (await findRecipient(server, namedOwner(flags) ?? message.owner, flags.endpoint)).endpoint];
}

async function theMessage(server: Server, ref: string, flags: OwnerFlags): Promise<FoundMessage> {
  const found = await findMessages(server, ref, flags);
  if (!found[0]) throw new CommandError("not_found", `No message has the id or event id ${JSON.stringify(ref)}.`);
  if (found.length === 1) return found[0];
  const choices = found.map(({ id, owner }) => `${id} (${flagOf(owner)})`).join(", ");
  throw new CommandError("ambiguous", `Several messages have that event id. Name one: ${choices}.`);
}

async function replayOne(call: CommandInput<ReplayFlags>, ref: string): Promise<Exit> {
  const { terminal, flags } = call;
  const stray = (["since", "until", "events", "which"] as const).find((name) => flags[name] !== undefined);
  if (stray) throw settingError(`--${stray}`, "is for a period, and cannot be given with a message");
  const server = new Server(call);
  const message = await theMessage(server, ref, flags);
  const base = pathOf(message.owner);
  const endpoints = await endpointsFor(server, message, flags);
  if (endpoints.length === 0)
    throw settingError("--endpoint", `is required, since no delivery of ${message.id} has failed for good`);

  const earlier = new Set((await attemptsOf(server, message)).items.map(({ id }) => id));
  const resends: Resend[] = [];
  for (const endpoint of endpoints) {
    await enableIfAsked(call, server, message.owner, endpoint);
    // One disabled endpoint must not keep the message from the others.
    const refusal = await server.post(`${base}/msg/${message.id}/endpoint/${endpoint.id}/resend`, {}).then(
      () => null,
      (error: unknown) => (error instanceof Refusal && endpoints.length > 1 ? error.message : Promise.reject(error)),
    );
    resends.push({ endpoint, refusal, attempt: null });
  }

  const isAwaited = ({ endpoint, refusal, attempt }: Resend): boolean =>
    flags.wait && !refusal && !attempt && endpoint.kind !== "poller";
  const { paused } = await sourceFacts(server, message.owner);
  if (paused) terminal.note(`The ${labelOf(message.owner)} is paused, so the message waits until it is resumed.`);
  const deadline = performance.now() + MAX_ATTEMPT_WAIT_MS;
  for (
    let round = 0;
    !paused && resends.some((each) => isAwaited(each) && !each.endpoint.paused) && performance.now() < deadline;
    round++
  ) {
    await pause(round);
    const fresh = (await attemptsOf(server, message)).items.filter(({ id }) => !earlier.has(id));
    for (const each of resends) each.attempt = fresh.find(({ endpointId }) => endpointId === each.endpoint.id) ?? null;
  }

  const results = resends.map((each) => {
    const { endpoint, refusal, attempt } = each;
    const ended = attempt?.statusText === "success" ? "delivered" : "failed";
    const outcome = refusal ? "refused" : attempt ? ended : isAwaited(each) ? "waiting" : "queued";
    return { endpointId: endpoint.id, endpoint: nameOf(endpoint), outcome, refusal, attempt };
  });
  await terminal.result(
    { id: message.id, results },
    results.map(({ endpoint, outcome, refusal, attempt }) =>
      `${message.id} to ${endpoint}: ${outcome}  ${refusal ?? (attempt ? attemptLine(attempt) : "")}`.trimEnd(),
    ),
  );
  return results.every(({ outcome }) => outcome === "delivered" || outcome === "queued") ? EXIT.ok : EXIT.no;
}

async function replayPeriod(call: CommandInput<ReplayFlags>): Promise<Exit> {
  const { terminal, flags } = call;
  const { endpoint, since, until, events, which = "failed" } = flags;
  if (since === undefined) throw settingError("--since", "is required, unless a message is named");
  if (endpoint === undefined) throw settingError("--endpoint", "is required, unless a message is named");
  const owner = requiredOwner(flags, ["--app", "--source", "--group"]);
  const path = endpointPathOf(owner, endpoint);
  const choice = {
    since: parseFlag("--since", () => parseTime(since)),
    until: parseOptional("--until", until, parseTime),
    eventTypes: parseOptional("--events", events, parseList),
  };
  const server = new Server(call);
  const recipient = await findRecipient(server, owner, endpoint);
  await enableIfAsked(call, server, owner, recipient.endpoint);
  const whose =
    recipient.owner === owner ? "" : ` of the ${labelOf(recipient.owner)}, from the ${labelOf(owner)} alone`;
  let task = await server.post<Task>(`${path}/${ROUTES[which]}`, choice);
  if (flags.wait) terminal.note(`Started ${task.id}. It carries on if you stop this command.`);
  const progress = progressBar(terminal, "messages");
  for (let round = 0; flags.wait && task.status === "running"; round++) {
    await pause(round);
    task = await server.get<Task>(`/api/v1/background-task/${task.id}`);
    if (task.data.total) progress(Math.round(task.data.progress * task.data.total), task.data.total);
  }
  const { messagesSent = 0, cancelled, error } = task.data;
  const queued = some(messagesSent, "delivery", "deliveries");
  const endings = {
    running: `Started ${task.id}.`,
    finished: messagesSent > 0 ? `Queued ${queued} for ${endpoint}${whose}.` : "Nothing in that period matches.",
    failed: `The task ${cancelled ? "was cancelled" : "failed"}, with ${queued} queued. ${error ?? ""}`,
  };
  await terminal.result(task, [endings[task.status]]);
  return task.status === "failed" ? EXIT.no : EXIT.ok;
}

export function replay(call: CommandInput<ReplayFlags>): Promise<Exit> {
  const [ref] = call.args;
  return ref === undefined ? replayPeriod(call) : replayOne(call, ref);
}
