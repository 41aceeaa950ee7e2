import { createRoute, z } from "@hono/zod-openapi";
import { ExportFormat } from "../../chat/import.ts";
import {
  ChatMatches,
  MessagePlace,
  OutlineItem,
  SearchHit,
  SearchProgram,
  SearchQuery,
  SearchWords,
} from "../../chat/search.ts";
import type { Throughline } from "../../throughline.ts";
import { byId, json, listOf, newRoutes, paging, shortList, whole } from "../shapes.ts";

const search = createRoute({
  method: "get",
  path: "/search",
  summary: "Search messages, tool output and titles, or for the chats that changed a file",
  request: { query: SearchQuery.extend(paging.shape) },
  responses: { 200: json(listOf(SearchHit)) },
});

const programs = createRoute({
  method: "get",
  path: "/search/programs",
  summary: "List the programs that a chat can come from",
  request: { query: shortList },
  responses: { 200: json(listOf(SearchProgram)) },
});

const locate = createRoute({
  method: "get",
  path: "/chats/{id}/messages/{entryId}",
  summary: "Read one message, such as a match, and tell which branch it is on",
  request: { params: byId.extend({ entryId: z.string() }) },
  responses: { 200: json(MessagePlace) },
});

const find = createRoute({
  method: "get",
  path: "/chats/{id}/find",
  summary: "Find a text in the chat's branch, with thinking and the input and output of tools, oldest first",
  request: {
    params: byId,
    query: z.object({ q: SearchWords.meta({ description: "Any part of a text, in any case." }) }),
  },
  responses: { 200: json(ChatMatches) },
});

const outline = createRoute({
  method: "get",
  path: "/chats/{id}/outline",
  summary: "List the prompts of the chat's branch, oldest first",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(OutlineItem)) },
});

const text = { schema: { type: "string" } } as const;

const exportChat = createRoute({
  method: "get",
  path: "/chats/{id}/export",
  summary: "Download a chat as Markdown, as one HTML page, or as JSON that imports back",
  request: { params: byId, query: z.object({ format: ExportFormat.default("markdown") }) },
  responses: {
    200: { description: "The file", content: { "text/markdown": text, "text/html": text, "application/json": text } },
  },
});

export const historyRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(search, async (c) =>
      c.json(await app.search({ ...c.req.valid("query"), projectIds: c.get("access").projectIds }), 200),
    )
    .openapi(programs, async (c) => c.json(whole(await app.searchPrograms(), c.req.valid("query")), 200))
    .openapi(locate, async (c) => c.json(await app.locateMessage(c.req.param("id"), c.req.param("entryId")), 200))
    .openapi(find, async (c) =>
      c.json(await app.findInChat(c.req.param("id"), c.req.valid("query").q, c.req.raw.signal), 200),
    )
    .openapi(outline, async (c) => c.json(whole(await app.outlineChat(c.req.param("id")), c.req.valid("query")), 200))
    .openapi(exportChat, async (c) => {
      const { fileName, mediaType, content } = await app.exportChat(c.req.param("id"), c.req.valid("query").format);
      const headers = {
        "content-type": `${mediaType}; charset=utf-8`,
        "content-disposition": `attachment; filename*=UTF-8''${encodeURIComponent(fileName)}`,
      };
      return c.body(bytesOf(content), 200, headers);
    });

function bytesOf(content: AsyncGenerator<string>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(stream) {
      const { done, value } = await content.next();
      if (done) stream.close();
      else stream.enqueue(Buffer.from(value));
    },
  });
}
