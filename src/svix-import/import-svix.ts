import { createResolver } from "../destinations/resolver.js";
import { HookwrightError, ifFound, messageOf } from "../domain/errors.js";
import type { OwnerRecord } from "../domain/records.js";
import { planApp, planEventType } from "./apps-and-types.js";
import { IMPORTED_KINDS, type Importable, planDestination, sortDestinations } from "./destinations.js";
import { planDeletedEndpoint, planEndpoint } from "./endpoints.js";
import { hostChecker } from "./hosts.js";
import { emptyReport, finishReport, type ImportReport, type Subject } from "./report.js";
import { addFindings, deletedAtSvix, forEach, type Run, record, reportFailure } from "./run.js";
import { type ListedEndpoint, type SvixApp, svixApi } from "./svix-api.js";
import { type SvixAccess, SvixClient, SvixError } from "./svix-client.js";
import { type ImportTarget, importResource, type Result } from "./target.js";

interface ImportOptions extends SvixAccess {
  dryRun?: boolean | undefined;
  /** Is told how many applications have been imported. */
  progress?: ((done: number, total: number) => void) | undefined;
}

async function findApp({ store, dryRun }: Run, app: string): Promise<OwnerRecord | undefined> {
  const lookup = store.owners.get("app", app);
  return dryRun ? ifFound(lookup) : lookup;
}

/** Pauses the endpoints of these kinds that an earlier import brought, and that Svix no longer lists. */
async function pauseDeleted(run: Run, owner: OwnerRecord, kinds: string[], listed: { id: string }[]): Promise<void> {
  const { store } = run;
  for await (const id of deletedAtSvix(run, listed, (page) => store.endpoints.list(owner.key, page, kinds))) {
    const find = () => store.endpoints.get(owner.key, id);
    const pausing = importResource(run, id, find, (local, baseline) =>
      planDeletedEndpoint(run, owner, local, baseline),
    );
    await record(run, "endpoints", { app: owner.id, endpoint: id }, pausing);
  }
}

async function importEndpoints(run: Run, app: string, listed: ListedEndpoint[]): Promise<void> {
  const { store, svix } = run;
  const owner = await findApp(run, app);
  async function importEndpoint(item: ListedEndpoint): Promise<Result> {
    const endpoint = await svix.details(app, item);
    const find = async () => owner && ifFound(store.endpoints.get(owner.key, item.id));
    return importResource(run, item.id, find, (local, base) => planEndpoint(run, owner, endpoint, local, base));
  }
  await forEach(run, listed, (item) => record(run, "endpoints", { app, endpoint: item.id }, importEndpoint(item)));
  if (owner) await pauseDeleted(run, owner, ["http"], listed);
}

async function importDestinations(run: Run, app: string, listed: Importable[]): Promise<void> {
  const { store, svix } = run;
  const owner = await findApp(run, app);
  async function importDestination(item: Importable): Promise<Result> {
    const destination = { ...item, script: await svix.destinationScript(app, item.atSvix.id) };
    const find = async () => owner && ifFound(store.endpoints.get(owner.key, item.id));
    return importResource(run, item.id, find, (local, base) => planDestination(run, owner, destination, local, base));
  }
  await forEach(run, listed, (item) =>
    record(run, "endpoints", { app, endpoint: item.id, destination: item.atSvix.id }, importDestination(item)),
  );
  if (owner) await pauseDeleted(run, owner, IMPORTED_KINDS, listed);
}

function noteNotImported(
  run: Run,
  subject: Subject,
  feature: string,
  others: { id: string; type?: string | null }[],
): void {
  if (others.length === 0) return;
  const names = others.map(({ id, type }) => (type ? `${id} (${type})` : id));
  const problem = `Svix has ${feature}, which are not imported: ${names.join(", ")}.`;
  const remedy = "Set up here those that you still need.";
  addFindings(run, subject, { level: "note", code: "not_imported", problem, remedy });
}

/** Names in the report the resources of a feature that the import does not copy. */
async function noteOthers(run: Run, feature: string, path: string): Promise<void> {
  const others = await run.svix.others(feature, path).catch((error) => reportFailure(run, {}, error));
  noteNotImported(run, {}, feature, others ?? []);
}

function failWithoutApp(run: Run, app: string, listed: { id: string }[]): void {
  const [problem, remedy] = ["Not imported, because its application is not.", "See its application."];
  for (const { id: endpoint } of listed)
    addFindings(run, { app, endpoint }, { level: "action", code: "application_missing", problem, remedy });
  run.report.endpoints.failed += listed.length;
}

async function importApp(run: Run, app: SvixApp): Promise<void> {
  const subject = { app: app.id };
  const find = () => ifFound(run.store.owners.get("app", app.id));
  const importing = importResource(run, app.id, find, (local, baseline) => planApp(run, app, local, baseline));
  const outcome = await record(run, "applications", subject, importing);
  if (outcome === "skipped") return;
  const isHere = outcome !== "failed" || !!(await find());
  try {
    const listed = await run.svix.endpoints(app.id);
    if (isHere) await importEndpoints(run, app.id, listed);
    else failWithoutApp(run, app.id, listed);
  } catch (error) {
    reportFailure(run, subject, error);
  }
  try {
    const listed = await run.svix.destinations(app.id);
    // A list that Svix does not show must not make the imported destinations look deleted.
    if (!listed) return;
    const { importable, others } = sortDestinations(app.id, listed);
    noteNotImported(run, subject, "destinations of other types", others);
    if (isHere) await importDestinations(run, app.id, importable);
    else failWithoutApp(run, app.id, importable);
  } catch (error) {
    reportFailure(run, subject, error);
  }
}

async function importAll(run: Run, progress: ImportOptions["progress"]): Promise<void> {
  const { store, svix } = run;
  await forEach(run, await svix.eventTypes(), (type) => {
    const [id, find] = [`event-type ${type.name}`, () => ifFound(store.eventTypes.get(type.name))];
    const importing = importResource(run, id, find, (local, baseline) => planEventType(run, type, local, baseline));
    return record(run, "eventTypes", { eventType: type.name }, importing);
  });
  const apps = await svix.apps();
  let done = 0;
  progress?.(done, apps.length);
  await forEach(run, apps, (app) => importApp(run, app).then(() => progress?.(++done, apps.length)));
  for await (const app of deletedAtSvix(run, apps, (page) => store.owners.list({ kind: "app" }, page))) {
    const problem = "It has been deleted at Svix, or came from another environment there.";
    const remedy = "Delete it if it is done with.";
    addFindings(run, { app }, { level: "note", code: "deleted_at_svix", problem, remedy });
  }
  await noteOthers(run, "ingest sources", "/ingest/api/v1/source");
  await noteOthers(run, "operational webhook endpoints", "/api/v1/operational-webhook/endpoint");
}

/**
 * Copies event types, applications, endpoints and destinations from Svix. Each resource has its own commit, so a run that stops can
 * simply be repeated. A failure of Svix or of the store does not reject, and is stated in the report.
 */
export async function importSvix(target: ImportTarget, options: ImportOptions): Promise<ImportReport> {
  const { dryRun = false } = options;
  const [client, report] = [new SvixClient(options), emptyReport(dryRun)];
  const dns = createResolver({ searchDomains: target.policy.allowNetwork.length > 0 });
  const checkHost = hostChecker(target.policy, target.resolver ?? dns.resolve);
  const svix = svixApi(client);
  try {
    await importAll({ ...target, dryRun, client, svix, checkHost, report }, options.progress);
  } catch (error) {
    const cause: unknown = client.stopped.reason ?? error;
    if (!(cause instanceof SvixError || cause instanceof HookwrightError)) throw cause;
    report.stopped = messageOf(cause);
  } finally {
    dns.close();
  }
  for (const feature of [...svix.forbidden].sort()) {
    const problem = `Svix does not let this token read ${feature}, so none were seen.`;
    const remedy = "If you use them, import again with a token that can.";
    report.findings.push({ level: "note", code: "not_checked", problem, remedy });
  }
  return finishReport(report);
}
