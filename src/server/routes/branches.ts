import { createRoute } from "@hono/zod-openapi";
import { Branch, BranchPoint, Chat } from "../../chat/chat.ts";
import { Continuation, Resend, Turn } from "../../chat/turn.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, idempotency, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const fork = createRoute({
  method: "post",
  path: "/chats/{id}/fork",
  summary: "Start a new chat that shares this one's history up to a point",
  request: { params: byId, body: body(BranchPoint) },
  responses: { 201: json(Chat) },
});

const rewind = createRoute({
  method: "post",
  path: "/chats/{id}/rewind",
  summary: "Move the chat to a point on any of its branches. Running and queued turns are stopped",
  request: { params: byId, body: body(BranchPoint) },
  responses: { 200: json(Chat) },
});

const retry = createRoute({
  method: "post",
  path: "/chats/{id}/retry",
  summary: "Rewind to before a turn and send its prompt again, as it was or edited",
  request: { params: byId, headers: idempotency, body: body(Resend) },
  responses: { 202: json(Turn) },
});

const goOn = createRoute({
  method: "post",
  path: "/chats/{id}/continue",
  summary: "Go on from where a limit ended a turn: at once, with another model, or when the limit ends",
  request: { params: byId, body: body(Continuation) },
  responses: { 202: json(Turn) },
});

const list = createRoute({
  method: "get",
  path: "/chats/{id}/branches",
  summary: "List the current branch and those that rewinds left behind",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(Branch)) },
});

export const branchRoutes = ({ chats }: Throughline) =>
  newRoutes()
    .openapi(fork, async (c) => c.json(await chats.fork(c.req.param("id"), c.req.valid("json")), 201))
    .openapi(rewind, async (c) => c.json(await chats.rewind(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(retry, async (c) => {
      const key = c.req.valid("header")["idempotency-key"];
      return c.json(await chats.retry(c.req.param("id"), c.req.valid("json"), key, c.get("access").terms), 202);
    })
    .openapi(goOn, async (c) =>
      c.json(await chats.continue(c.req.param("id"), c.req.valid("json"), c.get("access").terms), 202),
    )
    .openapi(list, async (c) => c.json(whole(await chats.branches(c.req.param("id")), c.req.valid("query")), 200));
