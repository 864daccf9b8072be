import type { Static, TObject } from "typebox";
import type { AttemptOut } from "../../api/routes/owned/attempts.js";
import type { DELIVERY_OUT } from "../../api/wire/status.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../domain/quantities.js";
import type { Endpoint as LibraryEndpoint } from "../../index.js";
import { excerpt } from "../terminal.js";
import { type FoundMessage, labelOf, pathOf } from "./owner.js";
import type { Listed, Server, Wire } from "./server.js";

const MAX_DELIVERIES = 250;
const MAX_ATTEMPTS = 250;
const MAX_EXPLAINED = 20;

export type Endpoint = Pick<LibraryEndpoint, "id" | "uid" | "kind" | "url" | "paused" | "disabled">;
export type Attempt = Wire<Static<typeof AttemptOut>>;
type Delivery = Endpoint & Wire<Static<TObject<typeof DELIVERY_OUT>>>;

/** Everything that happened to one message, as `status --json` prints it. */
interface MessageHistory extends FoundMessage {
  deliveries: {
    endpoint: Endpoint;
    status: string;
    reason: string | null;
    nextAttempt: string | null;
    attempts: Attempt[];
  }[];
  notSentTo: { endpoint: Endpoint; cause: string; detail: string }[];
  /** Whether there were more endpoints or attempts than are here. */
  truncated: boolean;
}

const STATUSES: Record<string, string> = { success: "delivered", fail: "failed", canceled: "cancelled" };
const UNITS = Object.entries({ d: DAY, h: HOUR, m: MINUTE });

export function ago(time: string): string {
  const ms = Date.now() - Date.parse(time);
  const [unit, scale] = UNITS.find(([, each]) => Math.abs(ms) >= 2 * each) ?? ["s", SECOND];
  const span = `${Math.round(Math.abs(ms) / scale)}${unit}`;
  return ms < 0 ? `in ${span}` : `${span} ago`;
}

const endpointOf = ({ id, uid, kind, url, paused, disabled }: Endpoint): Endpoint => ({
  id,
  uid,
  kind,
  url,
  paused,
  disabled,
});

export const nameOf = ({ id, uid }: Pick<Endpoint, "id" | "uid">): string => uid ?? id;

export function deliveriesOf(server: Server, { id, owner }: FoundMessage): Promise<Listed<Delivery>> {
  return server.list<Delivery>(`${pathOf(owner)}/msg/${id}/endpoint`, MAX_DELIVERIES);
}

/** Lists a message's attempts, newest first. */
export function attemptsOf(server: Server, { id, owner }: FoundMessage): Promise<Listed<Attempt>> {
  return server.list<Attempt>(`${pathOf(owner)}/attempt/msg/${id}`, MAX_ATTEMPTS);
}

export async function readHistory(server: Server, found: FoundMessage): Promise<MessageHistory> {
  const base = pathOf(found.owner);
  const [message, deliveries, attempts, endpoints] = await Promise.all([
    server.get<FoundMessage>(`${base}/msg/${found.id}`, { with_content: false }),
    deliveriesOf(server, found),
    attemptsOf(server, found),
    server.list<Endpoint>(`${base}/endpoint`, MAX_DELIVERIES),
  ]);
  const others = endpoints.items.filter(({ id }) => !deliveries.items.some((each) => each.id === id));
  const explain = async (endpoint: Endpoint): Promise<MessageHistory["notSentTo"][number]> => {
    const path = `${base}/msg/${found.id}/endpoint/${endpoint.id}/explain`;
    const { cause, detail } = await server.get<{ cause: string; detail: string }>(path);
    return { endpoint: endpointOf(endpoint), cause, detail };
  };
  const { id, eventId, eventType, timestamp, state, invalidReason = null } = message;
  return {
    ...{ id, eventId, eventType, timestamp, state, invalidReason, owner: found.owner },
    deliveries: deliveries.items.map((each) => ({
      endpoint: endpointOf(each),
      status: STATUSES[each.statusText] ?? each.statusText,
      reason: each.reason,
      nextAttempt: each.nextAttempt,
      attempts: attempts.items.filter(({ endpointId }) => endpointId === each.id).reverse(),
    })),
    notSentTo: await Promise.all(others.slice(0, MAX_EXPLAINED).map(explain)),
    truncated: deliveries.more || attempts.more || endpoints.more || others.length > MAX_EXPLAINED,
  };
}

export function attemptLine(attempt: Attempt): string {
  const { timestamp, url, responseStatusCode, responseDurationMs, triggerType, error, response } = attempt;
  const outcome = error?.code ?? (url.startsWith("handler:") ? "handled" : responseStatusCode);
  const parts = [timestamp, outcome, `${responseDurationMs} ms`, triggerType === 1 && "resent", excerpt(response, 100)];
  return parts.filter(Boolean).join("  ");
}

export function historyLines(history: MessageHistory): string[] {
  const { id, eventId, eventType, timestamp, state, invalidReason, owner, deliveries, notSentTo } = history;
  const lines = [
    `${id}  ${eventType}  ${state}${invalidReason ? `: ${invalidReason}` : ""}`,
    `${owner.kind === "app" ? "Published to" : "Received from"} ${labelOf(owner)} at ${timestamp} (${ago(timestamp)})${eventId ? `, as ${eventId}` : ""}`,
  ];
  for (const { endpoint, status, reason, nextAttempt, attempts } of deliveries) {
    lines.push("", `  ${nameOf(endpoint)}  ${endpoint.url || endpoint.kind}  ${status}${reason ? ` (${reason})` : ""}`);
    lines.push(...attempts.map((attempt) => `    ${attemptLine(attempt)}`));
    if (status !== "pending" && status !== "sending") continue;
    if (endpoint.paused) lines.push("    The endpoint is paused.");
    else if (endpoint.kind === "poller") lines.push("    No consumer has acknowledged it.");
    else if (nextAttempt) lines.push(`    Due at ${nextAttempt} (${ago(nextAttempt)})`);
  }
  if (notSentTo.length > 0) lines.push("", "  Not sent to:");
  for (const { endpoint, cause, detail } of notSentTo) {
    lines.push(`    ${nameOf(endpoint)}: ${detail}`);
    const enable = endpoint.disabled ? " --enable" : "";
    if (cause === "disabled") lines.push(`      hookwright replay ${id} --endpoint ${nameOf(endpoint)}${enable}`);
  }
  if (history.truncated) lines.push("", "  There are more endpoints or attempts than are listed here.");
  const failed = deliveries.filter(({ status }) => status === "failed");
  if (failed.some(({ endpoint }) => endpoint.disabled))
    lines.push("", `To enable what is disabled, and send it again: hookwright replay ${id} --enable`);
  else if (failed.length > 0) lines.push("", `To send it again: hookwright replay ${id}`);
  return lines;
}
