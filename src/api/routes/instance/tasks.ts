import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed } from "../../../domain/schemas.js";
import { TaskListOptions } from "../../../history/tasks/tasks.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { pageOut, Text } from "../../wire/shapes.js";
import { TaskOut, taskOut } from "../../wire/task.js";

const { type, ...SAME_NAME } = TaskListOptions.properties;

export function taskRoutes(api: Api, { tasks }: Hookwright): void {
  api.get(
    "/background-task",
    {
      schema: {
        operationId: "backgroundTask.list",
        summary: "List background tasks",
        querystring: closed({ ...SAME_NAME, task: type }),
        response: { 200: pageOut(TaskOut) },
      },
    },
    async ({ query: { task, ...options } }) => mapPage(await tasks.list({ ...options, type: task }), taskOut),
  );

  api.get(
    "/background-task/:task_id",
    {
      schema: {
        operationId: "backgroundTask.get",
        summary: "Get a background task",
        params: Type.Object({ task_id: Text }),
        response: { 200: TaskOut },
      },
    },
    async ({ params }) => taskOut(await tasks.get(params.task_id)),
  );

  api.post(
    "/background-task/:task_id/cancel",
    {
      schema: {
        operationId: "backgroundTask.cancel",
        summary: "Stop a background task, and take back what it has queued",
        params: Type.Object({ task_id: Text }),
        body: closed({}),
        response: { 200: TaskOut },
      },
    },
    async (request) => taskOut(await tasks.cancel(request.params.task_id, callOptions(request))),
  );
}
