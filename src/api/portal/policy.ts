import type { FastifyRequest } from "fastify";
import type { Capability, PortalSession } from "../../access/portal.js";
import type { Hookwright } from "../../hookwright.js";
import type { CredentialsOf } from "./echoes.js";
import { requireScriptStays } from "./moving.js";
import { onlyOwnTasks, requireOwnReplay, requireOwnTask } from "./tasks.js";
import {
  shownApplication,
  shownAttempt,
  shownEndpoint,
  shownHeaders,
  shownMessage,
  shownTransformation,
} from "./views.js";
import { listCatalogue, requireVisibleType, shownEventType } from "./visible-types.js";

/** What a portal token needs for a route, and how the route differs for it. */
export interface Rule {
  needs: Capability;
  /** For a route whose path names no owner: whose tokens may call it. Such a route is closed without this. */
  ownerless?: "app" | "any";
  /** Runs after validation. It throws to refuse, and may narrow the query. */
  check?(request: FastifyRequest, session: PortalSession, hooks: Hookwright): Promise<void>;
  /** Answers in place of the route. */
  instead?(request: FastifyRequest, session: PortalSession, hooks: Hookwright): Promise<object>;
  /** Cuts down the reply, or each item of a page. */
  shown?(body: never, session: PortalSession, credentialsOf: CredentialsOf): object | Promise<object>;
}

const needs = "ViewBase";

/** For an application's token and, with `ingest.` in front, for a source's. */
const VIEWING: Record<string, Rule> = {
  "endpoint.list": { needs, shown: shownEndpoint },
  "endpoint.get": { needs, shown: shownEndpoint },
  "endpoint.getHeaders": { needs, shown: shownHeaders },
  "endpoint.getTransformation": { needs, shown: shownTransformation },
  "endpoint.getStats": { needs },
  "endpoint.getSeries": { needs },
  "endpoint.listBlocked": { needs },
  "series.get": { needs },
  "message.list": { needs, shown: shownMessage },
  "message.get": { needs, shown: shownMessage },
  "messageAttempt.listAttemptedMessages": { needs },
  "messageAttempt.listAttemptedDestinations": { needs, shown: shownEndpoint },
  "messageAttempt.listByEndpoint": { needs, shown: shownAttempt },
  "messageAttempt.listByMsg": { needs, shown: shownAttempt },
  "messageAttempt.get": { needs, shown: shownAttempt },
  "messageAttempt.explain": { needs },
};

/** All that a portal token may call, by operationId. A route that is not here is the operator's alone. */
export const POLICY: ReadonlyMap<string, Rule> = new Map(
  Object.entries<Rule>({
    ...VIEWING,
    ...Object.fromEntries(Object.entries(VIEWING).map(([id, rule]) => [`ingest.${id}`, rule])),

    "authentication.whoami": { needs, ownerless: "any" },
    "authentication.logout": { needs, ownerless: "any" },
    "application.get": { needs, shown: shownApplication },
    "eventType.list": { needs, ownerless: "app", instead: listCatalogue, shown: shownEventType },
    "eventType.get": { needs, ownerless: "app", check: requireVisibleType, shown: shownEventType },
    "backgroundTask.list": { needs, ownerless: "any", check: onlyOwnTasks },
    "backgroundTask.get": { needs, ownerless: "any", check: requireOwnTask },

    "endpoint.getSecret": { needs: "ViewEndpointSecret" },
    "endpoint.rotateSecret": { needs: "ManageEndpointSecret" },

    "endpoint.create": { needs: "ManageEndpoint", shown: shownEndpoint },
    "endpoint.upsert": { needs: "ManageEndpoint", check: requireScriptStays, shown: shownEndpoint },
    "endpoint.patch": { needs: "ManageEndpoint", check: requireScriptStays, shown: shownEndpoint },
    "endpoint.delete": { needs: "ManageEndpoint" },
    "endpoint.setHeaders": { needs: "ManageEndpoint" },
    "endpoint.patchHeaders": { needs: "ManageEndpoint" },

    "endpoint.patchTransformation": { needs: "ManageTransformations" },
    "endpoint.tryTransformation": { needs: "ManageTransformations" },

    "endpoint.sendExample": { needs: "CreateAttempts", check: requireVisibleType },
    "endpoint.recover": { needs: "CreateAttempts" },
    "endpoint.replayMissing": { needs: "CreateAttempts" },
    "endpoint.bulkReplay": { needs: "CreateAttempts" },
    "messageAttempt.resend": { needs: "CreateAttempts" },
    "messageAttempt.skip": { needs: "CreateAttempts" },
    "messageAttempt.cancel": { needs: "CreateAttempts" },
    "backgroundTask.cancel": { needs: "CreateAttempts", ownerless: "app", check: requireOwnReplay },
  }),
);
