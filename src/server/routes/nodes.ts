import { createRoute } from "@hono/zod-openapi";
import { NodeChanges, ServerNode } from "../../chat/node.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const list = createRoute({
  method: "get",
  path: "/nodes",
  summary: "List the servers that share the database",
  request: { query: shortList },
  responses: { 200: json(listOf(ServerNode)) },
});

const change = createRoute({
  method: "patch",
  path: "/nodes/{id}",
  summary: "Drain a server, or have it take turns again",
  request: { params: byId, body: body(NodeChanges) },
  responses: { 200: json(ServerNode) },
});

export const nodeRoutes = ({ nodes }: Throughline) =>
  newRoutes()
    .openapi(list, async (c) => c.json(whole(await nodes.list(), c.req.valid("query")), 200))
    .openapi(change, async (c) => c.json(await nodes.change(c.req.param("id"), c.req.valid("json")), 200));
