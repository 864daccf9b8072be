import { type TObject, Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { OPERATIONS_ID } from "../../../domain/records.js";
import { closed } from "../../../domain/schemas.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import { ContentQuery, HISTORY_QUERY, historyOptions, pageOut, Text } from "../../wire/shapes.js";
import type { OwnerRoutes } from "../owned/owner.js";

const OWNER: OwnerRoutes = {
  path: "/operational-webhook",
  operations: "operationalWebhook.",
  sdkSendsEventTypes: true,
};

type Register = (api: Api, resources: OwnedResources, owner: OwnerRoutes) => void;

function historyRoutes(api: Api, { operations: { messages } }: Hookwright): void {
  api.get(
    `${OWNER.path}/msg`,
    {
      schema: {
        operationId: `${OWNER.operations}message.list`,
        summary: "List operational events",
        querystring: closed(HISTORY_QUERY),
        response: { 200: pageOut(MessageOut) },
      },
    },
    async ({ query }) =>
      mapPage(await messages.list(historyOptions(query)), (message) => messageOut(message, query.with_content)),
  );

  api.get(
    `${OWNER.path}/msg/:msg_id`,
    {
      schema: {
        operationId: `${OWNER.operations}message.get`,
        summary: "Get an operational event",
        params: Type.Object({ msg_id: Text }),
        querystring: ContentQuery,
        response: { 200: MessageOut },
      },
    },
    async ({ params, query: { with_content: withContent } }) =>
      messageOut(await messages.get(params.msg_id, { withContent }), withContent),
  );
}

/** `owned` are the routes that every owner has. These paths name none, so it is filled in for them. */
export function operationalRoutes(api: Api, hooks: Hookwright, owned: readonly Register[]): void {
  historyRoutes(api, hooks);
  api.register(async (scoped: Api) => {
    scoped.addHook("onRoute", (route) => {
      const { owner_id: _, ...others } = (route.schema?.params as TObject | undefined)?.properties ?? {};
      route.schema = { ...route.schema, params: Type.Object(others) };
    });
    scoped.addHook("preHandler", async (request) => {
      request.params = { ...(request.params as object), owner_id: OPERATIONS_ID };
    });
    for (const register of owned) register(scoped, hooks.operations.owned, OWNER);
  });
}
