import type { FastifyRequest } from "fastify";
import type { PortalSession } from "../../access/portal.js";
import { HookwrightError, notFound } from "../../domain/errors.js";
import { OWNER_WORDS } from "../../domain/records.js";
import type { Task } from "../../history/tasks/tasks.js";
import type { Hookwright } from "../../hookwright.js";

/** Another owner is answered for as one that does not exist, and without a look at whether it does. */
export function requireOwn({ owner }: PortalSession, kind: "app" | "src", ref: string): void {
  if (owner.kind !== kind || (ref !== owner.id && ref !== owner.uid)) throw notFound(OWNER_WORDS[kind], ref);
}

export async function onlyOwnTasks(request: FastifyRequest, session: PortalSession): Promise<void> {
  const { app, source, ...rest } = request.query as { app?: string; source?: string };
  if (app !== undefined) requireOwn(session, "app", app);
  if (source !== undefined) requireOwn(session, "src", source);
  request.query = { ...rest, [session.owner.kind === "app" ? "app" : "source"]: session.owner.id };
}

async function ownTask({ params }: FastifyRequest, { owner }: PortalSession, { tasks }: Hookwright): Promise<Task> {
  const task = await tasks.get((params as { task_id: string }).task_id);
  if (task.ownerId !== owner.id) throw notFound("background task", task.id);
  return task;
}

export async function requireOwnTask(...args: Parameters<typeof ownTask>): Promise<void> {
  await ownTask(...args);
}

export async function requireOwnReplay(...args: Parameters<typeof ownTask>): Promise<void> {
  if ((await ownTask(...args)).endpointId === null)
    throw new HookwrightError("forbidden", "Only a replay can be cancelled from the portal.");
}
