import { createRoute } from "@hono/zod-openapi";
import { KeepWarm, KeptWarm } from "../../chat/keep-warm.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, newRoutes } from "../shapes.ts";

const path = "/chats/{id}/keep-warm";

const get = createRoute({
  method: "get",
  path,
  summary: "Read until when a chat's cache is kept warm on request",
  request: { params: byId },
  responses: { 200: json(KeptWarm) },
});

const keep = createRoute({
  method: "put",
  path,
  summary: "Keep a chat's cache warm for a stated time",
  request: { params: byId, body: body(KeepWarm) },
  responses: { 200: json(KeptWarm) },
});

const end = createRoute({
  method: "delete",
  path,
  summary: "End that time early",
  request: { params: byId },
  responses: { 200: json(KeptWarm) },
});

export const keepWarmRoutes = ({ cache }: Throughline) =>
  newRoutes()
    .openapi(get, async (c) => c.json(await cache.keptWarm(c.req.param("id")), 200))
    .openapi(keep, async (c) => c.json(await cache.keepWarm(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(end, async (c) => c.json(await cache.keepWarm(c.req.param("id"), null), 200));
