import type { FastifyReply } from "fastify";
import { type Static, Type } from "typebox";
import { closed, nullable } from "../../../domain/schemas.js";
import type { PolledMessage } from "../../../history/polling/page.js";
import { ConsumerPollOptions, type PolledPage, PollOptions, SeekInput } from "../../../history/polling/pollers.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { Api } from "../../api.js";
import { callOptions, type TokenCheck } from "../../auth.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import { Text } from "../../wire/shapes.js";
import { SourceMessageOut } from "../../wire/source.js";
import type { OwnerRoutes } from "./owner.js";

const PollerPath = Type.Object({ owner_id: Text, poller_id: Text });
const ConsumerPath = Type.Object({ ...PollerPath.properties, consumer_id: Text });

const { eventType, ...SAME_NAME } = PollOptions.properties;
const { headers, query, provenance, resourceKey, version } = SourceMessageOut.properties;

const PolledMessageOut = closed(
  {
    ...MessageOut.properties,
    payloadBase64: Type.Optional(Type.String({ description: "The exact bytes, where payload cannot carry them." })),
    expired: Type.Boolean(),
    headers,
    query,
    provenance: nullable(provenance),
    resourceKey,
    version,
  },
  "PolledMessageOut",
);
const PollOut = closed({ data: Type.Array(PolledMessageOut), iterator: Text, done: Type.Boolean() }, "PollOut");

const SPACE = 0x20;

function polledOut(message: PolledMessage): Static<typeof PolledMessageOut> {
  const { body, format, expired, headers, query, provenance, resourceKey, version } = message;
  const out = { ...messageOut(message), expired, headers, query, provenance, resourceKey, version };
  // White space around a JSON value cannot be told from the reply's own.
  const padded = format !== "raw" && body && Math.min(body[0] ?? 0, body.at(-1) ?? 0) <= SPACE;
  return padded ? { ...out, payloadBase64: body.toString("base64") } : out;
}

export function pollerRoutes(api: Api, { pollers }: OwnedResources, owner: OwnerRoutes): void {
  const itsOwnToken: TokenCheck = (request, token) => {
    const { owner_id, poller_id } = request.params as Static<typeof PollerPath>;
    return pollers.authenticate(owner_id, poller_id, token);
  };
  const config = { alsoAdmits: [itsOwnToken] };

  const running = new Set<AbortController>();
  let closing = false;
  api.addHook("preClose", async () => {
    closing = true;
    for (const poll of running) poll.abort();
  });

  /** Ends the poll's wait when its client hangs up, or the server closes. */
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
    // A connection that was kept alive would hold up the closing.
    if (closing) reply.header("connection", "close");
    return { ...page, data: page.data.map(polledOut) };
  }

  api.get(
    `${owner.path}/poller/:poller_id`,
    {
      config,
      schema: {
        operationId: `${owner.operations}poller.poll`,
        summary: "Read a poller's messages, and acknowledge the page that gave the iterator",
        params: PollerPath,
        querystring: closed({ ...SAME_NAME, event_type: eventType }),
        response: { 200: PollOut },
      },
    },
    ({ params, query: { event_type, ...query } }, reply) =>
      answer(reply, (signal) =>
        pollers.poll(params.owner_id, params.poller_id, { ...query, eventType: event_type, signal }),
      ),
  );

  api.get(
    `${owner.path}/poller/:poller_id/consumer/:consumer_id`,
    {
      config,
      schema: {
        operationId: `${owner.operations}poller.consumerPoll`,
        summary: "Read a poller's messages from the last iterator that this consumer sent",
        params: ConsumerPath,
        querystring: ConsumerPollOptions,
        response: { 200: PollOut },
      },
    },
    ({ params, query }, reply) =>
      answer(reply, (signal) =>
        pollers.consumerPoll(params.owner_id, params.poller_id, params.consumer_id, { ...query, signal }),
      ),
  );

  api.post(
    `${owner.path}/poller/:poller_id/consumer/:consumer_id/seek`,
    {
      config,
      schema: {
        operationId: `${owner.operations}poller.consumerSeek`,
        summary: "Move a consumer to a time",
        params: ConsumerPath,
        body: SeekInput,
        response: { 200: closed({ iterator: Text }) },
      },
    },
    (request) => {
      const { owner_id, poller_id, consumer_id } = request.params;
      return pollers.seek(owner_id, poller_id, consumer_id, request.body, callOptions(request));
    },
  );
}
