import { createRoute, z } from "@hono/zod-openapi";
import { CommandRun, RunOutput } from "../../chat/command-run.ts";
import { RunCommand } from "../../chat/project.ts";
import { Turn } from "../../chat/turn.ts";
import type { Throughline } from "../../throughline.ts";
import { byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const byName = byId.extend({ name: z.string() });

const list = createRoute({
  method: "get",
  path: "/chats/{id}/runs",
  summary: "List the project's named commands, each with its state in this chat and the ports that it has opened",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(CommandRun)) },
});

const suggestions = createRoute({
  method: "get",
  path: "/chats/{id}/run-suggestions",
  summary: "List the commands that package.json or the like offers, and that the project lacks",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(RunCommand)) },
});

const start = createRoute({
  method: "post",
  path: "/chats/{id}/runs/{name}",
  summary: "Start a named command in the chat's folder. If it is running, it starts again",
  request: { params: byName },
  responses: { 202: json(CommandRun) },
});

const output = createRoute({
  method: "get",
  path: "/chats/{id}/runs/{name}",
  summary: "Read the state and the output of a named command's last run",
  request: { params: byName, query: z.object({ after: z.coerce.number<string>().int().min(0).optional() }) },
  responses: { 200: json(RunOutput) },
});

const stop = createRoute({
  method: "post",
  path: "/chats/{id}/runs/{name}/stop",
  summary: "Stop a named command, and all that it started",
  request: { params: byName },
  responses: { 200: json(CommandRun) },
});

const send = createRoute({
  method: "post",
  path: "/chats/{id}/runs/{name}/send",
  summary: "Send the agent the end of a named command's output. After a failure, the prompt asks for a fix",
  request: { params: byName },
  responses: { 202: json(Turn) },
});

export const runRoutes = ({ runs, send: sendPrompt }: Throughline) =>
  newRoutes()
    .openapi(list, async (c) => c.json(whole(await runs.list(c.req.param("id")), c.req.valid("query")), 200))
    .openapi(suggestions, async (c) =>
      c.json(whole(await runs.suggestions(c.req.param("id")), c.req.valid("query")), 200),
    )
    .openapi(start, async (c) => c.json(await runs.start(c.req.param("id"), c.req.param("name")), 202))
    .openapi(output, async (c) =>
      c.json(await runs.output(c.req.param("id"), c.req.param("name"), c.req.valid("query").after), 200),
    )
    .openapi(stop, async (c) => c.json(await runs.stop(c.req.param("id"), c.req.param("name")), 200))
    .openapi(send, async (c) => {
      const { id, name } = c.req.valid("param");
      return c.json(await sendPrompt(id, { text: await runs.prompt(id, name) }, undefined, c.get("access").terms), 202);
    });
