import { createRoute, z } from "@hono/zod-openapi";
import { Task } from "../../chat/event.ts";
import type { Throughline } from "../../throughline.ts";
import { byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const byTask = byId.extend({ taskId: z.string() });

const list = createRoute({
  method: "get",
  path: "/chats/{id}/tasks",
  summary: "List the commands and subagents that the agent has running in the background",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(Task)) },
});

const output = createRoute({
  method: "get",
  path: "/chats/{id}/tasks/{taskId}/output",
  summary: "Read the end of a background command's output. It is null where it cannot be had",
  request: { params: byTask },
  responses: { 200: json(z.object({ text: z.string().nullable() })) },
});

const stop = createRoute({
  method: "post",
  path: "/chats/{id}/tasks/{taskId}/stop",
  summary: "Stop one background task, and leave the turn and the others running",
  request: { params: byTask },
  responses: { 204: { description: "It is ending" } },
});

export const taskRoutes = ({ tasks }: Throughline) =>
  newRoutes()
    .openapi(list, async (c) => c.json(whole(await tasks.list(c.req.param("id")), c.req.valid("query")), 200))
    .openapi(output, async (c) => c.json({ text: await tasks.output(c.req.param("id"), c.req.param("taskId")) }, 200))
    .openapi(stop, async (c) => {
      await tasks.stop(c.req.param("id"), c.req.param("taskId"));
      return c.body(null, 204);
    });
