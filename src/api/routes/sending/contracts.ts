import { Type } from "typebox";
import { formatSize } from "../../../domain/quantities.js";
import { closed, Name } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import type { Hookwright } from "../../../hookwright.js";
import { ExampleInput } from "../../../sending/contracts/examples.js";
import { ImportedType, MAX_SPEC_LENGTH, OpenApiImport } from "../../../sending/contracts/openapi-import.js";
import { EVENT_FIELDS } from "../../../sending/event.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { HttpError } from "../../errors.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import { EndpointPath, EventTypePath, NoContent, NullableText, OwnerPath, pageOut, Text } from "../../wire/shapes.js";

const VersionPath = Type.Object({ event_type_name: Name, version: Text });

const VersionOut = closed({ version: Text, retired: Type.Boolean(), endpoints: Type.Integer() }, "VersionOut");
const PinnedEndpointOut = closed(
  {
    id: Text,
    uid: NullableText,
    appId: Text,
    appUid: NullableText,
    apiVersion: NullableText,
    disabled: Type.Boolean(),
  },
  "PinnedEndpointOut",
);
const ImportOut = closed({
  data: closed({
    modified: Type.Array(Text),
    archived: Type.Array(Text),
    to_modify: Type.Optional(Type.Array(ImportedType)),
  }),
});
const { type: eventType, ...EXAMPLE_FIELDS } = ExampleInput.properties;

export function contractRoutes(api: Api, { eventTypes, endpoints, messages }: Hookwright): void {
  api.get(
    "/event-type/:event_type_name/version",
    {
      schema: {
        operationId: "eventType.listVersions",
        summary: "Count the endpoints on each version of an event type",
        params: EventTypePath,
        response: { 200: closed({ data: Type.Array(VersionOut) }) },
      },
    },
    async ({ params }) => ({ data: await eventTypes.listVersions(params.event_type_name) }),
  );

  api.get(
    "/event-type/:event_type_name/version/:version/endpoint",
    {
      schema: {
        operationId: "eventType.listEndpoints",
        summary: "List the endpoints that are on a version",
        params: VersionPath,
        querystring: PageOptions,
        response: { 200: pageOut(PinnedEndpointOut) },
      },
    },
    ({ params, query }) => eventTypes.listEndpoints(params.event_type_name, params.version, query),
  );

  api.post(
    "/event-type/:event_type_name/version/:version/retire",
    {
      schema: {
        operationId: "eventType.retireVersion",
        summary: "Retire a version that no endpoint is on",
        params: VersionPath,
        body: closed({}),
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      await eventTypes.retireVersion(request.params.event_type_name, request.params.version, callOptions(request));
      reply.code(204);
    },
  );

  api.post(
    "/event-type/import/openapi",
    {
      // As a string, a document grows by its escapes.
      bodyLimit: 2 * MAX_SPEC_LENGTH,
      config: { ownLimit: `An OpenAPI document may be ${formatSize(MAX_SPEC_LENGTH)}.` },
      schema: {
        operationId: "eventType.importOpenapi",
        summary: "Create or change event types from an OpenAPI document's webhooks",
        body: OpenApiImport,
        response: { 200: ImportOut },
      },
    },
    async (request) => {
      // Svix's SDKs promise a 400 for this.
      if (!!request.body.spec === (typeof request.body.specRaw === "string"))
        throw new HttpError(400, "bad_request", "Give exactly one of spec and specRaw.");
      const { toModify, ...names } = await eventTypes.importOpenapi(request.body, callOptions(request));
      return { data: { ...names, to_modify: toModify ?? undefined } };
    },
  );

  api.post(
    "/app/:owner_id/endpoint/:endpoint_id/send-example",
    {
      schema: {
        operationId: "endpoint.sendExample",
        summary: "Send an example of an event type to one endpoint",
        params: EndpointPath,
        body: closed({ eventType, ...EXAMPLE_FIELDS }, "EventExampleIn"),
        response: { 200: MessageOut },
      },
    },
    async (request) => {
      const { owner_id, endpoint_id } = request.params;
      const { eventType: type, ...fields } = request.body;
      return messageOut(await endpoints.sendExample(owner_id, endpoint_id, { type, ...fields }, callOptions(request)));
    },
  );

  api.post(
    "/app/:owner_id/msg/precheck/active",
    {
      schema: {
        operationId: "message.precheck",
        summary: "Ask whether any enabled endpoint subscribes to such a message",
        params: OwnerPath,
        body: closed({ eventType, channels: EVENT_FIELDS.channels }, "MessagePrecheckIn"),
        response: { 200: closed({ active: Type.Boolean() }) },
      },
    },
    ({ params, body }) => messages.precheck(params.owner_id, { type: body.eventType, channels: body.channels }),
  );
}
