import { createResolver } from "../destinations/resolver.js";
import { HookwrightError, ifFound, messageOf } from "../domain/errors.js";
import type { OwnerRecord } from "../domain/records.js";
import { planApp, planEventType } from "./apps-and-types.js";
import { planDeletedEndpoint, planEndpoint } from "./endpoints.js";
import { hostChecker } from "./hosts.js";
import { emptyReport, finishReport, type ImportReport, type Outcome, type Subject } from "./report.js";
import { deletedAtSvix, forEach, type Run, tell } from "./run.js";
import { type ListedEndpoint, type SvixApp, svixApi } from "./svix-api.js";
import { type SvixAccess, SvixClient, SvixError } from "./svix-client.js";
import { bringOver, type ImportTarget } from "./target.js";

interface ImportOptions extends SvixAccess {
  dryRun?: boolean | undefined;
  /** Counts applications. */
  progress?: ((done: number, total: number) => void) | undefined;
}

async function importEndpoints(run: Run, app: string, listed: ListedEndpoint[]): Promise<void> {
  const { store, svix } = run;
  const lookup = store.owners.get("app", app);
  const owner: OwnerRecord | undefined = await (run.dryRun ? ifFound(lookup) : lookup);
  await forEach(run, listed, (item) =>
    tell(run, "endpoints", { app, endpoint: item.id }, async () => {
      const endpoint = await svix.details(app, item);
      return bringOver(
        run,
        item.id,
        async () => owner && ifFound(store.endpoints.get(owner.key, item.id)),
        (local, baseline) => planEndpoint(run, owner, endpoint, local, baseline),
      );
    }),
  );
  if (!owner) return;
  for await (const id of deletedAtSvix(run, listed, (page) => store.endpoints.list(owner.key, page))) {
    await tell(run, "endpoints", { app, endpoint: id }, () =>
      bringOver(
        run,
        id,
        () => store.endpoints.get(owner.key, id),
        (local, baseline) => planDeletedEndpoint(run, local as NonNullable<typeof local>, baseline),
      ),
    );
  }
}

function nameOthers(run: Run, subject: Subject, feature: string, path: string): Promise<Outcome> {
  return tell(run, null, subject, async () => {
    const names = (await run.svix.others(feature, path)).map(({ id, type }) => (type ? `${id} (${type})` : id));
    if (names.length === 0) return { outcome: "unchanged", remarks: [] };
    const problem = `Svix has ${feature}, which are not imported: ${names.join(", ")}.`;
    const remedy = "Set up here those that you still need.";
    return { outcome: "skipped", remarks: [{ level: "note", code: "not_imported", problem, remedy }] };
  });
}

async function importApp(run: Run, app: SvixApp): Promise<void> {
  const subject = { app: app.id };
  const find = (): Promise<OwnerRecord | undefined> => ifFound(run.store.owners.get("app", app.id));
  const outcome = await tell(run, "applications", subject, () =>
    bringOver(run, app.id, find, (local, baseline) => planApp(run, app, local, baseline)),
  );
  if (outcome === "skipped") return;
  await tell(run, null, subject, async () => {
    const listed = await run.svix.endpoints(app.id);
    if (outcome !== "failed" || (await find())) await importEndpoints(run, app.id, listed);
    else {
      const [problem, remedy] = ["Not imported, because its application is not.", "See its application."];
      for (const { id: endpoint } of listed)
        run.report.findings.push({
          ...subject,
          endpoint,
          level: "action",
          code: "application_missing",
          problem,
          remedy,
        });
      run.report.endpoints.failed += listed.length;
    }
    return { outcome, remarks: [] };
  });
  await nameOthers(run, subject, "destinations", `/api/v1/app/${app.id}/destination`);
}

async function importAll(run: Run, progress: ImportOptions["progress"]): Promise<void> {
  const { store, svix } = run;
  await forEach(run, await svix.eventTypes(), (eventType) =>
    tell(run, "eventTypes", { eventType: eventType.name }, () =>
      bringOver(
        run,
        `event-type ${eventType.name}`,
        () => ifFound(store.eventTypes.get(eventType.name)),
        (local, baseline) => planEventType(run, eventType, local, baseline),
      ),
    ),
  );
  const apps = await svix.apps();
  let done = 0;
  progress?.(done, apps.length);
  await forEach(run, apps, (app) => importApp(run, app).then(() => progress?.(++done, apps.length)));
  for await (const app of deletedAtSvix(run, apps, (page) => store.owners.list({ kind: "app" }, page))) {
    const problem = "It has been deleted at Svix, or came from another environment there.";
    run.report.findings.push({
      app,
      level: "note",
      code: "deleted_at_svix",
      problem,
      remedy: "Delete it if it is done with.",
    });
  }
  await nameOthers(run, {}, "ingest sources", "/ingest/api/v1/source");
  await nameOthers(run, {}, "operational webhook endpoints", "/api/v1/operational-webhook/endpoint");
}

/** Each resource commits by itself, so a run that stops can be made again. If Svix or the store fails, the report says so. */
export async function importSvix(target: ImportTarget, options: ImportOptions): Promise<ImportReport> {
  const { dryRun = false } = options;
  const [client, report, forbidden] = [new SvixClient(options), emptyReport(dryRun), new Set<string>()];
  const dns = createResolver({ searchDomains: target.policy.allowNetwork.length > 0 });
  const checkHost = hostChecker(target.policy, target.resolver ?? dns.resolve);
  const svix = svixApi(client, (feature) => forbidden.add(feature));
  try {
    await importAll({ ...target, dryRun, client, svix, checkHost, report }, options.progress);
  } catch (error) {
    const cause: unknown = client.stopped.reason ?? error;
    if (!(cause instanceof SvixError || cause instanceof HookwrightError)) throw cause;
    report.stopped = messageOf(cause);
  } finally {
    dns.close();
  }
  for (const feature of [...forbidden].sort()) {
    const problem = `Svix does not let this token read ${feature}, so none were seen.`;
    const remedy = "If you use them, import again with a token that can.";
    report.findings.push({ level: "note", code: "not_checked", problem, remedy });
  }
  return finishReport(report);
}
