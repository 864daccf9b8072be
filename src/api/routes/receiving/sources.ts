import type { Static } from "typebox";
import { hasCode } from "../../../domain/errors.js";
import { isId } from "../../../domain/ids.js";
import { mapPage } from "../../../domain/paging.js";
import { closed } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import { type Source, SourceListOptions } from "../../../receiving/sources/sources.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { NoContent, NullableText, OwnerPath, pageOut } from "../../wire/shapes.js";
import { SourceIn, SourceOut, SourcePatch, shownType, sourceIn, sourceOut } from "../../wire/source.js";

export function sourceRoutes(api: Api, { sources }: Hookwright): void {
  /** The type that a source was shown with, written back, keeps its real one. So that never turns verification off. */
  async function update(ref: string, body: Static<typeof SourcePatch>): Promise<Source> {
    const writtenBack = !body.scheme && body.type === shownType((await sources.get(ref)).type);
    const { type: _, ...typeless } = body;
    return sources.update(ref, sourceIn(writtenBack ? typeless : body));
  }

  api.get(
    "/source",
    {
      schema: {
        operationId: "ingest.source.list",
        summary: "List sources",
        querystring: SourceListOptions,
        response: { 200: pageOut(SourceOut) },
      },
    },
    async ({ query }) => mapPage(await sources.list(query), sourceOut),
  );

  api.post(
    "/source",
    {
      schema: {
        operationId: "ingest.source.create",
        summary: "Create a source",
        body: SourceIn,
        response: { 201: SourceOut },
      },
    },
    async (request, reply) =>
      reply.code(201).send(sourceOut(await sources.create(sourceIn(request.body), callOptions(request)))),
  );

  api.get(
    "/source/:owner_id",
    {
      schema: {
        operationId: "ingest.source.get",
        summary: "Get a source",
        params: OwnerPath,
        response: { 200: SourceOut },
      },
    },
    async ({ params }) => sourceOut(await sources.get(params.owner_id)),
  );

  api.put(
    "/source/:owner_id",
    {
      schema: {
        operationId: "ingest.source.upsert",
        summary: "Create or replace a source",
        params: OwnerPath,
        body: SourceIn,
        response: { 200: SourceOut, 201: SourceOut },
      },
    },
    async ({ params: { owner_id }, body }, reply) => {
      const whole = { metadata: null, ...body, uid: body.uid ?? (isId("src", owner_id) ? null : owner_id) };
      try {
        return sourceOut(await update(owner_id, whole));
      } catch (error) {
        // An id cannot be chosen, so creating here would make another source at every repeat.
        if (!hasCode(error, "not_found") || isId("src", owner_id)) throw error;
      }
      try {
        return reply.code(201).send(sourceOut(await sources.create(sourceIn(whole))));
      } catch (error) {
        // A concurrent call has just created it.
        if (!hasCode(error, "conflict") || whole.uid !== owner_id) throw error;
        return reply.code(200).send(sourceOut(await update(owner_id, whole)));
      }
    },
  );

  api.patch(
    "/source/:owner_id",
    {
      schema: {
        operationId: "ingest.source.patch",
        summary: "Change a source",
        params: OwnerPath,
        body: SourcePatch,
        response: { 200: SourceOut },
      },
    },
    async ({ params, body }) => sourceOut(await update(params.owner_id, body)),
  );

  api.delete(
    "/source/:owner_id",
    {
      schema: {
        operationId: "ingest.source.delete",
        summary: "Delete a source and all that it owns",
        params: OwnerPath,
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await sources.delete(params.owner_id);
      reply.code(204);
    },
  );

  api.post(
    "/source/:owner_id/token/rotate",
    {
      schema: {
        operationId: "ingest.source.rotateToken",
        summary: "Replace the ingest URL",
        params: OwnerPath,
        body: closed({}),
        response: { 200: closed({ ingestUrl: NullableText }) },
      },
    },
    async (request) => ({
      ingestUrl: (await sources.rotateToken(request.params.owner_id, callOptions(request))).ingestUrl,
    }),
  );
}
