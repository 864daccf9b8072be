import { type ErrorCode, HookwrightError, hasCode, messageOf, storable } from "../../domain/errors.js";
import type { OwnerRecord } from "../../domain/records.js";
import type { Acceptor } from "../../engine/accepting/acceptor.js";
import type { ContractCache } from "../../engine/accepting/contract-cache.js";
import type { Context } from "../../engine/context.js";
import type { Logger } from "../../runtime/logger.js";
import type { OutboxRow } from "../../store/shared/outbox/outbox.js";
import type { Applications } from "../applications.js";
import type { Prepared } from "../event.js";
import { withApplication } from "../inline-application.js";
import { refusalOfRepeat } from "./repeats.js";
import { fromRow } from "./rows.js";

const MAX_REASON = 1000;

/** These say nothing about the row, which stays to be tried again. */
const PASSING = new Set<ErrorCode>(["store_unavailable", "overloaded", "closed"]);

export interface RelayDeps extends Pick<Context, "store" | "clock" | "newId" | "diagnostics"> {
  acceptor: Pick<Acceptor, "accept">;
  catalogue: Pick<ContractCache, "fresh">;
  apps: Pick<Applications, "getOrCreate">;
  log: Logger;
  maxPayloadBytes: number;
}

type Parsed = Prepared & { app: string; key: number };
type Fault = [key: number, error: unknown];

const passes = (error: unknown): boolean => error instanceof HookwrightError && PASSING.has(error.code);

/** One application's part of a batch, on its way to the store. */
export interface Relaying {
  owner: OwnerRecord;
  /** Rejects if rows are left for a reason that may pass. */
  done: Promise<void>;
}

/**
 * Turns outbox rows into messages. The commit that stores a message removes its row, so each is relayed once.
 * Two processes may do so at once: each goes in the rows' order, and passes only what the other has stored.
 */
export function createRelayer(deps: RelayDeps): (rows: OutboxRow[]) => Promise<Relaying[]> {
  const { store, clock, newId, acceptor, catalogue, apps, log, maxPayloadBytes } = deps;

  async function setAside(key: number, error: unknown): Promise<void> {
    if (passes(error)) throw error;
    await store.outbox.refuse(key, storable(messageOf(error), MAX_REASON), clock.now());
    deps.diagnostics.announceError("app", error);
    // Without the reason, which may quote the data.
    log.warn({ row: key }, "an outbox row was refused");
  }

  async function setAllAside(faults: Fault[]): Promise<void> {
    const results = await Promise.allSettled(faults.map((fault) => setAside(...fault)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** Rows keep their order only if they all go by one name for their application, and none waits to look it up. */
  async function ownersOf(parsed: Parsed[]): Promise<Map<string, PromiseSettledResult<OwnerRecord>>> {
    const refs = [...new Set(parsed.map(({ app }) => app))];
    const owners = await Promise.allSettled(
      refs.map((ref) =>
        withApplication(
          apps,
          ref,
          parsed.filter(({ app }) => app === ref),
          () => store.owners.get("app", ref),
        ),
      ),
    );
    return new Map(owners.map((owner, index) => [refs[index] as string, owner]));
  }

  /**
   * One application's rows commit together, so that none can pass an earlier one that met a passing fault. Halving finds
   * a row that cannot be stored. Resolves to false if what follows must wait.
   */
  async function acceptInOrder(owner: OwnerRecord, rows: Parsed[], faults: Fault[]): Promise<boolean> {
    const [first, messages] = [rows[0] as Parsed, rows.map(({ message }) => message)];
    const eventIds = messages.flatMap(({ dedupeKey }) => dedupeKey ?? []);
    try {
      if (new Set(eventIds).size === eventIds.length)
        await acceptor.accept(
          owner.id,
          messages,
          null,
          rows.map(({ key }) => key),
        );
      // With no sequence, some row was repeated, locked, or relayed by another process.
      if (first.message.sequence > 0 || rows.length === 1) return true;
    } catch (error) {
      if (rows.length === 1 && hasCode(error, "conflict")) {
        const refusal = await refusalOfRepeat(store.messages, owner, first.message);
        if (refusal) faults.push([first.key, refusal]);
        else await store.outbox.drop(first.key);
        return true;
      }
      if (passes(error) || rows.length === 1) {
        faults.push([first.key, error]);
        return !passes(error);
      }
    }
    const half = rows.length >> 1;
    return (await acceptInOrder(owner, rows.slice(0, half), faults)) && acceptInOrder(owner, rows.slice(half), faults);
  }

  async function relayFor(owner: OwnerRecord, rows: Parsed[]): Promise<void> {
    const faults: Fault[] = [];
    await acceptInOrder(owner, rows, faults);
    await setAllAside(faults);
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
    // By a stale copy, some rows would be judged again sooner than others, and lose their order.
    if (parsed.length > 0) await catalogue.fresh();
    const owners = await ownersOf(parsed);
    const groups = new Map<number, { owner: OwnerRecord; rows: Parsed[] }>();
    for (const row of parsed) {
      const found = owners.get(row.app) as PromiseSettledResult<OwnerRecord>;
      if (found.status === "rejected") faults.push([row.key, found.reason]);
      else if (groups.has(found.value.key)) groups.get(found.value.key)?.rows.push(row);
      else groups.set(found.value.key, { owner: found.value, rows: [row] });
    }
    await setAllAside(faults);
    return [...groups.values()].map((group) => ({ owner: group.owner, done: relayFor(group.owner, group.rows) }));
  };
}
