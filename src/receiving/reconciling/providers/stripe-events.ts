import { type Static, Type } from "typebox";
import { membersOf, objectOf, RawJson } from "../../../domain/json/json-text.js";
import { DAY, SECOND } from "../../../domain/quantities.js";
import { matchesType } from "../../../domain/routing/routing.js";
import { closed, TypePattern } from "../../../domain/schemas.js";
import { checker } from "../../../domain/validation.js";
import { sleep, type Wait } from "../../../runtime/api-calls.js";
import type { ReconciledEvent, ReconcileJob } from "../job.js";
import { BaseUrl, checkBaseUrl, type ProviderApi, ProviderError } from "./provider-api.js";
import { AccountSchedule } from "./stripe-accounts.js";
import { type StripeItem, type StripeList, stripeApi, stripePages } from "./stripe-api.js";

const HORIZON_MS = 30 * DAY;
const MAX_TYPES_IN_QUERY = 20;
const MAX_EVENT_PAGES = 100_000;
const MAX_ACCOUNT_PAGES = 1000;

export const StripeEventsOptions = closed({
  apiKey: Type.String({
    pattern: "^[sr]k_[!-~]{1,500}$",
    "x-expected": "must be a secret or restricted API key (sk_ or rk_), with no spaces",
  }),
  types: Type.Optional(
    Type.Array(TypePattern, { minItems: 1, maxItems: 1000, description: "The types that the endpoint subscribes to." }),
  ),
  accounts: Type.Optional(
    Type.Unsafe<"all" | string[]>({
      type: ["array", "string"],
      pattern: "^all$",
      "x-expected": 'must be "all" or a list of account ids',
      items: { type: "string", pattern: "^acct_\\w{1,250}$", "x-expected": "must be an account id, as in acct_123" },
      minItems: 1,
      maxItems: 2000,
      description: "For a Connect endpoint: the connected accounts to look at, in place of the key's own.",
    }),
  ),
  baseUrl: Type.Optional(BaseUrl),
});
/** What `stripeEvents` takes. `types` are those that the Stripe endpoint subscribes to, and `accounts` is for a Connect endpoint. */
export type StripeEventsOptions = Static<typeof StripeEventsOptions>;

const checkOptions = checker(StripeEventsOptions);

/** Stripe's `types` takes a few whole names and no wildcard. For anything else, all events are listed and filtered here. */
function typesQuery(types: readonly string[]): Record<string, string> {
  if (types.length > MAX_TYPES_IN_QUERY || types.some((type) => type.endsWith("*"))) return {};
  return Object.fromEntries(types.map((type, index) => [`types[${index}]`, type]));
}

function isWanted(types: readonly string[], type = ""): boolean {
  return types.length === 0 || types.some((pattern) => matchesType(pattern, type));
}

/**
 * A Connect webhook names its account, and an event listed as that account may not. The id is left for the source to
 * read, since it may have an `idPointer`.
 */
function asWebhook({ text }: StripeItem, account: string | undefined): ReconciledEvent {
  const members = account === undefined ? undefined : membersOf(text);
  if (!members || members.get("account")?.startsWith('"')) return { payload: new RawJson(text) };
  members.set("account", JSON.stringify(account));
  return { payload: new RawJson(objectOf(members)) };
}

/**
 * Stripe lists from the newest. So that a long outage need not fit in memory, this goes back keeping only the oldest
 * page with a gap, and then forward from there as far as the newest gap. It returns whether the list had any event.
 */
async function* missedEvents(
  api: ProviderApi,
  list: StripeList,
  types: readonly string[],
): AsyncGenerator<ReconciledEvent, boolean> {
  async function gapsIn(page: StripeItem[]): Promise<StripeItem[]> {
    const gaps: StripeItem[] = [];
    for (const item of page) if (isWanted(types, item.type) && !(await api.run.has(item.id))) gaps.unshift(item);
    return gaps;
  }

  let hadEvents = false;
  let newestGapId: string | undefined;
  let oldest: { page: StripeItem[]; gaps: StripeItem[] } | undefined;
  for await (const page of stripePages(api, list)) {
    hadEvents ||= page.length > 0;
    const gaps = await gapsIn(page);
    newestGapId ??= gaps.at(-1)?.id;
    if (gaps.length > 0) oldest = { page, gaps };
  }
  if (!oldest) return hadEvents;

  const isLast = (page: StripeItem[]) => page.some(({ id }) => id === newestGapId);
  for (const item of oldest.gaps) yield asWebhook(item, list.account);
  if (isLast(oldest.page)) return true;
  for await (const page of stripePages(api, list, oldest.page[0]?.id)) {
    for (const item of await gapsIn(page)) yield asWebhook(item, list.account);
    if (isLast(page)) break;
  }
  return true;
}

/** Lists every account before any is read, because an account that leaves in the meantime could not serve as the list's cursor. */
async function connectedAccounts(api: ProviderApi): Promise<string[]> {
  const ids: string[] = [];
  for await (const page of stripePages(api, { path: "/v1/accounts", maxPages: MAX_ACCOUNT_PAGES })) {
    ids.push(...page.map(({ id }) => id));
  }
  return ids;
}

/**
 * Makes a job that finds the events of Stripe's last 30 days that the source lacks, oldest first for each account.
 * With `accounts` it leaves out the platform's own events, as a Connect endpoint does.
 *
 * @example
 * hooks.reconcile("stripe", { every: "15m" }, stripeEvents({ apiKey, types: ["invoice.*"] }));
 */
export function stripeEvents(options: StripeEventsOptions): ReconcileJob;
/** @internal */
export function stripeEvents(options: StripeEventsOptions, wait: Wait): ReconcileJob;
export function stripeEvents(options: StripeEventsOptions, wait: Wait = sleep): ReconcileJob {
  const { apiKey, types = [], accounts, baseUrl = "https://api.stripe.com" } = checkOptions(options);
  const url = checkBaseUrl(baseUrl);

  async function* read(api: ProviderApi, fromMs: number, account?: string): AsyncGenerator<ReconciledEvent, boolean> {
    const sinceMs = Math.max(fromMs, api.run.now.getTime() - HORIZON_MS);
    if (sinceMs > api.run.until.getTime()) return false;
    // `created` is whole seconds, so the second in which two periods meet belongs to both.
    const query = {
      "created[gte]": String(Math.floor(sinceMs / SECOND)),
      "created[lte]": String(Math.floor(api.run.until.getTime() / SECOND)),
      ...typesQuery(types),
    };
    return yield* missedEvents(api, { path: "/v1/events", query, account, maxPages: MAX_EVENT_PAGES }, types);
  }

  return async function* (run) {
    const api = stripeApi(run, url, apiKey, wait);
    if (!accounts) return void (yield* read(api, run.since.getTime()));
    const schedule = new AccountSchedule(run);
    await schedule.update(accounts === "all" ? () => connectedAccounts(api) : accounts);
    let unavailable = 0;
    for (const { account, sinceMs } of schedule.due()) {
      try {
        schedule.noteRead(account, yield* read(api, sinceMs, account));
      } catch (error) {
        // A disconnected account's events are out of reach for good. If all are, the key is the likelier cause.
        const disconnected = error instanceof ProviderError && error.code === "account_unavailable";
        if (!disconnected || ++unavailable === schedule.size) throw error;
        schedule.noteRead(account, false);
      }
    }
    schedule.save();
  };
}
