import { closed, Instant } from "../../../domain/schemas.js";
import { GroupListOptions } from "../../../receiving/groups.js";
import type { Route } from "../../route.js";
import { NoContent, pageOut, Text } from "../../wire/shapes.js";

const GroupOut = closed({ id: Text, uid: Text, createdAt: Instant }, "GroupOut");

export function groupRoutes(route: Route): void {
  route("GET /group", {
    id: "ingest.group.list",
    summary: "List groups of sources",
    access: "read",
    query: GroupListOptions,
    response: { 200: pageOut(GroupOut) },
    handler: ({ hooks, query }) => hooks.groups.list(query),
  });

  route("GET /group/:owner_id", {
    id: "ingest.group.get",
    summary: "Get a group",
    access: "read",
    response: { 200: GroupOut },
    handler: ({ hooks, params }) => hooks.groups.get(params.owner_id),
  });

  route("PUT /group/:owner_id", {
    id: "ingest.group.upsert",
    summary: "Create a group, unless it exists",
    access: "write",
    body: closed({}),
    response: { 200: GroupOut, 201: GroupOut },
    handler: async ({ hooks, params }, reply) => {
      const { created, ...group } = await hooks.groups.upsert(params.owner_id);
      if (created) reply.code(201);
      return group;
    },
  });

  route("DELETE /group/:owner_id", {
    id: "ingest.group.delete",
    summary: "Delete a group that has no sources, and its endpoints",
    access: "write",
    response: { 204: NoContent },
    handler: ({ hooks, params }) => hooks.groups.delete(params.owner_id),
  });
}
