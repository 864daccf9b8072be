import { errorCodes, type FastifyRequest } from "fastify";
import { readRequest } from "../../runtime/streams.js";
import type { Api } from "../api.js";

const notJson = (): Error => new errorCodes.FST_ERR_CTP_INVALID_MEDIA_TYPE();

function refuse(chunk: Uint8Array): void {
  if (chunk.length > 0) throw notJson();
}

/**
 * Svix's Go client sends a call that has no body as an empty chunked one, with no `Content-Type`. This takes that for no
 * body. Any other body that is not marked as JSON is still refused, at its first byte.
 */
export function acceptEmptyBodies(api: Api): void {
  api.addContentTypeParser("*", async ({ headers, raw }: FastifyRequest): Promise<void> => {
    if (headers["content-type"] !== undefined || raw.readableEnded) throw notJson();
    await readRequest(raw, refuse, notJson);
  });
}
