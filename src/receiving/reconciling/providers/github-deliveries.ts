import { type Static, type TUnsafe, Type } from "typebox";
import { invalid } from "../../../domain/errors.js";
import { DAY, SECOND } from "../../../domain/quantities.js";
import { closed } from "../../../domain/schemas.js";
import { checker } from "../../../domain/validation.js";
import { sleep, type Wait } from "../../../runtime/api-calls.js";
import type { ReconcileJob, ReconcileRun } from "../job.js";
import { deliveryPages, type GithubDelivery, githubApi, redeliver } from "./github-api.js";
import { githubAppToken, readAppKey } from "./github-app-token.js";
import { BaseUrl, checkBaseUrl, ProviderError } from "./provider-api.js";

/** How long GitHub keeps deliveries. Only Enterprise Server has its API under `/api/v3`. */
const keptMs = (baseUrl = ""): number => (/\/api\/v3\/?$/.test(baseUrl) ? 7 : 3) * DAY;
/** GitHub asks for this pause between requests that change something. */
const REDELIVERY_GAP_MS = SECOND;
const OWNER = "[\\w-]{1,100}";

function identifier(pattern: string, expected: string): TUnsafe<number | string> {
  const range = { minimum: 1, maximum: Number.MAX_SAFE_INTEGER };
  return Type.Unsafe({ type: ["integer", "string"], ...range, pattern, "x-expected": expected });
}

export const GithubDeliveriesOptions = closed({
  token: Type.Optional(Type.String({ pattern: "^[!-~]{1,2000}$", "x-expected": "must be a token, with no spaces" })),
  repository: Type.Optional(
    Type.String({ pattern: `^${OWNER}/(?!\\.\\.?$)[\\w.-]{1,100}$`, "x-expected": "must be owner/name" }),
  ),
  organization: Type.Optional(Type.String({ pattern: `^${OWNER}$`, "x-expected": "must be an organization's name" })),
  hookId: Type.Optional(identifier("^[1-9]\\d{0,18}$", "must be the number in the address of the webhook's settings")),
  app: Type.Optional(
    closed({
      id: identifier("^[\\w.]{1,100}$", "must be the app's id or its client id"),
      privateKey: Type.String({ maxLength: 16_384 }),
    }),
  ),
  baseUrl: Type.Optional(BaseUrl),
});
/** Says which webhook to look at. Give either `app` alone, or `token` and `hookId` with one of `repository` and `organization`. */
export type GithubDeliveriesOptions = Static<typeof GithubDeliveriesOptions>;

const checkOptions = checker(GithubDeliveriesOptions);

function webhookOf(options: GithubDeliveriesOptions): { path: string; token(): string } {
  const { app, token, repository, organization, hookId } = options;
  if (app) {
    const extra = Object.entries({ token, repository, organization, hookId }).find(([, value]) => value !== undefined);
    if (extra) throw invalid([extra[0]], "cannot be given with app, which has one webhook and its own key");
    const key = readAppKey(app.privateKey);
    return { path: "/app/hook/deliveries", token: () => githubAppToken(app.id, key, Date.now()) };
  }
  if (repository && organization) throw invalid(["organization"], "cannot be given with repository");
  if (!repository && !organization) throw invalid(["repository"], "is required, or organization, or app", "missing");
  if (token === undefined) throw invalid(["token"], "is required", "missing");
  if (hookId === undefined) throw invalid(["hookId"], "is required", "missing");
  const owner = repository ? `/repos/${repository}` : `/orgs/${organization}`;
  return { path: `${owner}/hooks/${hookId}/deliveries`, token: () => token };
}

/**
 * Finds the events whose every try has failed, with the last try in the period, and gives their first deliveries, oldest
 * first. A failed redelivery is listed under its own time, which brings its event into a later period. So that this
 * cannot go on for ever, an event's age is counted from its first delivery.
 */
async function failedEvents(
  pages: AsyncIterable<GithubDelivery[]>,
  run: ReconcileRun,
  keptForMs: number,
): Promise<GithubDelivery[]> {
  const horizonMs = run.now.getTime() - keptForMs;
  // GitHub may give whole seconds.
  const sinceMs = Math.max(Math.floor(run.since.getTime() / SECOND) * SECOND, horizonMs);
  const failed: GithubDelivery[] = [];
  // The list is newest first, so these sets remember what an event's redeliveries said until its first delivery comes up.
  const due = new Set<string>();
  const passed = new Set<string>();

  for await (const page of pages) {
    for (const delivery of page) {
      const { guid, atMs, redelivery, succeeded } = delivery;
      // A failure after the period is for the run that covers it.
      if (succeeded || atMs > run.until.getTime()) {
        due.delete(guid);
        if (redelivery) passed.add(guid);
      } else if (atMs >= sinceMs && !passed.has(guid)) due.add(guid);
      if (!redelivery && due.delete(guid) && atMs >= horizonMs) failed.push(delivery);
    }
    // Reading stops only when a whole page is too old, since GitHub does not promise a strict order of time.
    const floorMs = due.size > 0 ? horizonMs : sinceMs;
    if (page.length > 0 && page.every(({ atMs }) => atMs < floorMs)) break;
  }
  return failed.reverse();
}

/**
 * Makes a job that asks GitHub, which never retries, to send its failed deliveries again. They arrive as webhooks.
 *
 * @example
 * hooks.reconcile("github", { every: "15m" }, githubDeliveries({ token, repository: "acme/shop", hookId: 42 }));
 */
export function githubDeliveries(options: GithubDeliveriesOptions): ReconcileJob;
/** @internal */
export function githubDeliveries(options: GithubDeliveriesOptions, wait: Wait): ReconcileJob;
export function githubDeliveries(options: GithubDeliveriesOptions, wait: Wait = sleep): ReconcileJob {
  const checked = checkOptions(options);
  const { path, token } = webhookOf(checked);
  const baseUrl = checkBaseUrl(checked.baseUrl ?? "https://api.github.com");

  // biome-ignore lint/correctness/useYield: GitHub sends the events itself.
  return async function* (run) {
    const api = githubApi(run, baseUrl, token, wait);
    const refusals: string[] = [];
    let asked = 0;
    for (const { id, guid } of await failedEvents(deliveryPages(api, path), run, keptMs(checked.baseUrl))) {
      // An App's events are always asked for, because the source may have the same GUID from another App, with another payload.
      if (!checked.app && (await run.has(guid))) continue;
      if (asked++ > 0) await wait(REDELIVERY_GAP_MS, run.signal);
      run.countGap();
      const refusal = await redeliver(api, path, id);
      if (refusal) refusals.push(refusal.message);
    }
    // A refusal leaves no trace in GitHub's list. Failing the run keeps the cursor, so that the next run asks again.
    if (refusals.length > 0)
      throw new ProviderError("refused", `${refusals.length} of ${asked} redeliveries were refused. ${refusals[0]}`);
  };
}
