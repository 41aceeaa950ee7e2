import { createRoute, z } from "@hono/zod-openapi";
import { Channel, ChannelChanges, ChannelWithSecret, NewChannel, Presence } from "../../chat/notification.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const add = createRoute({
  method: "post",
  path: "/channels",
  summary: "Send notifications to a webhook, or to a browser's push subscription",
  request: { body: body(NewChannel) },
  responses: { 201: json(ChannelWithSecret) },
});

const list = createRoute({
  method: "get",
  path: "/channels",
  summary: "List where notifications go",
  request: { query: shortList },
  responses: { 200: json(listOf(Channel)) },
});

const change = createRoute({
  method: "patch",
  path: "/channels/{id}",
  summary: "Rename a channel, or change the kinds that it is sent",
  request: { params: byId, body: body(ChannelChanges) },
  responses: { 200: json(Channel) },
});

const remove = createRoute({
  method: "delete",
  path: "/channels/{id}",
  summary: "Remove a channel",
  request: { params: byId },
  responses: { 204: { description: "Removed" } },
});

const test = createRoute({
  method: "post",
  path: "/channels/{id}/test",
  summary: "Send one notification to a channel now",
  request: { params: byId },
  responses: { 200: json(Channel) },
});

const pushKey = createRoute({
  method: "get",
  path: "/push-key",
  summary: "Read the public key that a browser subscribes with",
  responses: { 200: json(z.object({ publicKey: z.string() })) },
});

const presence = createRoute({
  method: "post",
  path: "/chats/{id}/presence",
  summary: "Say that someone is looking at a chat, which keeps it from notifying. Repeat it every 15 seconds",
  request: { params: byId, body: body(Presence) },
  responses: { 204: { description: "Noted" } },
});

export const notificationRoutes = ({ notifications }: Throughline) =>
  newRoutes()
    .openapi(add, async (c) => {
      const maker = { deviceId: c.get("device")?.id, tokenId: c.get("access").holder?.token.id };
      return c.json(await notifications.add(c.req.valid("json"), maker), 201);
    })
    .openapi(list, async (c) => c.json(whole(await notifications.channels(), c.req.valid("query")), 200))
    .openapi(change, async (c) => c.json(await notifications.change(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(remove, async (c) => {
      await notifications.remove(c.req.param("id"));
      return c.body(null, 204);
    })
    .openapi(test, async (c) => c.json(await notifications.test(c.req.param("id")), 200))
    .openapi(pushKey, async (c) => c.json({ publicKey: await notifications.pushKey() }, 200))
    .openapi(presence, async (c) => {
      await notifications.notePresence(c.req.param("id"), c.req.valid("json"));
      return c.body(null, 204);
    });
