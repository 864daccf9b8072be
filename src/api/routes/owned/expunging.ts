import { Type } from "typebox";
import { closed, maybe } from "../../../domain/schemas.js";
import type { OwnedResources } from "../../../history/resources.js";
import { MessageRefs } from "../../../history/tasks/expunging.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { MessagePath, NoContent, OwnerPath } from "../../wire/shapes.js";
import { TaskOut, taskOut } from "../../wire/task.js";
import type { OwnerRoutes } from "./owner.js";

const BulkExpungeIn = closed({ ids: maybe(MessageRefs) }, "BulkExpungeIn");
const BulkExpungeOut = closed(
  { results: Type.Record(Type.String(), Type.Enum(["expunged", "not-found"])) },
  "BulkExpungeOut",
);

export function expungingRoutes(api: Api, { messages }: OwnedResources, owner: OwnerRoutes): void {
  api.delete(
    `${owner.path}/msg/:msg_id/content`,
    {
      schema: {
        operationId: `${owner.operations}message.expungeContent`,
        summary: "Remove every copy of a message's payload",
        params: MessagePath,
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await messages.expungeContent(params.owner_id, params.msg_id);
      reply.code(204);
    },
  );

  api.post(
    `${owner.path}/msg/bulk-expunge`,
    {
      schema: {
        operationId: `${owner.operations}message.bulkExpungeContent`,
        summary: "Remove every copy of some messages' payloads",
        params: OwnerPath,
        body: BulkExpungeIn,
        response: { 200: BulkExpungeOut },
      },
    },
    async (request) => ({
      results: await messages.bulkExpungeContent(request.params.owner_id, request.body.ids ?? [], callOptions(request)),
    }),
  );

  api.post(
    `${owner.path}/msg/expunge-all-contents`,
    {
      schema: {
        operationId: `${owner.operations}message.expungeAllContents`,
        summary: "Remove every copy of all the payloads that are stored now",
        params: OwnerPath,
        body: closed({}),
        response: { 202: TaskOut },
      },
    },
    async (request, reply) =>
      reply.code(202).send(taskOut(await messages.expungeAllContents(request.params.owner_id, callOptions(request)))),
  );
}
