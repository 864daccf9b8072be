import { type ErrorCode, HookwrightError, hasCode, messageOf, storable } from "../../domain/errors.js";
import type { OwnerRecord } from "../../domain/records.js";
import type { OutboxRow } from "../../store/shared/outbox/outbox.js";
import type { SendingContext } from "../context.js";
import type { Prepared } from "../event.js";
import { withApplication } from "../inline-application.js";
import { refusalOfRepeat } from "./repeats.js";
import { fromRow, MAX_REASON } from "./rows.js";

/** These errors are not the row's fault, so the row stays in the outbox to be tried again. */
const TRANSIENT = new Set<ErrorCode>(["store_unavailable", "overloaded", "closed"]);

type Parsed = Prepared & { app: string; key: number };
type Group = { owner: OwnerRecord; rows: Parsed[] };
type Fault = [key: number, error: unknown];

const isTransient = (error: unknown): boolean => error instanceof HookwrightError && TRANSIENT.has(error.code);

/** One application's rows from a batch, while they are being stored. */
export interface Relaying {
  owner: OwnerRecord;
  /** Rejects if a transient error has left some of the rows in the outbox. */
  done: Promise<void>;
}

/**
 * Turns outbox rows into messages. The commit that stores a message also deletes its row, so no row is relayed twice.
 * Two processes may relay at the same time: each goes in the rows' order, and skips only what the other has stored.
 */
export function createRelayer(context: SendingContext): (rows: OutboxRow[]) => Promise<Relaying[]> {
  const { store, clock, newId, acceptor, contractCache, log, maxPayloadBytes } = context;

  async function refuse(key: number, error: unknown): Promise<void> {
    if (isTransient(error)) throw error;
    await store.outbox.refuse(key, storable(messageOf(error), MAX_REASON), clock.now());
    context.diagnostics.announceError("app", error);
    // The log leaves out the reason, because it may quote the row's data.
    log.warn({ row: key }, "an outbox row was refused");
  }

  async function refuseAll(faults: Fault[]): Promise<void> {
    const results = await Promise.allSettled(faults.map((fault) => refuse(...fault)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /**
   * Groups rows by application, in their order. Rows may name one application both by id and by uid, so every name is
   * looked up before any row is stored. A row whose application cannot be found is added to `faults`.
   */
  async function byOwner(parsed: Parsed[], faults: Fault[]): Promise<Group[]> {
    const refs = [...new Set(parsed.map(({ app }) => app))];
    const lookups = refs.map((ref) => {
      const rows = parsed.filter(({ app }) => app === ref);
      return withApplication(context, ref, rows, () => store.owners.get("app", ref));
    });
    const owners = new Map((await Promise.allSettled(lookups)).map((owner, index) => [refs[index], owner]));
    const groups = new Map<number, Group>();
    for (const row of parsed) {
      const found = owners.get(row.app) as PromiseSettledResult<OwnerRecord>;
      if (found.status === "rejected") faults.push([row.key, found.reason]);
      else if (groups.has(found.value.key)) groups.get(found.value.key)?.rows.push(row);
      else groups.set(found.value.key, { owner: found.value, rows: [row] });
    }
    return [...groups.values()];
  }

  /**
   * Commits one application's rows together, so that no row overtakes an earlier one that met a transient error. If the
   * commit fails, the rows are tried in halves, to find the one that cannot be stored. Resolves to false if later rows
   * must wait.
   */
  async function acceptInOrder(owner: OwnerRecord, rows: Parsed[], faults: Fault[]): Promise<boolean> {
    const [first, messages] = [rows[0] as Parsed, rows.map(({ message }) => message)];
    const keys = rows.map(({ key }) => key);
    const eventIds = messages.flatMap(({ dedupeKey }) => dedupeKey ?? []);
    try {
      if (new Set(eventIds).size === eventIds.length) await acceptor.accept(owner.id, messages, null, keys);
      // If no sequence was assigned, some row was a repeat, was locked, or has been relayed by another process.
      if (first.message.sequence > 0 || rows.length === 1) return true;
    } catch (error) {
      if (rows.length === 1 && hasCode(error, "conflict")) {
        const refusal = await refusalOfRepeat(store.messages, owner, first.message);
        if (refusal) faults.push([first.key, refusal]);
        else await store.outbox.drop(first.key);
        return true;
      }
      if (isTransient(error) || rows.length === 1) {
        faults.push([first.key, error]);
        return !isTransient(error);
      }
    }
    const half = rows.length >> 1;
    return (await acceptInOrder(owner, rows.slice(0, half), faults)) && acceptInOrder(owner, rows.slice(half), faults);
  }

  async function relayFor({ owner, rows }: Group): Promise<void> {
    const faults: Fault[] = [];
    await acceptInOrder(owner, rows, faults);
    await refuseAll(faults);
  }

  return async (rows) => {
    const parsed: Parsed[] = [];
    const faults: Fault[] = [];
    for (const row of rows) {
      try {
        parsed.push({ key: row.key, ...fromRow(row, clock.now(), newId, maxPayloadBytes) });
      } catch (error) {
        faults.push([row.key, error]);
      }
    }
    // The cached versions are refreshed first. With a stale copy, rows would be judged again at different times and
    // lose their order.
    if (parsed.length > 0) await contractCache.fresh();
    const groups = await byOwner(parsed, faults);
    await refuseAll(faults);
    return groups.map((group) => ({ owner: group.owner, done: relayFor(group) }));
  };
}
