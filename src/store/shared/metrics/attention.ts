import { type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { firstIdAt, timeOfId } from "../../../domain/ids.js";
import { DAY } from "../../../domain/quantities.js";
import { countWaiting, findMissing } from "../handlers/missing.js";
import {
  amongOwners,
  CURRENT_KEY,
  countUpTo,
  FAILED_ATTEMPT,
  FAILED_DELIVERY,
  INVALID,
  skipScan,
  WAITING,
} from "../indexes.js";
import { stateOf } from "../inputs/input-state.js";
import { allInputs } from "../inputs/inputs.js";
import { type Labelled, labelAll, type Named } from "../naming.js";
import { indexedScan } from "../operation.js";
import { historyIn } from "../owners/routing-history.js";
import type { Db, Tables } from "../tables.js";

const MAX_ITEMS = 10;
export const MAX_ITEM_COUNT = 1000;
/** At most this many endpoints or sources are looked at, to find those whose trouble is the latest. */
const MAX_CANDIDATES = 2000;
const REFUSALS_MS = DAY;
const FAILURES_MS = 7 * DAY;
const CERTIFICATE_WARNING_MS = 30 * DAY;

export const FAILING = sql<SqlBool>`failing_since is not null and disabled_reason is null and deleted_at is null`;
/** An endpoint that someone has disabled by hand needs nobody's attention. */
export const DISABLED = sql<SqlBool>`disabled_reason <> 'manual' and deleted_at is null`;

/** A job that is no longer registered keeps its last state, which stops counting after a time. */
export function failingReconcilers(db: Db, now: number): SelectQueryBuilder<Tables, "reconcilers", object> {
  return db
    .selectFrom("reconcilers")
    .where("failed", "=", 1)
    .where("ran_at", ">", now - FAILURES_MS);
}

export interface Problem extends Named {
  count: number;
  since: number | null;
  /** This is the latest reason, error or name that there is for the trouble. */
  cause: string | null;
  messageId?: string;
  line?: string;
  pattern?: string;
}

/** Keeps the candidates from `since` on, and puts the latest first. */
type Latest = <Found extends { at: number | null }>(found: Found[], since: number) => Found[];

/** A finder gives at most one item more than is shown, which tells whether the list was cut short. */
type Finder = (db: Db, search: { now: number; latest: Latest; ownerKeys: number[] | undefined }) => Promise<Problem[]>;

async function each<Found>(found: Found[], describe: (one: Found) => Promise<Problem>): Promise<Problem[]> {
  const problems = [];
  for (const one of found.slice(0, MAX_ITEMS + 1)) problems.push(await describe(one));
  return problems;
}

const count: (db: Db, rows: SelectQueryBuilder<Tables, never, object>) => Promise<number> = (db, rows) =>
  countUpTo(db, rows, MAX_ITEM_COUNT);

const failedAt = (db: Db, endpoint: number | typeof CURRENT_KEY): SelectQueryBuilder<Tables, "deliveries", object> =>
  db.selectFrom("deliveries").where(FAILED_DELIVERY).where("endpoint_id", "=", endpoint);

const FINDERS = {
  async endpoint_failing(db, { ownerKeys }) {
    const failing = db
      .selectFrom("endpoints")
      .select(["id", "failing_since"])
      .where(FAILING)
      .where(amongOwners("owner_id", ownerKeys));
    // Adding 0 keeps the planner off the index of the endpoints that have not been reported yet.
    const sorted = failing.where("owner_kind", "in", ["app", "src"]).orderBy(sql`failing_since + 0`, "desc");
    return each(await sorted.limit(MAX_ITEMS + 1).execute(), async ({ id, failing_since: since }) => {
      const attempts = db.selectFrom("attempts").select(["status_code", "error_code"]).where(FAILED_ATTEMPT);
      const last = await attempts
        .where("endpoint_id", "=", id)
        .orderBy("public_id", "desc")
        .limit(1)
        .executeTakeFirst();
      const waiting = await count(db, db.selectFrom("pending").where(WAITING).where("endpoint_id", "=", id));
      const cause = last?.status_code ? `status ${last.status_code}` : (last?.error_code ?? null);
      return { endpointKey: id, count: waiting, since, cause };
    });
  },

  async endpoint_disabled(db, { ownerKeys }) {
    const disabled = db.selectFrom("endpoints").select(["id", "updated_at", "disabled_reason", "routing_history"]);
    const sorted = disabled.where(DISABLED).where(amongOwners("owner_id", ownerKeys)).orderBy("updated_at", "desc");
    return each(await sorted.limit(MAX_ITEMS + 1).execute(), async (row) => {
      // Editing a disabled endpoint moves `updated_at`, and writes the true start of the period into the history.
      const period = historyIn(row).disabled.at(-1);
      const since = period?.to === null ? period.from.at : row.updated_at;
      return { endpointKey: row.id, count: await count(db, failedAt(db, row.id)), since, cause: row.disabled_reason };
    });
  },

  async certificate_expiring(db, { now, ownerKeys }) {
    const expiring = db
      .selectFrom("endpoints")
      .select(["id", "public_id", "owner_kind", "certificate_expires_at"])
      .where(sql<SqlBool>`certificate_expires_at is not null and deleted_at is null`)
      .where("certificate_expires_at", "<=", now + CERTIFICATE_WARNING_MS)
      .where(sql<SqlBool>`coalesce(disabled_reason, '') <> 'manual'`)
      .where(amongOwners("owner_id", ownerKeys))
      .orderBy("certificate_expires_at");
    return (await expiring.limit(MAX_ITEMS + 1).execute()).map((row) => {
      const at = row.certificate_expires_at as number;
      const ending = `${at > now ? "expires" : "expired"} on ${new Date(at).toISOString().slice(0, 10)}`;
      const problem = { count: 1, since: at - CERTIFICATE_WARNING_MS };
      // An item cannot name the operator as its owner, and an alert's endpoint must not fail without warning.
      if (row.owner_kind === "ops") return { ...problem, cause: `the operational endpoint ${row.public_id} ${ending}` };
      return { ...problem, endpointKey: row.id, cause: `its mutual TLS ${ending}` };
    });
  },

  async key_blocked(db, { ownerKeys }) {
    const problems: Problem[] = [];
    const theirs = db.selectFrom("endpoints").select("id").where(amongOwners("owner_id", ownerKeys));
    const blocks = db.selectFrom("blocks").selectAll();
    const ordered = (ownerKeys ? blocks.where("endpoint_id", "in", theirs) : blocks)
      .orderBy("endpoint_id")
      .orderBy("line_key")
      .orderBy("line_rank");
    for (let [key, line] = [0, ""]; problems.length <= MAX_ITEMS; ) {
      const first =
        (await ordered.where("endpoint_id", "=", key).where("line_key", ">", line).limit(1).executeTakeFirst()) ??
        (await ordered.where("endpoint_id", ">", key).limit(1).executeTakeFirst());
      if (!first) break;
      [key, line] = [first.endpoint_id, first.line_key];
      const message = db.selectFrom("messages").select("public_id").where("id", "=", first.message_id);
      const messageId = (await message.executeTakeFirst())?.public_id ?? "";
      const behind = db.selectFrom("pending").where("endpoint_id", "=", key).where("line_key", "=", line);
      const since = first.created_at;
      problems.push({ endpointKey: key, count: await count(db, behind), since, cause: null, messageId, line });
    }
    return problems;
  },

  async handler_missing(db, { now }) {
    return each(await findMissing(db, now), async (missing) => {
      const { endpointKey, pattern, since } = missing;
      return { endpointKey, count: await countWaiting(db, missing), since, cause: pattern, pattern };
    });
  },

  async deliveries_failed(db, { now, latest, ownerKeys }) {
    const last = failedAt(db, CURRENT_KEY).orderBy("message_id", "desc").limit(1);
    const shown = db.selectFrom("endpoints").select("id").where("id", "=", CURRENT_KEY).where("deleted_at", "is", null);
    const found = await skipScan<{ at: number | null; shown: number | null }>(
      db,
      { table: "deliveries", column: "endpoint_id", where: FAILED_DELIVERY, ownerKeys },
      { at: last.select("finished_at"), shown: shown.where("owner_kind", "<>", "ops") },
      MAX_CANDIDATES,
    );
    return each(
      latest(found, now - FAILURES_MS).filter((one) => one.shown !== null),
      async ({ key }) => {
        const failed = failedAt(db, key);
        const first = failed.select("message_id").orderBy("message_id").limit(1);
        const oldest = await db.selectFrom("messages").select("created_at").where("id", "=", first).executeTakeFirst();
        const newest = await failed.select("reason").orderBy("message_id", "desc").limit(1).executeTakeFirst();
        const [since, cause] = [oldest?.created_at ?? null, newest?.reason ?? null];
        return { endpointKey: key, count: await count(db, failed), since, cause };
      },
    );
  },

  async messages_invalid(db, { now, latest }) {
    const recent = db
      .selectFrom("messages")
      .where(INVALID)
      .where("public_id", ">=", firstIdAt("msg", now - REFUSALS_MS));
    const at = recent.select("created_at").where("owner_id", "=", CURRENT_KEY).orderBy("public_id", "desc").limit(1);
    const index = { table: "messages", column: "owner_id", where: INVALID } as const;
    return each(latest(await skipScan<{ at: number }>(db, index, { at }, MAX_CANDIDATES), 1), async ({ key }) => {
      const own = recent.where("owner_id", "=", key);
      const first = await own.select("public_id").orderBy("public_id").limit(1).executeTakeFirst();
      const last = await own.select(["public_id", "invalid"]).orderBy("public_id", "desc").limit(1).executeTakeFirst();
      const [since, cause] = [first ? timeOfId(first.public_id) : null, last?.invalid ?? null];
      return { ownerKey: key, count: await count(db, own), since, cause, messageId: last?.public_id ?? "" };
    });
  },

  async requests_rejected(db, { now, latest }) {
    const recent = db.selectFrom("rejections").where("public_id", ">=", firstIdAt("rej", now - REFUSALS_MS));
    const at = recent.select("created_at").where("owner_id", "=", CURRENT_KEY).orderBy("public_id", "desc").limit(1);
    const found = await skipScan<{ at: number }>(
      db,
      { table: "rejections", column: "owner_id" },
      { at },
      MAX_CANDIDATES,
    );
    return each(latest(found, 1), async ({ key }) => {
      const own = recent.where("owner_id", "=", key);
      const { total, since } = await own
        .select([sql<string>`sum(1 + omitted)`.as("total"), sql<number | null>`min(created_at)`.as("since")])
        .executeTakeFirstOrThrow();
      const last = await own.select("reason").orderBy("public_id", "desc").limit(1).executeTakeFirst();
      return { ownerKey: key, count: Number(total), since, cause: last?.reason ?? null };
    });
  },

  async outbox_refused(db) {
    const refused = db.selectFrom("outbox").where("refused_at", "is not", null);
    const first = await refused.select("refused_at").orderBy("refused_at").limit(1).executeTakeFirst();
    return first ? [{ count: await count(db, refused), since: first.refused_at, cause: null }] : [];
  },

  async input_failing(db, { now }) {
    const failing = (await allInputs(db)).filter((input) => stateOf(input, now) === "failing");
    return failing.map(({ name, error, readAt, updatedAt }) => ({
      count: 1,
      since: readAt ?? updatedAt,
      cause: `"${name}" cannot be read. ${error}`,
    }));
  },

  async reconciliation_failed(db, { now }) {
    const failed = failingReconcilers(db, now).select(["owner_id", "name", "cursor"]).orderBy("ran_at", "desc");
    return each(await failed.limit(MAX_ITEMS + 1).execute(), async ({ owner_id: ownerKey, name, cursor }) => {
      const runs = db.selectFrom("reconciliations").where("owner_id", "=", ownerKey).where("name", "=", name);
      const last = await runs.select("error").orderBy("public_id", "desc").limit(1).executeTakeFirst();
      return { ownerKey, count: 1, since: cursor, cause: `${name}: ${last?.error ?? "it was cut off"}` };
    });
  },
} satisfies Record<string, Finder>;

export type ProblemKind = keyof typeof FINDERS;
export type ProblemRecord = Labelled<Problem & { kind: ProblemKind }>;

/** These problems are an application's. The others are a source's, or belong to the whole installation. */
const OF_APPLICATIONS: ProblemKind[] = [
  "endpoint_failing",
  "endpoint_disabled",
  "certificate_expiring",
  "key_blocked",
  "deliveries_failed",
];

export const attention = {
  /** With `ownerKeys`, lists only the problems of those applications. */
  list: indexedScan(
    async (db, now: number, ownerKeys?: number[]): Promise<{ problems: ProblemRecord[]; truncated: boolean }> => {
      const problems: (Problem & { kind: ProblemKind })[] = [];
      let truncated = false;
      const latest: Latest = (found, since) => {
        truncated ||= found.length === MAX_CANDIDATES;
        return found.filter(({ at }) => (at ?? 0) >= since).sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
      };
      for (const [kind, find] of Object.entries(FINDERS) as [ProblemKind, Finder][]) {
        if (ownerKeys && !OF_APPLICATIONS.includes(kind)) continue;
        const found = await find(db, { now, latest, ownerKeys });
        truncated ||= found.length > MAX_ITEMS;
        problems.push(...found.slice(0, MAX_ITEMS).map((problem) => ({ ...problem, kind })));
      }
      return { problems: await labelAll(db, problems), truncated };
    },
  ),
};
