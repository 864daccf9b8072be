import { OPERATOR_POLICY } from "../../destinations/address-guard.js";
import type { AttemptControls, HandlerRunner } from "../../destinations/handler.js";
import { invalid } from "../../domain/errors.js";
import { OPERATIONS_ID } from "../../domain/records.js";
import {
  MATCHES_NO_TYPE,
  type OperationalEvents,
  type OperationalType,
  typesMatching,
} from "../../domain/reporting/operational-events.js";
import type { EndpointRules } from "../../endpoints/draft.js";
import { type HandlerOptions, Handlers } from "../../endpoints/handlers/handlers.js";
import type { Acceptor } from "../../engine/accepting/acceptor.js";
import type { Context } from "../../engine/context.js";
import { presentMessage } from "../../history/messages.js";
import { createOwnedResources, type OwnedResources } from "../../history/resources.js";
import type { Logger } from "../../runtime/logger.js";
import type { BackgroundJob, Loop } from "../../runtime/loop.js";
import type { LeasedRun } from "../../store/queue.js";
import { createAnnouncer } from "./announcer.js";

/** What a handler is given. Checking `type` narrows `data`. */
export type OperationalEvent<Types extends OperationalType = OperationalType> = {
  [Type in Types]: AttemptControls & {
    type: Type;
    data: OperationalEvents[Type];
    messageId: string;
    createdAt: Date;
    /** Counted from 1. */
    attempt: number;
  };
}[Types];

type Matching<Pattern> = Extract<OperationalType, Pattern extends `${infer Prefix}*` ? `${Prefix}${string}` : Pattern>;

/** The same calls without their first argument, since there is only one owner. */
type Ownerless<Calls> = {
  [Name in keyof Calls]: Calls[Name] extends (owner: string, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

/** Events about Hookwright's own work, and where they go. */
export interface Operations {
  readonly endpoints: Ownerless<OwnedResources["endpoints"]>;
  readonly messages: Ownerless<OwnedResources["messages"]>;
  readonly deliveries: Ownerless<OwnedResources["deliveries"]>;
  readonly attempts: Ownerless<OwnedResources["attempts"]>;
  /**
   * Runs `handler` for the events whose type matches `pattern`, such as `alert.key.blocked` or `alert.*`.
   * Throw to retry, or throw a `PermanentError` to fail for good.
   */
  handle<Pattern extends OperationalType | `${string}*`>(
    pattern: Pattern,
    handler: (event: OperationalEvent<Matching<Pattern>>) => unknown,
    options?: HandlerOptions,
  ): void;
  /** @internal For the routes that every owner has. */
  readonly owned: OwnedResources;
}

interface OperationsDeps extends Pick<EndpointRules, "signatureScheme"> {
  acceptor: Acceptor;
  runner: HandlerRunner;
  taskLoop: Pick<Loop, "wake">;
  log: Logger;
}

function ownerless<Calls extends object>(calls: Calls): Ownerless<Calls> {
  const entries = Object.entries(calls) as [string, (owner: string, ...rest: unknown[]) => unknown][];
  return Object.fromEntries(entries.map(([name, call]) => [name, call.bind(calls, OPERATIONS_ID)])) as Ownerless<Calls>;
}

function eventOf({ message, retriesMade, interruptions }: LeasedRun, controls: AttemptControls): OperationalEvent {
  return {
    ...controls,
    ...(JSON.parse(new TextDecoder().decode(message.body)) as Pick<OperationalEvent, "type" | "data">),
    messageId: message.id,
    createdAt: new Date(message.createdAt),
    attempt: retriesMade + interruptions + 1,
  } as OperationalEvent;
}

export function createOperations(
  context: Context,
  deps: OperationsDeps,
): { operations: Operations; jobs: BackgroundJob[] } {
  const { acceptor, runner, taskLoop, log, signatureScheme } = deps;
  const rules: EndpointRules = { kind: "ops", policy: OPERATOR_POLICY, signatureScheme };
  const owned = createOwnedResources(context, rules, taskLoop, presentMessage);
  const handlers = new Handlers(context, { runner, rules, log, taskLoop, eventOf });
  return {
    jobs: [handlers, createAnnouncer(context, acceptor, log)],
    operations: {
      owned,
      endpoints: ownerless(owned.endpoints),
      messages: ownerless(owned.messages),
      deliveries: ownerless(owned.deliveries),
      attempts: ownerless(owned.attempts),
      handle(pattern, handler, options) {
        if (typeof pattern === "string" && typesMatching([pattern]).length === 0)
          throw invalid(["pattern"], MATCHES_NO_TYPE);
        handlers.add(OPERATIONS_ID, pattern, handler, options);
      },
    },
  };
}
