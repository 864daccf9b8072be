import type { Placement } from "../../../domain/routing/placement.js";
import type { Acceptance } from "../../accepting.js";
import type { NewAttempt, NextState, Outcome } from "../../queue.js";
import { MESSAGE_COLUMNS } from "../../shared/message-columns.js";
import type { RoutedRow, RowAcceptance } from "../queue/accept.js";
import type { StoreRequest } from "./calls.js";

// Structured cloning spends most of its time on objects and their keys. So the two calls that every message makes cross
// to the writer as plain values in one list, at a quarter of the cost. Each function that packs must agree on order
// with the one that unpacks.

const [OTHER, ACCEPT, SETTLE] = [0, 1, 2];

type Next = <T>() => T;

function packAcceptance(
  out: unknown[],
  { ownerKey, ownerVersion, group, catalogue, node, outboxKeys, idempotency, entry, messages }: Acceptance,
): void {
  out.push(ACCEPT, ownerKey, ownerVersion, node, catalogue, outboxKeys, idempotency?.key ?? null);
  if (idempotency) out.push(idempotency.fingerprint, idempotency.now);
  out.push(group, entry, messages.length);
  for (const { message, waiting, leased, placed } of messages) {
    for (const column of MESSAGE_COLUMNS) out.push(column.of(message));
    out.push(message.dedupeKey, waiting.length, ...waiting, leased.length, ...leased, placed?.length ?? 0);
    if (placed)
      for (const { endpointKey, topic, line, rank, fed, tenant, burst } of placed)
        out.push(endpointKey, topic, line, rank, fed, tenant, burst);
  }
}

function list<T>(next: Next, item: (next: Next) => T): T[] {
  const items: T[] = [];
  for (let count = next<number>(); count > 0; count--) items.push(item(next));
  return items;
}

const unpackKey = (next: Next): number => next();

const unpackPlacement = (next: Next): Placement => ({
  endpointKey: next(),
  topic: next(),
  line: next(),
  rank: next(),
  fed: next(),
  tenant: next(),
  burst: next(),
});

function unpackMessage(next: Next): RoutedRow {
  return {
    values: MESSAGE_COLUMNS.map(next),
    dedupeKey: next(),
    waiting: list(next, unpackKey),
    leased: list(next, unpackKey),
    placed: list(next, unpackPlacement),
  };
}

function unpackAcceptance(next: Next): RowAcceptance {
  const [ownerKey, ownerVersion, node] = [next<number>(), next<number>(), next<number | null>()];
  const [catalogue, outboxKeys, key] = [next<number | null>(), next<number[] | null>(), next<string | null>()];
  const idempotency = key === null ? null : { key, fingerprint: next<string>(), now: next<number>() };
  return {
    ownerKey,
    ownerVersion,
    catalogue,
    node,
    outboxKeys,
    idempotency,
    group: next(),
    entry: next(),
    messages: list(next, unpackMessage),
  };
}

const DELIVERED: NextState = { kind: "delivered" };

function packOutcome(out: unknown[], o: Outcome): void {
  out.push(SETTLE, o.messageKey, o.endpointKey, o.run, o.node, o.inLine, o.notice, o.now, o.revision, o.disableAfterMs);
  out.push(o.next.kind === "delivered" ? null : o.next, o.attempts.length);
  for (const a of o.attempts) {
    out.push(a.id, a.url, a.startedAt, a.durationMs, a.payloadBytes, a.statusCode, a.response, a.error);
    out.push(a.transformed, a.downgradedTo);
  }
}

function unpackAttempt(next: Next): NewAttempt {
  return {
    id: next(),
    url: next(),
    startedAt: next(),
    durationMs: next(),
    payloadBytes: next(),
    statusCode: next(),
    response: next(),
    error: next(),
    transformed: next(),
    downgradedTo: next(),
  };
}

function unpackOutcome(next: Next): Outcome {
  return {
    messageKey: next(),
    endpointKey: next(),
    run: next(),
    node: next(),
    inLine: next(),
    notice: next(),
    now: next(),
    revision: next(),
    disableAfterMs: next(),
    next: next<NextState | null>() ?? DELIVERED,
    attempts: list(next, unpackAttempt),
  };
}

export function pack(calls: readonly StoreRequest[]): unknown[] {
  const out: unknown[] = [calls.length];
  for (const call of calls) {
    const [name, args] = call;
    if (name === "messages.accept") packAcceptance(out, args[0] as Acceptance);
    else if (name === "queue.settle") packOutcome(out, args[0] as Outcome);
    else out.push(OTHER, call);
  }
  return out;
}

export function unpack(packed: readonly unknown[]): StoreRequest[] {
  let at = 0;
  const next = <T>(): T => packed[at++] as T;
  return list(next, (): StoreRequest => {
    const kind = next<number>();
    if (kind === OTHER) return next();
    return kind === ACCEPT ? ["messages.accept", [unpackAcceptance(next)]] : ["queue.settle", [unpackOutcome(next)]];
  });
}
