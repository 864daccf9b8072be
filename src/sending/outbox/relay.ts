import { Loop } from "../../delivery/loop.js";
import { Turn } from "../../delivery/turn.js";
import { type ErrorCode, HookwrightError, hasCode, messageOf } from "../../domain/errors.js";
import type { Logger } from "../../domain/logger.js";
import { MIB, SECOND } from "../../domain/quantities.js";
import type { Context } from "../../messages/context.js";
import type { OutboxRow } from "../../store/shared/outbox.js";
import type { Admit } from "../admit.js";
import { fromRow } from "./rows.js";

const POLL_MS = 75;
const BATCH = { limit: 500, maxBytes: 8 * MIB };
const PEEK = { limit: 1, maxBytes: 1, maxDataBytes: 0 };
const MAX_REASON = 1000;

/** These say nothing about the row, which stays to be tried again. */
const PASSING = new Set<ErrorCode>(["store_unavailable", "overloaded", "closed"]);

interface RelayDeps extends Pick<Context, "store" | "clock" | "newId"> {
  admit: Admit;
  log: Logger;
  maxPayloadBytes: number;
}

/** Turns outbox rows into messages. The commit that stores a message removes its row, so each is relayed once. */
export function createRelay({ store, clock, newId, admit, log, maxPayloadBytes }: RelayDeps): {
  loop: Loop;
  release(): Promise<void>;
} {
  // One process at a time keeps rows in their order.
  const turn = new Turn(store.turns, clock, "relay", SECOND);

  async function relay(row: OutboxRow): Promise<void> {
    try {
      const prepared = fromRow(row, clock.now(), newId, maxPayloadBytes);
      await admit(prepared.app, [prepared], null, row.key);
    } catch (error) {
      if (error instanceof HookwrightError && PASSING.has(error.code)) throw error;
      if (hasCode(error, "conflict")) return store.outbox.drop(row.key);
      await store.outbox.refuse(
        row.key,
        messageOf(error).slice(0, MAX_REASON).toWellFormed().replaceAll("\0", "\ufffd"),
        clock.now(),
      );
      // Without the reason, which may quote the data.
      log.warn({ row: row.key }, "an outbox row was refused");
    }
  }

  async function step(): Promise<number> {
    if (!turn.held && ((await store.outbox.waiting(PEEK)).length === 0 || !(await turn.take()))) return POLL_MS;
    const rows = await store.outbox.waiting({ ...BATCH, maxDataBytes: maxPayloadBytes });
    const failure = (await Promise.allSettled(rows.map(relay))).find((result) => result.status === "rejected");
    if (failure) throw failure.reason;
    return rows.length === 0 ? POLL_MS : 0;
  }

  return { loop: new Loop("relay", step, log), release: turn.release };
}
