import type { AuditRecord } from "../../../domain/audit.js";
import { writeEntry } from "../audit/writing.js";
import { numbers } from "../indexes.js";
import { type EndpointLabel, type Labelled, labelAll, type Named } from "../naming.js";
import { indexedScan, write } from "../operation.js";
import type { Db } from "../tables.js";
import { type Dismissal, keyOf, readDismissals, saveDismissal } from "./dismissals.js";
import * as endpoints from "./endpoints.js";
import { type Candidate, type Facts, type Finder, MAX_CANDIDATES } from "./finder.js";
import * as installation from "./installation.js";
import * as sources from "./sources.js";

const MAX_ITEMS = 10;
/** At most this many candidates of one kind are read, however many of them turn out to be mended or dismissed. */
const MAX_READS = 500;

/** The kinds are in the order in which they are shown: each comes before those that it can cause. */
const FINDERS = {
  delivery_stopped: installation.stoppedDelivery,
  certificate_expiring: endpoints.expiringCertificates,
  endpoint_disabled: endpoints.disabledEndpoints,
  endpoint_failing: endpoints.failingEndpoints,
  source_paused: sources.pausedSources,
  endpoint_paused: endpoints.pausedEndpoints,
  handler_missing: endpoints.missingHandlers,
  source_unsubscribed: sources.unsubscribedSources,
  key_blocked: endpoints.blockedKeys,
  deliveries_failed: endpoints.failedDeliveries,
  messages_invalid: sources.invalidMessages,
  requests_rejected: sources.rejectedRequests,
  input_failing: installation.failingInputs,
  input_unread: installation.unreadInputs,
  outbox_refused: installation.refusedOutboxRows,
  reconciliation_failed: sources.failedReconciliations,
} satisfies Record<string, Finder>;

export type ProblemKind = keyof typeof FINDERS;
export const PROBLEM_KINDS = Object.keys(FINDERS) as ProblemKind[];

type Problem = Named & Facts & { kind: ProblemKind; key: string; mark: number };

/** An endpoint with no owner is one of the operator's own. */
export type ProblemRecord = Labelled<Problem>;

/** These problems can be an application's. The others are a source's, or belong to the whole installation. */
const OF_APPLICATIONS: ProblemKind[] = [
  "certificate_expiring",
  "endpoint_disabled",
  "endpoint_failing",
  "endpoint_paused",
  "key_blocked",
  "deliveries_failed",
];

const candidatesOf = async (kind: ProblemKind, ...[db, search]: Parameters<Finder>): Promise<Candidate[]> =>
  search.ownerKeys && !OF_APPLICATIONS.includes(kind) ? [] : FINDERS[kind](db, search);

async function read(kind: ProblemKind, key: string, candidate: Candidate): Promise<Problem | null> {
  const { subject: _, highestMark: __, read, ...place } = candidate;
  const facts = await read();
  return facts && { ...place, mark: 0, ...facts, kind, key };
}

/** Names each problem's place, and puts those of the operator's own endpoints before those of others. */
async function label(db: Db, problems: Problem[]): Promise<ProblemRecord[]> {
  const rows = await db
    .selectFrom("endpoints")
    .select(["id as key", "public_id as id", "uid", "url", "kind"])
    .where("endpoints.id", "in", numbers(problems.flatMap(({ endpointKey }) => endpointKey ?? [])))
    .where("owner_kind", "=", "ops")
    .where("deleted_at", "is", null)
    .execute();
  const operational = new Map<number | undefined, EndpointLabel>(rows.map(({ key, ...endpoint }) => [key, endpoint]));
  const own = problems.flatMap((problem) => {
    const endpoint = operational.get(problem.endpointKey);
    return endpoint ? { ...problem, owner: null, endpoint } : [];
  });
  return [...own, ...(await labelAll(db, problems))];
}

/** Stopped delivery is the cause of all else. A certificate that has not expired yet has caused nothing. */
const rankOf = ({ kind, mark }: Problem): number =>
  kind === "delivery_stopped" ? 0 : kind === "certificate_expiring" && mark === 0 ? 2 : 1;

export const attention = {
  /** Lists what has been neither mended nor dismissed. With `ownerKeys`, it lists only the problems of those applications. */
  list: indexedScan(
    async (db, now: number, ownerKeys?: number[]): Promise<{ problems: ProblemRecord[]; truncated: boolean }> => {
      const dismissed = await readDismissals(db);
      const search = { now, ownerKeys, limit: MAX_ITEMS + 1 + dismissed.size };
      const problems: Problem[] = [];
      let truncated = false;
      for (const kind of PROBLEM_KINDS) {
        const [candidates, found] = [await candidatesOf(kind, db, search), [] as Problem[]];
        let reads = 0;
        for (const candidate of candidates) {
          const key = keyOf(kind, candidate);
          const upTo = dismissed.get(key) ?? -1;
          if ((candidate.highestMark ?? Infinity) <= upTo) continue;
          if (++reads > MAX_READS) break;
          const problem = await read(kind, key, candidate);
          if (problem && problem.mark > upTo && found.push(problem) > MAX_ITEMS) break;
        }
        truncated ||= found.length > MAX_ITEMS || reads > MAX_READS || candidates.length >= MAX_CANDIDATES;
        problems.push(...found.slice(0, MAX_ITEMS));
      }
      return { problems: (await label(db, problems)).sort((a, b) => rankOf(a) - rankOf(b)), truncated };
    },
  ),

  /** Finds a problem by its key, even if it has been dismissed. */
  find: indexedScan(
    async (
      db,
      kind: ProblemKind,
      key: string,
      now: number,
      ownerKeys?: number[],
    ): Promise<ProblemRecord | undefined> => {
      const candidates = await candidatesOf(kind, db, { now, ownerKeys, limit: MAX_CANDIDATES });
      const candidate = candidates.find((each) => keyOf(kind, each) === key);
      const problem = candidate && (await read(kind, key, candidate));
      return problem ? (await label(db, [problem]))[0] : undefined;
    },
  ),

  /** Writes the entry only if the dismissal hides something that was not hidden already. */
  dismiss: write(async (trx, dismissal: Dismissal, entry: AuditRecord) => {
    if (await saveDismissal(trx, dismissal, entry.at)) await writeEntry(trx, entry);
  }),
};
