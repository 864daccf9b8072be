import type { Overview as LibraryOverview } from "../../index.js";
import { settingError } from "../../settings.js";
import type { CommandInput } from "../command.js";
import { EXIT, type Exit, excerpt, some } from "../terminal.js";
import { ago, historyLines, isHandled, nameOf, readHistory } from "./message-history.js";
import { findMessages, flagOf, labelOf, namedOwner, type OwnerFlags } from "./owner.js";
import { Refusal, Server, type Wire } from "./server.js";

type Overview = Wire<LibraryOverview>;
type Item = Overview["attention"][number];

function backlogLine({ due, scheduled, capped, oldestDueAt }: Overview["backlog"]["out"]): string {
  const oldest = oldestDueAt ? `; the oldest came due ${ago(oldestDueAt)}` : "";
  return `${capped ? "at least " : ""}${due} due, ${scheduled} scheduled${oldest}`;
}

/** Quotes a pattern for a shell, since it may have a `*` or be a type that a provider chose. */
const shellWord = (text: string): string => `${text.startsWith("-") ? "-- " : ""}'${text.replaceAll("'", "'\\''")}'`;

/** Suggests the command that investigates an item, or fixes it. */
function nextStep({ kind, owner, endpoint, disabled, msgId, pattern }: Item): string | undefined {
  if (!owner || !endpoint) return owner && msgId ? `status ${msgId}` : undefined;
  const place = `${flagOf(owner)} --endpoint ${nameOf(endpoint)}`;
  if (pattern !== undefined) return `retire ${place} ${shellWord(pattern)}`;
  if (kind === "endpoint_disabled" || disabled) return `replay ${place} --enable`;
  return kind === "deliveries_failed" ? `replay ${place}` : msgId && `status ${msgId}`;
}

function itemLines(item: Item): string[] {
  const { kind, owner, endpoint, since, detail } = item;
  const place = [owner && labelOf(owner), endpoint && `endpoint ${nameOf(endpoint)}`].filter(Boolean).join(", ");
  const next = nextStep(item);
  return [
    `  ${kind.replaceAll("_", " ")}${place && `: ${place}`}${since ? ` (${ago(since)})` : ""}`,
    `    ${excerpt(detail, 400)}`,
    ...(next ? [`    hookwright ${next}`] : []),
  ];
}

function overviewLines({ backlog, counts, attention, truncated }: Overview): string[] {
  return [
    `Has:       ${some(counts.apps, "application")}, ${some(counts.sources, "source")}, ${some(counts.endpoints, "endpoint")}`,
    `Sending:   ${backlogLine(backlog.out)}`,
    `Receiving: ${backlogLine(backlog.in)}`,
    "",
    attention.length > 0 || truncated ? "Needs attention:" : "Nothing needs attention.",
    ...attention.flatMap(itemLines),
    ...(truncated ? ["  There is more than is listed here."] : []),
  ];
}

async function serverStatus(server: Server, { terminal }: CommandInput): Promise<Exit> {
  const problem = await server.get("/api/v1/health").then(
    () => null,
    (error: unknown) =>
      error instanceof Refusal && error.code === "unhealthy" ? error.message : Promise.reject(error),
  );
  // An unhealthy server may have lost its database and so have no overview. The health problem is shown either way.
  const overview = problem
    ? (await server.callOnce<Overview>("GET", "/api/v1/overview").catch(() => undefined))?.json
    : await server.get<Overview>("/api/v1/overview");
  await terminal.result({ url: server.url, healthy: !problem, problem, ...overview }, [
    `Server:    ${server.url} is ${problem ? `unhealthy. ${problem}` : "healthy"}`,
    ...(overview ? overviewLines(overview) : []),
  ]);
  return problem || overview?.attention.length || overview?.truncated ? EXIT.no : EXIT.ok;
}

export async function status(call: CommandInput<OwnerFlags>): Promise<Exit> {
  const { terminal, flags } = call;
  const [ref] = call.args;
  const owner = namedOwner(flags);
  if (ref === undefined && owner)
    throw settingError(`--${owner.kind}`, "only says where to look for a message. Give its id too");
  const server = new Server(call);
  if (ref === undefined) return serverStatus(server, call);

  const messages = await Promise.all((await findMessages(server, ref, flags)).map((each) => readHistory(server, each)));
  const within = owner?.kind === "group" ? ` in the ${labelOf(owner)}` : "";
  const none = `No message${within} has the id or event id ${JSON.stringify(ref)}. It never came, was refused, or is past the retention. An invalid event is found only by its message id.`;
  const lines = messages.flatMap((history) => ["", ...historyLines(history)]).slice(1);
  await terminal.result({ messages }, messages.length > 0 ? lines : [none]);
  return messages.length > 0 && messages.every(isHandled) ? EXIT.ok : EXIT.no;
}
