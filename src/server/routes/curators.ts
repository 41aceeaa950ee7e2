import { createRoute } from "@hono/zod-openapi";
import { Curator, CuratorChanges } from "../../chat/curator.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, newRoutes } from "../shapes.ts";

const get = createRoute({
  method: "get",
  path: "/projects/{id}/curator",
  summary: "Read the settings and state of a project's curator",
  request: { params: byId },
  responses: { 200: json(Curator) },
});

const change = createRoute({
  method: "patch",
  path: "/projects/{id}/curator",
  summary: "Change a curator's settings",
  request: { params: byId, body: body(CuratorChanges) },
  responses: { 200: json(Curator) },
});

const run = createRoute({
  method: "post",
  path: "/projects/{id}/curator/runs",
  summary: "Start a curator now, even if it is not enabled",
  request: { params: byId },
  responses: { 202: json(Curator) },
});

export const curatorRoutes = ({ curators }: Throughline) =>
  newRoutes()
    .openapi(get, async (c) => c.json(await curators.get(c.req.param("id")), 200))
    .openapi(change, async (c) => c.json(await curators.change(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(run, async (c) => c.json(await curators.run(c.req.param("id")), 202));
