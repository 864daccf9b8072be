import { hrtime } from "node:process";
import { type ErrorCode, HookwrightError, type Issue, messageOf } from "../../../domain/errors.js";

// These types pass between the host's thread and a database thread.

export interface ThreadData {
  path: string;
  role: "writer" | "reader";
  mayMigrate: boolean;
}

/** A call's name includes its group, as in `messages.accept`, because two groups may have a method of one name. */
export type StoreRequest = [name: string, args: unknown[]];

export interface Batch {
  packedCalls: unknown[];
  /** The batch may wait for another connection's lock until this time, by `sharedNow`. */
  deadline: number;
}

/** Gives a monotonic time that all threads agree on. */
export function sharedNow(): number {
  return Number(hrtime.bigint()) / 1e6;
}

export type ToThread = Batch | "close";

/** An error crosses between threads in this form, because structured cloning drops its class and its own fields. */
export interface Failure {
  code: ErrorCode | null;
  message: string;
  issues: readonly Issue[];
  /** This describes an error that is not ours. The log leaves out its message, and shows these fields. */
  origin?: { name: string; code: unknown; stack: string | undefined } | undefined;
}

/** A reply is an operation's result as it is, or its failure under a name that no result has. */
export type Reply = unknown;

export function isFailed(reply: Reply): reply is { threadFailure: Failure } {
  return typeof reply === "object" && reply !== null && "threadFailure" in reply;
}

/** One array of replies answers each batch, in order. */
export type FromThread = Reply[] | Signal;

/**
 * `changed` means that another connection has committed, and `uncertain` that a commit of ours which was reported as
 * failed may have happened.
 */
export type Signal = "changed" | "uncertain";

/** A role is a thread's connection, for writing or for reading. */
export interface Role {
  /** Gives a reply for each call, and never rejects. */
  run(calls: StoreRequest[], deadline: number): Promise<Reply[]>;
  close(): void;
}

export function failed(error: unknown): { threadFailure: Failure } {
  const known = error instanceof HookwrightError ? error : undefined;
  const origin =
    !known && error instanceof Error
      ? { name: error.name, code: Reflect.get(error, "code"), stack: error.stack }
      : undefined;
  return {
    threadFailure: { code: known?.code ?? null, message: messageOf(error), issues: known?.issues ?? [], origin },
  };
}

export function toError({ code, message, issues, origin }: Failure): Error {
  return code ? new HookwrightError(code, message, { issues }) : Object.assign(new Error(message), origin);
}
