import { setImmediate } from "node:timers/promises";
import { createRoute, z } from "@hono/zod-openapi";
import { NewTurn, PromptEdit, Turn } from "../../chat/turn.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, idempotency, json, listOf, newRoutes, paging } from "../shapes.ts";

const send = createRoute({
  method: "post",
  path: "/chats/{id}/turns",
  summary: "Send a prompt. It is stored before this answers",
  request: { params: byId, headers: idempotency, body: body(NewTurn) },
  responses: { 202: json(Turn) },
});

const prepare = createRoute({
  method: "post",
  path: "/chats/{id}/prepare",
  summary:
    "Say that a prompt is coming, so that its agent starts now. It calls no model and changes nothing in the chat",
  request: {
    params: byId,
    query: z.object({
      model: NewTurn.shape.model,
      tentative: z
        .stringbool()
        .optional()
        .meta({ description: "It may well not come, so close no other chat's agent for it." }),
    }),
  },
  responses: { 204: { description: "Noted. The agent starts if it can" } },
});

const list = createRoute({
  method: "get",
  path: "/chats/{id}/turns",
  summary: "List the turns that were sent to a chat, newest first",
  request: {
    params: byId,
    query: paging.extend({ open: z.stringbool().optional().meta({ description: "Only queued and running ones." }) }),
  },
  responses: { 200: json(listOf(Turn)) },
});

const get = createRoute({
  method: "get",
  path: "/turns/{id}",
  summary: "Read a turn",
  request: {
    params: byId,
    query: z.object({
      wait: z.coerce.number<string>().min(0).optional().meta({ description: "Seconds to wait for its end." }),
    }),
  },
  responses: { 200: json(Turn) },
});

const edit = createRoute({
  method: "patch",
  path: "/turns/{id}",
  summary: "Change the prompt of a turn that is still queued",
  request: { params: byId, body: body(PromptEdit) },
  responses: { 200: json(Turn) },
});

const beginEdit = createRoute({
  method: "put",
  path: "/turns/{id}/editing",
  summary: "Hold a queued turn while its prompt is edited. Changing the prompt ends the hold",
  request: { params: byId },
  responses: { 200: json(Turn) },
});

const abandonEdit = createRoute({
  method: "delete",
  path: "/turns/{id}/editing",
  summary: "End the hold of an edit, and keep the prompt as it was",
  request: { params: byId },
  responses: { 200: json(Turn) },
});

const release = createRoute({
  method: "post",
  path: "/turns/{id}/release",
  summary: "Let a held turn start",
  request: { params: byId },
  responses: { 200: json(Turn) },
});

const restore = createRoute({
  method: "post",
  path: "/turns/{id}/restore",
  summary: "Put a cancelled message back in its place in the queue, as a new turn",
  request: { params: byId },
  responses: { 200: json(Turn) },
});

const stop = createRoute({
  method: "post",
  path: "/turns/{id}/stop",
  summary: "Stop a running turn, or cancel a queued one",
  request: { params: byId },
  responses: { 200: json(Turn) },
});

const stopChat = createRoute({
  method: "post",
  path: "/chats/{id}/stop",
  summary: "Stop the turn that a chat is on, or else its background tasks. Queued turns go on",
  request: { params: byId },
  responses: { 200: json(z.object({ turn: z.union([Turn, z.null()]) })) },
});

const holdChat = createRoute({
  ...stopChat,
  path: "/chats/{id}/hold",
  summary: "Stop a chat, and hold what waits in it until each turn is released",
});

export const turnRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(send, async (c) => {
      const key = c.req.valid("header")["idempotency-key"];
      const access = c.get("access");
      const turn = await app.send(c.req.param("id"), await access.admit(c.req.valid("json")), key, access.terms);
      // A warm agent gets the prompt first.
      await setImmediate();
      return c.json(turn, 202);
    })
    .openapi(prepare, async (c) => {
      await app.chats.prepare(c.req.param("id"), c.req.valid("query"));
      return c.body(null, 204);
    })
    .openapi(list, async (c) => c.json(await app.turns.list(c.req.param("id"), c.req.valid("query")), 200))
    .openapi(get, async (c) =>
      c.json(
        await app.turns.get(c.req.param("id"), c.req.valid("query").wait, c.get("access").whileValid(c.req.raw.signal)),
        200,
      ),
    )
    .openapi(edit, async (c) => c.json(await app.turns.edit(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(beginEdit, async (c) => c.json(await app.turns.beginEdit(c.req.param("id")), 200))
    .openapi(abandonEdit, async (c) => c.json(await app.turns.abandonEdit(c.req.param("id")), 200))
    .openapi(release, async (c) => c.json(await app.turns.release(c.req.param("id")), 200))
    .openapi(restore, async (c) => c.json(await app.turns.restore(c.req.param("id")), 200))
    .openapi(stop, async (c) => c.json(await app.turns.stop(c.req.param("id")), 200))
    .openapi(stopChat, async (c) => c.json({ turn: await app.chats.stop(c.req.param("id")) }, 200))
    .openapi(holdChat, async (c) => c.json({ turn: await app.chats.hold(c.req.param("id")) }, 200));
