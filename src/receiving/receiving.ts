import { type Network, OPERATOR_POLICY } from "../destinations/address-guard.js";
import type { HandlerRunner } from "../destinations/handler.js";
import type { Sender } from "../destinations/http/sender.js";
import type { Page } from "../domain/paging.js";
import type { EndpointRules } from "../endpoints/draft.js";
import { Handlers } from "../endpoints/handlers/handlers.js";
import type { Acceptor } from "../engine/accepting/acceptor.js";
import type { Context } from "../engine/context.js";
import type { PageOptions } from "../history/deliveries.js";
import { createOwnedResources, type OwnedResources } from "../history/resources.js";
import type { BodyBudget } from "../runtime/bodies/budget.js";
import type { Logger } from "../runtime/logger.js";
import type { Loop } from "../runtime/loop.js";
import { eventOf } from "./handlers/event.js";
import { Inboxes } from "./ingest/inboxes.js";
import { createIngest, type Ingest } from "./ingest/ingest.js";
import { createRejectionLog, type Rejection } from "./ingest/rejections.js";
import { listReconciliations, type Reconciliation } from "./reconciling/history.js";
import { Reconciler } from "./reconciling/reconciler.js";
import { presentSourceMessage, type SourceMessage } from "./sources/source-message.js";
import { createSources, type SourceCalls } from "./sources/sources.js";

/** Sources, and what they own. Each log keeps a source's last 1,000 entries, and lists the newest first. */
export interface Sources extends SourceCalls, OwnedResources<SourceMessage> {
  readonly rejections: { list(source: string, options?: PageOptions): Promise<Page<Rejection>> };
  readonly reconciliations: { list(source: string, options?: PageOptions): Promise<Page<Reconciliation>> };
}

export interface Receiving {
  sources: Sources;
  ingest: Ingest;
  handlers: Handlers;
  reconciler: Reconciler;
}

interface ReceivingDeps {
  acceptor: Acceptor;
  bodies: BodyBudget;
  runner: HandlerRunner;
  /** Under the operator's address policy. */
  sender: Sender;
  taskLoop: Pick<Loop, "wake">;
  pruner: Pick<Loop, "wake">;
  log: Logger;
  publicUrl(): string | null;
  settings: Pick<EndpointRules, "signatureScheme"> & { trustProxy: readonly Network[]; maxInboundBytes: number };
}

export function createReceiving(context: Context, deps: ReceivingDeps): Receiving {
  const { acceptor, runner, sender, taskLoop, log, publicUrl, settings } = deps;
  const rules: EndpointRules = { kind: "src", policy: OPERATOR_POLICY, signatureScheme: settings.signatureScheme };
  const inboxes = new Inboxes(context, acceptor);
  const rejections = createRejectionLog(context, log);
  const handlers = new Handlers(context, { runner, rules, log, taskLoop, eventOf });
  const reconciler = new Reconciler(context, { inboxes, sender, log });

  function changed(): void {
    handlers.loop.wake();
    reconciler.sourcesChanged();
  }

  return {
    handlers,
    reconciler,
    ingest: createIngest({
      ...settings,
      bodies: deps.bodies,
      inboxes,
      rejections,
      clock: context.clock,
      diagnostics: context.diagnostics,
      log,
      publicUrl,
    }),
    sources: {
      ...createSources(context, { publicUrl, changed, pruner: deps.pruner }),
      ...createOwnedResources(context, rules, taskLoop, presentSourceMessage),
      rejections: { list: rejections.list },
      reconciliations: { list: (source, options) => listReconciliations(context, source, options) },
    },
  };
}
