import { createRoute, z } from "@hono/zod-openapi";
import { Family, SelfDriving, SelfDrivingChanges } from "../../chat/self-driving.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, newRoutes } from "../shapes.ts";

const get = createRoute({
  method: "get",
  path: "/projects/{id}/self-driving",
  summary: "Read whether a project's agents may start chats of their own, and within which caps",
  request: { params: byId },
  responses: { 200: json(SelfDriving) },
});

const change = createRoute({
  method: "patch",
  path: "/projects/{id}/self-driving",
  summary: "Switch self-driving on or off, or change its caps",
  request: { params: byId, body: body(SelfDrivingChanges) },
  responses: { 200: json(SelfDriving) },
});

const family = createRoute({
  method: "get",
  path: "/chats/{id}/family",
  summary: "Read the tree of parent and child chats that this one is part of, and their wake-ups",
  request: { params: byId },
  responses: { 200: json(Family) },
});

const stop = createRoute({
  method: "post",
  path: "/chats/{id}/family/stop",
  summary: "Stop a chat and all below it, with their queued turns and wake-ups",
  request: { params: byId },
  responses: { 200: json(Family) },
});

const cancelWakeUp = createRoute({
  method: "delete",
  path: "/chats/{id}/wake-ups/{wakeUpId}",
  summary: "Cancel a wake-up that the chat's agent scheduled",
  request: { params: byId.extend({ wakeUpId: z.string() }) },
  responses: { 204: { description: "It will not come" } },
});

export const selfDrivingRoutes = ({ selfDriving }: Throughline) =>
  newRoutes()
    .openapi(get, async (c) => c.json(await selfDriving.get(c.req.param("id")), 200))
    .openapi(change, async (c) => c.json(await selfDriving.change(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(family, async (c) => c.json(await selfDriving.family(c.req.param("id")), 200))
    .openapi(stop, async (c) => c.json(await selfDriving.stopFamily(c.req.param("id")), 200))
    .openapi(cancelWakeUp, async (c) => {
      await selfDriving.cancelWakeUp(c.req.param("id"), c.req.param("wakeUpId"));
      return c.body(null, 204);
    });
