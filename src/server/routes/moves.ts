import { createRoute, z } from "@hono/zod-openapi";
import { Chat, Move, Promotion, PromotionTarget } from "../../chat/chat.ts";
import { MovePreview } from "../../chat/move-preview.ts";
import { NewTerminal, Terminal } from "../../chat/terminal.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, newRoutes } from "../shapes.ts";

const promote = createRoute({
  method: "post",
  path: "/chats/{id}/promote",
  summary: "Move a chat to a new project of its own. It keeps its id, its history, its files and its limits",
  request: { params: byId, body: body(Promotion) },
  responses: { 200: json(Chat) },
});

const previewPromotion = createRoute({
  method: "post",
  path: "/chats/{id}/promote/preview",
  summary: "List what a promotion would take along, and what would stay",
  request: { params: byId, body: body(PromotionTarget) },
  responses: { 200: json(MovePreview) },
});

const previewMove = createRoute({
  method: "get",
  path: "/chats/{id}/move/preview",
  summary: "Tell where a chat's files would stay if it moved, or left its worktree",
  request: { params: byId },
  responses: { 200: json(MovePreview) },
});

const move = createRoute({
  method: "post",
  path: "/chats/{id}/move",
  summary: "Move a chat to another project. It keeps its id and its history",
  request: { params: byId, body: body(Move) },
  responses: { 200: json(Chat) },
});

const openTerminal = createRoute({
  method: "post",
  path: "/chats/{id}/terminal",
  summary: "Copy a chat for Claude Code in a terminal, and keep its turns queued meanwhile",
  request: { params: byId, body: body(NewTerminal) },
  responses: { 201: json(Terminal) },
});

const closeTerminal = createRoute({
  method: "delete",
  path: "/chats/{id}/terminal",
  summary: "End the terminal's Claude Code, and add what was said there to the chat",
  request: { params: byId },
  responses: { 200: json(z.object({ turns: z.number().meta({ description: "How many joined the chat." }) })) },
});

export const moveRoutes = ({ chats }: Throughline) =>
  newRoutes()
    .openapi(promote, async (c) => c.json(await chats.promote(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(previewPromotion, async (c) =>
      c.json(await chats.previewPromotion(c.req.param("id"), c.req.valid("json")), 200),
    )
    .openapi(previewMove, async (c) => c.json(await chats.previewMove(c.req.param("id")), 200))
    .openapi(move, async (c) => c.json(await chats.move(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(openTerminal, async (c) => c.json(await chats.openTerminal(c.req.param("id"), c.req.valid("json")), 201))
    .openapi(closeTerminal, async (c) => c.json({ turns: await chats.closeTerminal(c.req.param("id")) }, 200));
