export type Kind = "eventTypes" | "applications" | "endpoints";

/** A resource is `skipped` if it has been deleted here, and `failed` if it was refused here or could not be read. */
export type Outcome = "created" | "updated" | "unchanged" | "skipped" | "failed";

const LEVELS = ["error", "action", "note"] as const;
/** An `error` leaves the run incomplete, an `action` is the operator's to take, and a `note` needs nothing. */
export type Level = (typeof LEVELS)[number];

type FindingCode =
  | "unreadable"
  | "address_refused"
  | "uid_taken"
  | "invalid"
  | "application_missing"
  | "sensitive_header"
  | "private_key"
  | "refused_header"
  | "repeated_header"
  | "transformation"
  | "oauth"
  | "mtls"
  | "destination_secret"
  | "aws_role"
  | "object_layout"
  | "disabled_at_svix"
  | "still_paused"
  | "deleted_at_svix"
  | "deleted_here"
  | "changed_on_both_sides"
  | "unresolved_host"
  | "rounded_number"
  | "not_imported"
  | "not_checked";

export interface Subject {
  eventType?: string;
  app?: string;
  endpoint?: string;
  /** The id at Svix of the destination that `endpoint` stands for. */
  destination?: string;
}

/** One thing to tell the operator. A remark never holds a secret, a header's value or a whole URL. */
export interface Remark {
  level: Level;
  code: FindingCode;
  problem: string;
  remedy: string;
}

type Finding = Subject & Remark;

export interface ImportReport extends Record<Kind, Record<Outcome, number>> {
  dryRun: boolean;
  /** The status follows from the worst level among the findings. */
  status: "complete" | "needs_action" | "incomplete";
  /** Why the run ended early, if it did. */
  stopped: string | null;
  findings: Finding[];
}

export function emptyReport(dryRun: boolean): ImportReport {
  const counts = (): Record<Outcome, number> => ({ created: 0, updated: 0, unchanged: 0, skipped: 0, failed: 0 });
  return {
    dryRun,
    status: "complete",
    stopped: null,
    eventTypes: counts(),
    applications: counts(),
    endpoints: counts(),
    findings: [],
  };
}

/** Sorts the findings, so that the report does not depend on which request came back first, and sets the status. */
export function finishReport(report: ImportReport): ImportReport {
  const place = ({ level, eventType = "", app = "", endpoint = "" }: Finding): string =>
    [LEVELS.indexOf(level), app, endpoint, eventType].join(" ");
  const findings = report.findings.toSorted((a, b) => (place(a) < place(b) ? -1 : Number(place(a) > place(b))));
  const worst = report.stopped === null ? findings[0]?.level : "error";
  const status = worst === "error" ? "incomplete" : worst === "action" ? "needs_action" : "complete";
  return { ...report, findings, status };
}

export function conflictRemarks(fields: readonly string[]): Remark[] {
  if (fields.length === 0) return [];
  const problem = `Changed both here and at Svix: ${fields.map((name) => JSON.stringify(name)).join(", ")}. What is here stays.`;
  return [{ level: "note", code: "changed_on_both_sides", problem, remedy: "If Svix's is right, set it here." }];
}
