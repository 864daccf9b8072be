import { Type } from "typebox";
import { ifFound } from "../../../domain/errors.js";
import { mayBeRounded, parseExact } from "../../../domain/json/exact-integers.js";
import { formatSize } from "../../../domain/quantities.js";
import { closed } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import { ExampleInput } from "../../../sending/contracts/examples.js";
import { ImportedType, MAX_SPEC_LENGTH, OpenApiImport } from "../../../sending/contracts/openapi-import.js";
import { EVENT_FIELDS } from "../../../sending/event.js";
import { callOptions } from "../../auth.js";
import { HttpError } from "../../errors.js";
import { isVisible } from "../../portal/visible-types.js";
import type { Route } from "../../route.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import { NoContent, NullableText, pageOut, Text } from "../../wire/shapes.js";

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
const { type: eventType, ignoreCatalogue: _, ...EXAMPLE_FIELDS } = ExampleInput.properties;

export function contractRoutes(route: Route): void {
  route("GET /event-type/:event_type_name/version", {
    id: "eventType.listVersions",
    summary: "Count the endpoints on each version of an event type",
    access: "read",
    forApps: true,
    response: { 200: closed({ data: Type.Array(VersionOut) }) },
    handler: async ({ hooks, params }) => ({ data: await hooks.eventTypes.listVersions(params.event_type_name) }),
  });

  route("GET /event-type/:event_type_name/version/:version/endpoint", {
    id: "eventType.listEndpoints",
    summary: "List the endpoints that are on a version",
    access: "read",
    forApps: true,
    query: PageOptions,
    response: { 200: pageOut(PinnedEndpointOut) },
    handler: ({ hooks, params, query }) =>
      hooks.eventTypes.listEndpoints(params.event_type_name, params.version, query),
  });

  route("POST /event-type/:event_type_name/version/:version/retire", {
    id: "eventType.retireVersion",
    summary: "Retire a version that no endpoint is on",
    access: "write",
    response: { 204: NoContent },
    handler: (request) =>
      request.hooks.eventTypes.retireVersion(
        request.params.event_type_name,
        request.params.version,
        callOptions(request),
      ),
  });

  route("POST /event-type/import/openapi", {
    id: "eventType.importOpenapi",
    summary: "Create or change event types from an OpenAPI document's webhooks",
    access: "write",
    // The limit is doubled because a document that is sent as a JSON string grows by its escapes.
    bodyLimit: 2 * MAX_SPEC_LENGTH,
    config: { ownLimit: `An OpenAPI document may be ${formatSize(MAX_SPEC_LENGTH)}.` },
    body: OpenApiImport,
    response: { 200: ImportOut },
    handler: async (request) => {
      // Svix's SDKs promise a 400 for this mistake, where the library's own check would give a 422.
      if (!!request.body.spec === (typeof request.body.specRaw === "string"))
        throw new HttpError(400, "bad_request", "Give exactly one of spec and specRaw.");
      const input = mayBeRounded(request.body.spec) ? (parseExact(request.bodyText) as OpenApiImport) : request.body;
      const { toModify, ...names } = await request.hooks.eventTypes.importOpenapi(input, callOptions(request));
      return { data: { ...names, to_modify: toModify ?? undefined } };
    },
  });

  route("POST /app/:owner_id/endpoint/:endpoint_id/send-example", {
    id: "endpoint.sendExample",
    summary: "Send an example of an event type to one endpoint",
    access: "replay",
    portal: { needs: "CreateAttempts" },
    body: closed({ eventType, ...EXAMPLE_FIELDS }, "EventExampleIn"),
    response: { 200: MessageOut },
    handler: async (request) => {
      const { owner_id, endpoint_id } = request.params;
      const { eventType: type, ...fields } = request.body;
      const { hooks, principal } = request;
      // A customer must not be able to tell a hidden type from one that does not exist.
      const entry = principal.session && (await ifFound(hooks.eventTypes.get(type)));
      const hidden = principal.session && entry && !isVisible(entry, principal.session);
      const example = { type, ...fields, ...(hidden && { ignoreCatalogue: true }) };
      return messageOut(await hooks.endpoints.sendExample(owner_id, endpoint_id, example, callOptions(request)));
    },
  });

  route("POST /app/:owner_id/msg/precheck/active", {
    id: "message.precheck",
    summary: "Ask whether any enabled endpoint subscribes to such a message",
    access: "publish",
    body: closed({ eventType, channels: EVENT_FIELDS.channels }, "MessagePrecheckIn"),
    response: { 200: closed({ active: Type.Boolean() }) },
    handler: ({ hooks, params, body }) =>
      hooks.messages.precheck(params.owner_id, { type: body.eventType, channels: body.channels }),
  });
}
