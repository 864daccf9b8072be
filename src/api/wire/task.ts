import { type Static, Type } from "typebox";
import { closed, Instant, nullable } from "../../domain/schemas.js";
import type { Task } from "../../history/tasks/tasks.js";
import { ErrorText } from "../redaction.js";
import { Count, NullableText, Text } from "./shapes.js";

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
      messagesSent: Type.Optional(Count),
      messagesPurged: Type.Optional(Count),
      error: Type.Optional(ErrorText),
    }),
    createdAt: Instant,
    updatedAt: Instant,
  },
  "TaskOut",
);

export function taskOut(task: Task): Static<typeof TaskOut> {
  const { id, type, status, createdAt, updatedAt, messagesSent, messagesPurged, error, ...rest } = task;
  const count = type === "application.purge_content" ? { messagesPurged } : { messagesSent };
  return { id, task: type, status, data: { ...rest, ...count, error: error ?? undefined }, createdAt, updatedAt };
}
