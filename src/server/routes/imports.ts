import { createRoute, z } from "@hono/zod-openapi";
import {
  Drafts,
  Following,
  FollowingChange,
  Import,
  ImportPreview,
  ImportRequest,
  ImportSummary,
} from "../../chat/import.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, paging } from "../shapes.ts";

const preview = createRoute({
  method: "post",
  path: "/imports/preview",
  summary: "Tell what an import would take. Nothing is stored",
  request: { body: body(ImportRequest) },
  responses: { 200: json(ImportPreview) },
});

const start = createRoute({
  method: "post",
  path: "/imports",
  summary: "Start to import chats of Claude Code, Codex, Gemini CLI, opencode and pi, and JSON exports",
  request: { body: body(ImportRequest) },
  responses: { 202: json(Import) },
});

const list = createRoute({
  method: "get",
  path: "/imports",
  summary: "List imports with their progress, newest first",
  request: { query: paging },
  responses: { 200: json(listOf(ImportSummary)) },
});

const get = createRoute({
  method: "get",
  path: "/imports/{id}",
  summary: "Read an import, with what became of each file",
  request: {
    params: byId,
    query: z.object({
      wait: z.coerce.number<string>().min(0).optional().meta({ description: "Seconds to wait for its end." }),
    }),
  },
  responses: { 200: json(Import) },
});

const cancel = createRoute({
  method: "post",
  path: "/imports/{id}/cancel",
  summary: "Stop an import. The chats that it has finished stay",
  request: { params: byId },
  responses: { 200: json(Import) },
});

const undo = createRoute({
  method: "delete",
  path: "/imports/{id}",
  summary: "Erase the chats that an import made, but for those that were used or changed since",
  request: { params: byId },
  responses: { 200: json(Import) },
});

const drafts = createRoute({
  method: "put",
  path: "/drafts/{id}",
  summary: "Say in which chats a client, under an id of its choice, holds a draft. An undo of an import keeps those",
  request: { params: byId, body: body(Drafts) },
  responses: { 204: { description: "It is noted" } },
});

const getFollowing = createRoute({
  method: "get",
  path: "/following",
  summary: "Tell whether sessions in terminals are followed",
  responses: { 200: json(Following) },
});

const setFollowing = createRoute({
  method: "put",
  path: "/following",
  summary: "Import the usual folders and keep their chats up to date, or stop doing so",
  request: { body: body(FollowingChange) },
  responses: { 200: json(Following) },
});

export const importRoutes = ({ imports, following }: Throughline) =>
  newRoutes()
    .openapi(preview, async (c) => c.json(await imports.preview(c.req.valid("json"), c.req.raw.signal), 200))
    .openapi(start, async (c) => c.json(await imports.start(c.req.valid("json")), 202))
    .openapi(list, async (c) => c.json(await imports.list(c.req.valid("query")), 200))
    .openapi(get, async (c) =>
      c.json(await imports.get(c.req.param("id"), c.req.valid("query").wait, c.req.raw.signal), 200),
    )
    .openapi(cancel, async (c) => c.json(await imports.cancel(c.req.param("id")), 200))
    .openapi(undo, async (c) => c.json(await imports.undo(c.req.param("id")), 200))
    .openapi(getFollowing, async (c) => c.json(await following.get(), 200))
    .openapi(setFollowing, async (c) => c.json(await following.set(c.req.valid("json")), 200))
    .openapi(drafts, async (c) => {
      await imports.noteDrafts(c.req.param("id"), c.req.valid("json").chatIds);
      return c.body(null, 204);
    });
