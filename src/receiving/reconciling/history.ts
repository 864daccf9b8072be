import { mapPage, type Page, pageRequest } from "../../domain/paging.js";
import { findOwner } from "../../endpoints/lookup.js";
import type { Context } from "../../engine/context.js";
import { checkPageOptions, type PageOptions } from "../../history/deliveries.js";

/** One run of a reconciliation job. */
export interface Reconciliation {
  id: string;
  name: string;
  since: Date;
  until: Date;
  startedAt: Date;
  finishedAt: Date;
  /** How many missed events the run found. */
  found: number;
  error: string | null;
}

export async function listReconciliations(
  context: Context,
  source: string,
  options: PageOptions = {},
): Promise<Page<Reconciliation>> {
  const page = pageRequest(checkPageOptions(options), "descending", "rec");
  const rows = await context.store.sourceLogs.reconciliations((await findOwner(context, source)).key, page);
  return mapPage(rows, ({ public_id, name, since, until, created_at, finished_at, found, error }) => ({
    id: public_id,
    name,
    since: new Date(since),
    until: new Date(until),
    startedAt: new Date(created_at),
    finishedAt: new Date(finished_at),
    found,
    error,
  }));
}
