import type { onSendHookHandler } from "fastify";
import type { Api } from "../api.js";

const JAVA_CLIENT = /^svix-libs\/[^/]+\/java( |$)/;

/** These operations have a reply here, and no result in Svix's clients. */
const WITHOUT_RESULT = new Set(["health.get", "environment.import"]);

const dropReply: onSendHookHandler = ({ headers }, reply, payload, done) => {
  if (reply.statusCode === 200 && JAVA_CLIENT.test(headers["user-agent"] ?? "")) reply.code(204);
  done(null, payload);
};

/** Svix's Java client throws if a call that has no result succeeds with any status but 204, so it is given that one. */
export function fitToJavaClient(api: Api): void {
  api.addHook("onRoute", (route) => {
    if (WITHOUT_RESULT.has(route.schema?.operationId ?? "")) route.onSend = [route.onSend ?? [], dropReply].flat();
  });
}
