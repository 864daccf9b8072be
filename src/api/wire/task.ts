import { type Static, Type } from "typebox";
import { closed, Instant } from "../../domain/fields.js";
import type { Task } from "../../messages/tasks.js";
import { Text } from "./shapes.js";

export const TaskOut = closed(
  {
    id: Text,
    task: Text,
    status: Type.Enum(["running", "finished", "failed"]),
    data: closed({ messagesSent: Type.Integer(), error: Type.Optional(Text) }),
    createdAt: Instant,
    updatedAt: Instant,
  },
  "TaskOut",
);

export function taskOut({ type, messagesSent, error, ...task }: Task): Static<typeof TaskOut> {
  return { ...task, task: type, data: { messagesSent, error: error ?? undefined } };
}
