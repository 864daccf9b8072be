import { MAX_PAGE_SIZE, type Page, type PageRequest } from "../domain/paging.js";
import { explainFailure } from "./failures.js";
import type { CheckHost } from "./hosts.js";
import type { ImportReport, Kind, Outcome, Subject } from "./report.js";
import type { SvixApi } from "./svix-api.js";
import { MAX_IN_FLIGHT, type SvixClient } from "./svix-client.js";
import type { ImportTarget, Result } from "./target.js";

export interface Run extends ImportTarget {
  dryRun: boolean;
  client: SvixClient;
  svix: SvixApi;
  checkHost: CheckHost;
  report: ImportReport;
}

/** Settles only when no worker is still writing. */
export async function forEach<T>(
  { client }: Run,
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const rest = items.values();
  async function worker(): Promise<void> {
    for (const item of rest) if (!client.stopped.aborted) await work(item).catch((error) => client.stop(error));
  }
  await Promise.all(Array.from({ length: MAX_IN_FLIGHT }, worker));
  client.stopped.throwIfAborted();
}

/** What goes wrong with one resource is reported, and the rest carries on. */
export async function tell(
  run: Run,
  kind: Kind | null,
  subject: Subject,
  step: () => Promise<Result>,
): Promise<Outcome> {
  const { outcome, remarks } = await step().catch((error): Result => {
    run.client.stopped.throwIfAborted();
    const remark = explainFailure(error);
    if (!remark) throw error;
    return { outcome: "failed", remarks: [remark] };
  });
  if (kind) run.report[kind][outcome]++;
  run.report.findings.push(...remarks.map((remark) => ({ ...subject, ...remark })));
  return outcome;
}

/** The ids here that an earlier import brought, and that Svix no longer lists. */
export async function* deletedAtSvix(
  { store }: Run,
  atSvix: readonly { id: string }[],
  list: (page: PageRequest) => Promise<Page<{ id: string }>>,
): AsyncGenerator<string> {
  const listed = new Set(atSvix.map(({ id }) => id));
  for (let from: string | null = null, done = false; !done; ) {
    const page: Page<{ id: string }> = await list({ limit: MAX_PAGE_SIZE, order: "ascending", backward: false, from });
    for (const { id } of page.data) if (!listed.has(id) && (await store.imports.get(id))) yield id;
    [from, done] = [page.iterator, page.done];
  }
}
