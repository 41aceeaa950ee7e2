import { createRoute, z } from "@hono/zod-openapi";
import { Chat, ChatChanges, NewChat } from "../../chat/chat.ts";
import { Command } from "../../chat/command.ts";
import { ChatMessage } from "../../chat/entry.ts";
import { McpServers } from "../../chat/mcp-servers.ts";
import { Turn } from "../../chat/turn.ts";
import type { Throughline } from "../../throughline.ts";
import { withRetirement } from "../retirement.ts";
import { body, byId, json, listOf, newRoutes, paging, shortList, whole } from "../shapes.ts";

const filter = paging.extend({ view: z.enum(["active", "archived", "trash"]).optional() });

const create = createRoute({
  method: "post",
  path: "/projects/{id}/chats",
  summary: "Start a chat in a project",
  request: { params: byId, body: body(NewChat) },
  responses: { 201: json(Chat) },
});

const listOfProject = createRoute({
  method: "get",
  path: "/projects/{id}/chats",
  summary: "List a project's chats, the most recently active first",
  request: { params: byId, query: filter },
  responses: { 200: json(listOf(Chat)) },
});

const list = createRoute({
  method: "get",
  path: "/chats",
  summary: "List the chats of all projects, the most recently active first",
  request: {
    query: filter.extend({ idPrefix: z.string().optional().meta({ description: "Looks in every view." }) }),
  },
  responses: { 200: json(listOf(Chat)) },
});

const get = createRoute({
  method: "get",
  path: "/chats/{id}",
  summary: "Read a chat",
  request: { params: byId },
  responses: { 200: json(Chat) },
});

const change = createRoute({
  method: "patch",
  path: "/chats/{id}",
  summary: "Rename, archive or star a chat, or change its settings",
  request: { params: byId, body: body(ChatChanges) },
  responses: { 200: json(Chat) },
});

const setMcpServers = createRoute({
  method: "put",
  path: "/chats/{id}/mcp-servers",
  summary: "Replace the MCP servers that a chat has beside its project's, from its next turn on",
  request: { params: byId, body: body(McpServers) },
  responses: { 204: { description: "They are stored" } },
});

const trash = createRoute({
  method: "delete",
  path: "/chats/{id}",
  summary: "Move a chat to the trash, and stop its turns",
  request: { params: byId },
  responses: { 204: { description: "It is in the trash" } },
});

const restore = createRoute({
  method: "post",
  path: "/chats/{id}/restore",
  summary: "Take a chat out of the trash",
  request: { params: byId },
  responses: { 200: json(Chat) },
});

const MessagePage = listOf(ChatMessage).extend({
  turns: z.array(Turn).meta({ description: "The turns that these messages belong to." }),
  lastEventId: z.number().meta({ description: "Follow the chat's events from here." }),
});

const messages = createRoute({
  method: "get",
  path: "/chats/{id}/messages",
  summary: "Page backwards from the newest message. Within a page, the oldest comes first",
  request: { params: byId, query: paging },
  responses: { 200: json(MessagePage) },
});

const commands = createRoute({
  method: "get",
  path: "/chats/{id}/commands",
  summary: "List the slash commands and skills of the chat's model",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(Command)) },
});

const commandsOfNew = createRoute({
  method: "get",
  path: "/projects/{id}/slash-commands",
  summary: "List the slash commands and skills that a new chat would have",
  request: { params: byId, query: shortList.extend({ model: z.string().optional() }) },
  responses: { 200: json(listOf(Command)) },
});

export const chatRoutes = ({ chats, models }: Throughline) =>
  newRoutes()
    .openapi(create, async (c) => c.json(await chats.create(c.req.param("id"), c.req.valid("json")), 201))
    .openapi(listOfProject, async (c) =>
      c.json(await chats.list({ ...c.req.valid("query"), projectId: c.req.param("id") }), 200),
    )
    .openapi(list, async (c) =>
      c.json(await chats.list({ ...c.req.valid("query"), projectIds: c.get("access").projectIds }), 200),
    )
    .openapi(get, async (c) => c.json(withRetirement({ models }, await chats.get(c.req.param("id"))), 200))
    .openapi(change, async (c) => c.json(await chats.change(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(setMcpServers, async (c) => {
      c.get("access").requireNoServerCommands(c.req.valid("json"));
      await chats.setMcpServers(c.req.param("id"), c.req.valid("json"));
      return c.body(null, 204);
    })
    .openapi(trash, async (c) => {
      await chats.trash(c.req.param("id"));
      return c.body(null, 204);
    })
    .openapi(restore, async (c) => c.json(await chats.restore(c.req.param("id")), 200))
    .openapi(messages, async (c) => c.json(await chats.messages(c.req.param("id"), c.req.valid("query")), 200))
    .openapi(commands, async (c) => c.json(whole(await chats.commands(c.req.param("id")), c.req.valid("query")), 200))
    .openapi(commandsOfNew, async (c) => {
      const query = c.req.valid("query");
      return c.json(whole(await chats.commandsOfNew(c.req.param("id"), query.model), query), 200);
    });
