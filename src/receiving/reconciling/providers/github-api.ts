import { Type } from "typebox";
import { retryAfterMs } from "../../../domain/attempts/retrying.js";
import { membersOf } from "../../../domain/json/json-text.js";
import { MIB, MINUTE, SECOND } from "../../../domain/quantities.js";
import { checker } from "../../../domain/validation.js";
import type { Reply, Wait } from "../../../runtime/api-calls.js";
import type { ReconcileRun } from "../job.js";
import { ask, type ProviderApi, ProviderError, parseReply } from "./provider-api.js";

const PAGE_SIZE = 100;
/** A list stops at this many pages, which is an hour's allowance of requests for one token. */
const MAX_PAGES = 5000;

const HINTS: Readonly<Record<number, string>> = {
  301: "the repository has moved, so give its new name",
  401: "the token, or the app's id or private key, is wrong, expired or revoked",
  403: "the token needs permission to read and write webhooks",
  404: "check the name and hookId, and that the token may read and write webhooks",
};

export interface GithubDelivery {
  /** The id as GitHub wrote it, since it may be too large for a number. */
  id: string;
  guid: string;
  atMs: number;
  redelivery: boolean;
  succeeded: boolean;
}

const checkPage = checker(
  Type.Array(
    Type.Object({
      id: Type.Number(),
      guid: Type.String({ maxLength: 100 }),
      delivered_at: Type.String({ format: "date-time" }),
      redelivery: Type.Boolean(),
      status_code: Type.Unsafe<number | null>({ type: ["integer", "null"] }),
    }),
  ),
);

/** How long GitHub wants to be left alone, if this reply is a rate limit. A 403 may be one, or a missing permission. */
function rateLimitMs({ status, headers, text }: Reply): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const nowMs = Date.parse(headers.get("date") ?? "") || Date.now();
  if (headers.has("retry-after")) return retryAfterMs(headers.get("retry-after"), nowMs);
  const resetMs = Number(headers.get("x-ratelimit-reset")) * SECOND;
  if (headers.get("x-ratelimit-remaining") === "0" && resetMs > 0) return Math.max(0, resetMs - nowMs) + SECOND;
  // GitHub's secondary rate limit may show only in the message.
  return status === 429 || /rate limit/i.test(text) ? MINUTE : undefined;
}

export function githubApi(run: ReconcileRun, baseUrl: string, token: () => string, wait: Wait): ProviderApi {
  return {
    run,
    name: "GitHub",
    baseUrl,
    maxResponseBytes: MIB,
    wait,
    headers: () => ({
      authorization: `Bearer ${token()}`,
      accept: "application/vnd.github+json",
      "x-github-api-version": "2022-11-28",
    }),
    // A redelivery is not retried after a 5xx, since it may have been made all the same. The next run will see whether it was.
    retryInMs: (reply, method) => rateLimitMs(reply) ?? (reply.status >= 500 && method === "GET" ? 0 : undefined),
  };
}

function refusal(reply: Reply, request: string): ProviderError {
  const limited = rateLimitMs(reply) !== undefined;
  const hint = limited ? "its rate limit is used up" : HINTS[reply.status];
  const message = `GitHub answered ${reply.status} to ${request}${hint ? `: ${hint}` : ""}.`;
  return new ProviderError(limited ? "rate_limited" : "refused", message);
}

/** Only the cursor is taken from the link, so that no reply can send the token anywhere else. */
export function nextCursor({ headers }: Reply): string | undefined {
  const link = /<([^<>]*)>\s*;\s*rel="?next\b/.exec(headers.get("link") ?? "")?.[1];
  if (link === undefined) return undefined;
  const cursor = new URLSearchParams(link.split("?")[1]).get("cursor");
  if (!cursor) throw new ProviderError("unreadable", "GitHub's link to the next page of deliveries has no cursor.");
  return cursor;
}

/** Lists a webhook's deliveries, from the newest. */
export async function* deliveryPages(api: ProviderApi, path: string): AsyncGenerator<GithubDelivery[]> {
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const reply = await ask(api, { path, query: { per_page: String(PAGE_SIZE), ...(cursor && { cursor }) } });
    if (reply.status !== 200) throw refusal(reply, `GET ${path}`);

    const items = parseReply(api, reply, checkPage);
    const texts = [...membersOf(reply.text).values()];
    yield items.map(({ guid, delivered_at, redelivery, status_code }, index) => ({
      id: membersOf(texts[index] as string).get("id") as string,
      guid,
      atMs: Date.parse(delivered_at),
      redelivery,
      succeeded: status_code !== null && status_code >= 200 && status_code < 300,
    }));
    const next = nextCursor(reply);
    if (next === undefined) return;
    if (next === cursor) break;
    cursor = next;
  }
  throw new ProviderError("unreadable", `GitHub's list at ${path} did not end within ${MAX_PAGES} pages.`);
}

/** Asks for one redelivery. It returns a refusal that may concern only this one, and throws one that all would meet. */
export async function redeliver(api: ProviderApi, listPath: string, id: string): Promise<ProviderError | undefined> {
  const path = `${listPath}/${id}/attempts`;
  const reply = await ask(api, { method: "POST", path });
  if (reply.status < 300) return undefined;
  const error = refusal(reply, `POST ${path}`);
  if (reply.status === 401 || error.code === "rate_limited") throw error;
  return error;
}
