import type { Static } from "typebox";
import { invalid } from "../../domain/errors.js";
import { type CallOptions, idempotencyFor } from "../../domain/idempotency.js";
import { type EndpointRecord, modeOf, OPERATIONS_ID } from "../../domain/records.js";
import {
  type Alert,
  type OperationalEvents,
  type OperationalType,
  typesMatching,
} from "../../domain/reporting/operational-events.js";
import { closed, maybe, Name } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import { sendToOne, testMessage } from "../../endpoints/test-events.js";
import type { Acceptor } from "../../engine/accepting/acceptor.js";
import type { Context } from "../../engine/context.js";
import { type Message, presentMessage } from "../../history/messages.js";

const ExampleChoice = closed({ type: maybe(Name) });
const checkChoice = checker(ExampleChoice);

export interface OperationalExamples {
  /**
   * Sends a made-up operational event to this endpoint alone, with `test: true` beside its `type` and `data`. The
   * default type is the first that the endpoint subscribes to.
   *
   * @example
   * await hooks.operations.endpoints.sendExample("on-call", { type: "alert.endpoint.failing" });
   */
  sendExample(endpoint: string, example?: Static<typeof ExampleChoice>, options?: CallOptions): Promise<Message>;
}

/** The ids name nothing, so a receiver that acts on an example can change nothing real. */
function examplesAt(time: string): OperationalEvents {
  const endpoint = { endpointId: "ep_example", endpointUid: "example" };
  const app = { appId: "app_example", appUid: "example" };
  const source = { sourceId: "src_example", sourceUid: "example" };
  const ofApp = { ...app, ...endpoint };
  const ofSource = { ...source, ...endpoint };
  const msgId = "msg_example";
  const job = { ...source, name: "example", reconciliationId: "rec_example" };
  const disabling = { failSince: time, trigger: "automatic" } as const;
  const lastAttempt = { id: "atmpt_example", responseStatusCode: 500, timestamp: time };
  const failed = { endpointId: endpoint.endpointId, msgId, msgEventId: null, lastAttempt };
  const recovered = { ...failed, lastAttempt: { ...lastAttempt, responseStatusCode: 200 } };
  const alert = <Item>(item: Item): Alert<Item> => ({
    count: 1,
    since: time,
    until: time,
    reasons: {},
    items: [{ ...item, count: 1 }],
    truncated: false,
  });
  return {
    "alert.delivery.failed": alert({ ...ofApp, msgId }),
    "alert.endpoint.failing": alert({ ...ofApp, failingSince: time }),
    "alert.endpoint.recovered": alert(ofApp),
    "alert.endpoint.disabled": alert(ofApp),
    "alert.key.blocked": alert({ ...ofApp, orderingKey: "example", msgId }),
    "alert.handler.missing": alert({ ...ofSource, pattern: "example.*" }),
    "alert.outbox.refused": alert({ rowId: "0" }),
    "alert.reconciliation.gaps": alert(job),
    "alert.reconciliation.failed": alert(job),
    "message.attempt.failing": { ...app, ...failed },
    "message.attempt.exhausted": { ...app, ...failed },
    "message.attempt.recovered": { ...app, ...recovered },
    "ingest.message.attempt.failing": { ...source, ...failed },
    "ingest.message.attempt.exhausted": { ...source, ...failed },
    "ingest.message.attempt.recovered": { ...source, ...recovered },
    "endpoint.created": ofApp,
    "endpoint.updated": ofApp,
    "endpoint.deleted": ofApp,
    "endpoint.enabled": ofApp,
    "endpoint.disabled": { ...ofApp, ...disabling },
    "ingest.endpoint.disabled": { ...ofSource, ...disabling },
    "background_task.finished": {
      taskId: "qtask_example",
      task: "endpoint.recover",
      status: "finished",
      data: { messagesSent: 1 },
    },
  };
}

/** A handler is found by its pattern, so an event of any other type would wait for ever. */
function typeFor(endpoint: EndpointRecord, wanted: string | null | undefined): OperationalType {
  const subscribed = typesMatching(endpoint.settings.eventTypes);
  const handled = modeOf(endpoint) === "handled";
  const allowed = handled ? subscribed : [...subscribed, ...typesMatching(null)];
  const type = allowed.find((name) => name === (wanted ?? name));
  if (type) return type;
  throw invalid(["type"], handled ? "is not one that this endpoint has a handler for" : "is not an operational event");
}

export function createOperationalExamples(context: Context, acceptor: Acceptor): OperationalExamples {
  const { clock } = context;
  return {
    async sendExample(ref, example = {}, options = {}) {
      const wanted = checkChoice(example).type;
      const idempotency = idempotencyFor(options, `operations.sendExample ${ref}`, clock.now(), () => [wanted ?? ""]);
      const record = await sendToOne({ ...context, acceptor }, [OPERATIONS_ID, ref], idempotency, (endpoint) => {
        const type = typeFor(endpoint, wanted);
        const data = examplesAt(new Date(clock.now()).toISOString())[type];
        return testMessage(context, type, JSON.stringify({ type, data, test: true }));
      });
      return presentMessage(record);
    },
  };
}
