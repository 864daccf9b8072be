import { Type } from "typebox";
import { retryAfterMs } from "../../../domain/attempts/retrying.js";
import { itemsUnder } from "../../../domain/json/json-text.js";
import { MIB } from "../../../domain/quantities.js";
import { checker } from "../../../domain/validation.js";
import type { Reply, Wait } from "../../../runtime/api-calls.js";
import type { ReconcileRun } from "../job.js";
import { ask, type ProviderApi, ProviderError, parseReply } from "./provider-api.js";

const PAGE_SIZE = 100;

export interface StripeList {
  path: string;
  query?: Record<string, string>;
  /** The connected account to ask as. */
  account?: string | undefined;
  maxPages: number;
}

export interface StripeItem {
  id: string;
  type: string | undefined;
  text: string;
}

const checkPage = checker(
  Type.Object({
    has_more: Type.Boolean(),
    data: Type.Array(Type.Object({ id: Type.String({ minLength: 1 }), type: Type.Optional(Type.Unknown()) })),
  }),
);

function retryInMs({ status, headers }: Reply): number | undefined {
  const advice = headers.get("stripe-should-retry");
  const passing = status === 429 || (advice === null ? status >= 500 : advice === "true");
  return status !== 200 && passing ? retryAfterMs(headers.get("retry-after"), Date.now()) : undefined;
}

export function stripeApi(run: ReconcileRun, baseUrl: string, apiKey: string, wait: Wait): ProviderApi {
  const headers = () => ({ authorization: `Bearer ${apiKey}`, accept: "application/json" });
  return { run, name: "Stripe", baseUrl, maxResponseBytes: 32 * MIB, wait, headers, retryInMs };
}

function refusal({ status, text }: Reply, { path, account }: StripeList): ProviderError {
  const code = /"code"\s*:\s*"([a-z_]{1,64})"/.exec(text)?.[1];
  const answered = `Stripe answered ${status}${code ? ` (${code})` : ""} to GET ${path}${account ? ` for ${account}` : ""}`;
  if (account && code === "account_invalid") {
    return new ProviderError(
      "account_unavailable",
      `${answered}: the account is not connected to this key's platform.`,
    );
  }
  if (status === 429) return new ProviderError("rate_limited", `${answered}: its rate limit is used up.`);
  if (status === 401) return new ProviderError("refused", `${answered}: the API key is wrong, expired or revoked.`);
  if (status === 403) return new ProviderError("refused", `${answered}: give the API key permission to read this.`);
  return new ProviderError("refused", `${answered}.`);
}

/** Pages go from the newest to the oldest or, with `newerThan`, from that item to the newest. Each is newest first. */
export async function* stripePages(
  api: ProviderApi,
  list: StripeList,
  newerThan?: string,
): AsyncGenerator<StripeItem[]> {
  const headers: Record<string, string> = list.account ? { "stripe-account": list.account } : {};
  let cursor = newerThan;
  for (let pages = 0; pages < list.maxPages; pages++) {
    const query: Record<string, string> = { ...list.query, limit: String(PAGE_SIZE) };
    if (cursor) query[newerThan ? "ending_before" : "starting_after"] = cursor;
    const reply = await ask(api, { path: list.path, query, headers });
    if (reply.status !== 200) throw refusal(reply, list);

    const { data, has_more } = parseReply(api, reply, checkPage);
    const texts = itemsUnder(reply.text, "data");
    yield data.map(({ id, type }, index) => ({
      id,
      type: typeof type === "string" ? type : undefined,
      text: texts[index] as string,
    }));
    if (!has_more) return;
    const next = data.at(newerThan ? 0 : -1)?.id;
    if (next === undefined || next === cursor) break;
    cursor = next;
  }
  throw new ProviderError("unreadable", `Stripe's list at ${list.path} did not end within ${list.maxPages} pages.`);
}
