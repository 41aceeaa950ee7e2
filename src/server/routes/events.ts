import { createRoute, z } from "@hono/zod-openapi";
import { chatEventsFor, listEventsFor } from "../../access/events.ts";
import { ChatEvent, ListEvent } from "../../chat/event.ts";
import type { Throughline } from "../../throughline.ts";
import { EventStreams } from "../event-stream.ts";
import { byId, newRoutes } from "../shapes.ts";

const EventId = z.coerce.number<string>().int().min(0).optional();
const description = "Server-sent events, or a WebSocket if the request asks to upgrade";

const ofChat = createRoute({
  method: "get",
  path: "/chats/{id}/events",
  summary: "Follow a chat: its stored events, then what is streaming now, then all that happens",
  request: {
    params: byId,
    query: z.object({ after: EventId.meta({ description: "As Last-Event-ID, which overrides it. 0 by default." }) }),
    headers: z.object({ "last-event-id": EventId }),
  },
  responses: { 200: { description, content: { "text/event-stream": { schema: ChatEvent } } } },
});

const ofLists = createRoute({
  method: "get",
  path: "/events",
  summary: "Follow changes to all chats and projects, from now on",
  responses: { 200: { description, content: { "text/event-stream": { schema: ListEvent } } } },
});

export const eventRoutes = (app: Throughline, streams = new EventStreams()) =>
  newRoutes()
    .openapi(ofChat, async (c) => {
      const { id } = await app.chats.get(c.req.param("id"));
      const after = c.req.valid("header")["last-event-id"] ?? c.req.valid("query").after ?? 0;
      const access = c.get("access");
      return streams.answer(c, (signal) =>
        chatEventsFor(access, id, app.chats.follow(id, after, access.whileValid(signal))),
      );
    })
    .openapi(ofLists, (c) => {
      const access = c.get("access");
      return streams.answer(c, (signal) => listEventsFor(access, app.followLists(access.whileValid(signal))));
    });
