import { MAX_PAGE_SIZE, type Page, type PageRequest } from "../domain/paging.js";
import { explainFailure } from "./failures.js";
import type { CheckHost } from "./hosts.js";
import type { ImportReport, Kind, Outcome, Remark, Subject } from "./report.js";
import type { SvixApi } from "./svix-api.js";
import { MAX_IN_FLIGHT, type SvixClient } from "./svix-client.js";
import type { ImportTarget, Result } from "./target.js";

/** Everything that one run of the import works with. */
export interface Run extends ImportTarget {
  dryRun: boolean;
  client: SvixClient;
  svix: SvixApi;
  checkHost: CheckHost;
  report: ImportReport;
}

/**
 * Works on several items at a time. The first error stops the run, but this settles only when no worker is still
 * writing.
 */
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

export function addFindings({ report }: Run, subject: Subject, ...remarks: Remark[]): void {
  for (const remark of remarks) report.findings.push({ ...subject, ...remark });
}

/** Reports an error that concerns one resource, so that the run can go on. Any other error is thrown again. */
export function reportFailure(run: Run, subject: Subject, error: unknown): void {
  run.client.stopped.throwIfAborted();
  const remark = explainFailure(error);
  if (!remark) throw error;
  addFindings(run, subject, remark);
}

/** Awaits the import of one resource, and adds its outcome and its remarks to the report. */
export async function record(run: Run, kind: Kind, subject: Subject, importing: Promise<Result>): Promise<Outcome> {
  const result = await importing.catch((error) => reportFailure(run, subject, error));
  const { outcome = "failed", remarks = [] } = result ?? {};
  run.report[kind][outcome]++;
  addFindings(run, subject, ...remarks);
  return outcome;
}

/** Yields the ids of the resources that an earlier import created here, and that Svix no longer lists. */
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
