import type { Row } from "../../store/shared/tables.js";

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

export function presentReconciliation(row: Row<"reconciliations">): Reconciliation {
  const { public_id, name, since, until, created_at, finished_at, found, error } = row;
  return {
    id: public_id,
    name,
    since: new Date(since),
    until: new Date(until),
    startedAt: new Date(created_at),
    finishedAt: new Date(finished_at),
    found,
    error,
  };
}
