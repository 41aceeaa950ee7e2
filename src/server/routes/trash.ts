import { createRoute } from "@hono/zod-openapi";
import { Erased } from "../../chat/project.ts";
import type { Throughline } from "../../throughline.ts";
import { byId, json, newRoutes } from "../shapes.ts";

const empty = createRoute({
  method: "delete",
  path: "/trash",
  summary: "Erase every chat in the trash, for good. What a fork still shares is spared",
  responses: { 200: json(Erased) },
});

const erase = createRoute({
  method: "delete",
  path: "/trash/{id}",
  summary: "Erase one chat that is in the trash",
  request: { params: byId },
  responses: { 200: json(Erased) },
});

export const trashRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(empty, async (c) => c.json(await app.emptyTrash(), 200))
    .openapi(erase, async (c) => c.json(await app.chats.erase(c.req.param("id")), 200));
