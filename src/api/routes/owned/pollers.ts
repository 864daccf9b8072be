import type { FastifyReply } from "fastify";
import { type Static, Type } from "typebox";
import { closed, nullable } from "../../../domain/schemas.js";
import type { PolledMessage } from "../../../history/polling/page.js";
import { ConsumerPollOptions, type PolledPage, PollOptions, SeekInput } from "../../../history/polling/pollers.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { needing } from "../../redaction.js";
import type { OwnedRoute } from "../../route.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import { Text } from "../../wire/shapes.js";
import { SourceMessageOut } from "../../wire/source.js";

const { eventType, ...SAME_NAME } = PollOptions.properties;
const { headers, query, provenance, account, resourceKey, version } = SourceMessageOut.properties;

export const PolledMessageOut = closed(
  {
    ...MessageOut.properties,
    payloadBase64: Type.Optional(
      needing("payloads", Type.String({ description: "The exact bytes, where payload cannot carry them." })),
    ),
    expired: Type.Boolean(),
    headers,
    query,
    provenance: nullable(provenance),
    account,
    resourceKey,
    version,
  },
  "PolledMessageOut",
);
const PollOut = closed({ data: Type.Array(PolledMessageOut), iterator: Text, done: Type.Boolean() }, "PollOut");

const SPACE = 0x20;

function polledOut(message: PolledMessage): Static<typeof PolledMessageOut> {
  const { body, format, expired, headers, query, provenance, account, resourceKey, version } = message;
  const out = { ...messageOut(message), expired, headers, query, provenance, account, resourceKey, version };
  // A reader cannot tell white space around a JSON payload from the reply's own, so it gets the exact bytes as well.
  const padded = format !== "raw" && body && Math.min(body[0] ?? 0, body.at(-1) ?? 0) <= SPACE;
  return padded ? { ...out, payloadBase64: body.toString("base64") } : out;
}

export function pollerRoutes(route: OwnedRoute, api: Api): void {
  const running = new Set<AbortController>();
  let closing = false;
  api.addHook("preClose", async () => {
    closing = true;
    for (const poll of running) poll.abort();
  });

  /** Runs a poll, and ends its wait when its client hangs up, or the server closes. */
  async function answer(
    reply: FastifyReply,
    poll: (signal: AbortSignal) => Promise<PolledPage>,
  ): Promise<Static<typeof PollOut>> {
    const controller = new AbortController();
    if (closing || reply.raw.destroyed) controller.abort();
    reply.raw.once("close", () => controller.abort());
    running.add(controller);
    const page = await poll(controller.signal).finally(() => running.delete(controller));
    reply.header("cache-control", "no-store");
    // A connection that is kept alive would hold up the server's closing.
    if (closing) reply.header("connection", "close");
    return { ...page, data: page.data.map(polledOut) };
  }

  route("GET /poller/:poller_id", {
    id: "poller.poll",
    summary: "Read a poller's messages, and acknowledge the page that gave the iterator",
    access: "payloads",
    poller: true,
    query: closed({ ...SAME_NAME, event_type: eventType }),
    response: { 200: PollOut },
    handler: ({ owned, params, query: { event_type, ...query } }, reply) =>
      answer(reply, (signal) =>
        owned.pollers.poll(params.owner_id, params.poller_id, { ...query, eventType: event_type, signal }),
      ),
  });

  route("GET /poller/:poller_id/consumer/:consumer_id", {
    id: "poller.consumerPoll",
    summary: "Read a poller's messages from the last iterator that this consumer sent",
    access: "payloads",
    poller: true,
    query: ConsumerPollOptions,
    response: { 200: PollOut },
    handler: ({ owned, params, query }, reply) =>
      answer(reply, (signal) =>
        owned.pollers.consumerPoll(params.owner_id, params.poller_id, params.consumer_id, { ...query, signal }),
      ),
  });

  route("POST /poller/:poller_id/consumer/:consumer_id/seek", {
    id: "poller.consumerSeek",
    summary: "Move a consumer to a time",
    access: "payloads",
    poller: true,
    body: SeekInput,
    response: { 200: closed({ iterator: Text }) },
    handler: (request) => {
      const { owner_id, poller_id, consumer_id } = request.params;
      return request.owned.pollers.seek(owner_id, poller_id, consumer_id, request.body, callOptions(request));
    },
  });
}
