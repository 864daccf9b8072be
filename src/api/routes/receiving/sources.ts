import type { Static } from "typebox";
import { hasCode } from "../../../domain/errors.js";
import { isId } from "../../../domain/ids.js";
import { mapPage } from "../../../domain/paging.js";
import { closed } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import { type Source, SourceListOptions } from "../../../receiving/sources/sources.js";
import { callOptions } from "../../auth.js";
import type { Route } from "../../route.js";
import { NoContent, NullableText, pageOut } from "../../wire/shapes.js";
import { SourceIn, SourceOut, SourcePatch, shownType, sourceIn, sourceOut } from "../../wire/source.js";

export function sourceRoutes(route: Route, { sources }: Hookwright): void {
  /**
   * Keeps the source's real type if the body only repeats the type that replies show for it. Many types are shown as
   * generic-webhook, so writing back a reply would otherwise turn verification off.
   */
  async function update(ref: string, body: Static<typeof SourcePatch>): Promise<Source> {
    const writtenBack = !body.scheme && body.type === shownType((await sources.get(ref)).type);
    const { type: _, ...typeless } = body;
    return sources.update(ref, sourceIn(writtenBack ? typeless : body));
  }

  route("GET /source", {
    id: "ingest.source.list",
    summary: "List sources",
    access: "operator",
    query: SourceListOptions,
    response: { 200: pageOut(SourceOut) },
    handler: async ({ query }) => mapPage(await sources.list(query), sourceOut),
  });

  route("POST /source", {
    id: "ingest.source.create",
    summary: "Create a source",
    access: "operator",
    body: SourceIn,
    response: { 201: SourceOut },
    handler: async (request) => sourceOut(await sources.create(sourceIn(request.body), callOptions(request))),
  });

  route("GET /source/:owner_id", {
    id: "ingest.source.get",
    summary: "Get a source",
    access: "operator",
    response: { 200: SourceOut },
    handler: async ({ params }) => sourceOut(await sources.get(params.owner_id)),
  });

  route("PUT /source/:owner_id", {
    id: "ingest.source.upsert",
    summary: "Create or replace a source",
    access: "operator",
    body: SourceIn,
    response: { 200: SourceOut, 201: SourceOut },
    handler: async ({ params: { owner_id }, body }, reply) => {
      const whole = { metadata: null, ...body, uid: body.uid ?? (isId("src", owner_id) ? null : owner_id) };
      try {
        return sourceOut(await update(owner_id, whole));
      } catch (error) {
        // An id cannot be chosen, so creating here would make another source at every repeat.
        if (!hasCode(error, "not_found") || isId("src", owner_id)) throw error;
      }
      try {
        const created = await sources.create(sourceIn(whole));
        reply.code(201);
        return sourceOut(created);
      } catch (error) {
        // A conflict over the uid in the path means that a concurrent call has just created the source.
        if (!hasCode(error, "conflict") || whole.uid !== owner_id) throw error;
        return sourceOut(await update(owner_id, whole));
      }
    },
  });

  route("PATCH /source/:owner_id", {
    id: "ingest.source.patch",
    summary: "Change a source",
    access: "operator",
    body: SourcePatch,
    response: { 200: SourceOut },
    handler: async ({ params, body }) => sourceOut(await update(params.owner_id, body)),
  });

  route("DELETE /source/:owner_id", {
    id: "ingest.source.delete",
    summary: "Delete a source and all that it owns",
    access: "operator",
    response: { 204: NoContent },
    handler: ({ params }) => sources.delete(params.owner_id),
  });

  route("POST /source/:owner_id/token/rotate", {
    id: "ingest.source.rotateToken",
    summary: "Replace the ingest URL",
    access: "operator",
    response: { 200: closed({ ingestUrl: NullableText }) },
    handler: async (request) => ({
      ingestUrl: (await sources.rotateToken(request.params.owner_id, callOptions(request))).ingestUrl,
    }),
  });
}
