import { type Static, Type } from "typebox";
import { closed, Instant, nullable } from "../../domain/schemas.js";
import { REPLAY_OUTCOMES, type Task } from "../../history/tasks/tasks.js";
import type { Calls } from "../../library-calls.js";
import { isStatistics } from "../../store/shared/tasks/tasks.js";
import { ErrorText } from "../redaction.js";
import { Count, NullableText, Text } from "./shapes.js";

const AppStatsOut = closed({
  appId: Text,
  appUid: NullableText,
  messageDestinations: Type.Integer({ description: "Attempts, retries included." }),
});
const AppEventTypesOut = closed({
  appId: Text,
  explicitlySubscribedEventTypes: Type.Array(Text),
  hasCatchAllEndpoint: Type.Boolean(),
});

/** The fields that Svix's tasks lack are inside `data`, because its SDKs pass that object on whole. */
export const TaskOut = closed(
  {
    id: Text,
    task: Text,
    status: Type.Enum(["running", "finished", "failed"]),
    data: closed({
      ownerId: Text,
      sourceId: NullableText,
      endpointId: NullableText,
      scanned: Count,
      total: nullable(Count),
      progress: Type.Number(),
      cancelled: Type.Boolean(),
      catchUp: Type.Boolean(),
      outcome: nullable(Type.Enum([...REPLAY_OUTCOMES])),
      deliveries: nullable(
        closed({ delivered: Count, retrying: Count, waiting: Count, failed: Count, skipped: Count, expired: Count }),
      ),
      messagesSent: Type.Optional(Count),
      messagesPurged: Type.Optional(Count),
      appStats: Type.Optional(Type.Array(AppStatsOut)),
      event_types: Type.Optional(Type.Array(AppEventTypesOut)),
      error: Type.Optional(ErrorText),
    }),
    createdAt: Instant,
    updatedAt: Instant,
  },
  "TaskOut",
);

export const CatchUpPreviewOut = closed(
  {
    total: Count,
    causes: closed({ failed: Count, retrying: Count, waiting: Count, missed: Count }),
    scheduled: Count,
    expired: Count,
    complete: Type.Boolean(),
  },
  "CatchUpPreviewOut",
);

export function taskOut(task: Task): Static<typeof TaskOut> {
  const { id, type, status, createdAt, updatedAt, messagesSent, messagesPurged, error, ...rest } = task;
  const count = type === "application.purge_content" ? { messagesPurged } : isStatistics(type) ? {} : { messagesSent };
  return { id, task: type, status, data: { ...rest, ...count, error: error ?? undefined }, createdAt, updatedAt };
}

/** Adds the results of finished statistics, which a list leaves out for their size. */
export async function taskWithResults({ statistics }: Calls, task: Task): Promise<Static<typeof TaskOut>> {
  const out = taskOut(task);
  if (task.status !== "finished") return out;
  if (task.type === "event-type.aggregate") out.data.event_types = await statistics.getEventTypes(task.id);
  if (task.type === "application.stats") {
    const apps = await statistics.getAppStats(task.id);
    out.data.appStats = apps.map(({ attempts, ...app }) => ({ ...app, messageDestinations: attempts }));
  }
  return out;
}
