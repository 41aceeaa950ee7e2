import { randomUUID } from "node:crypto";
import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { Chat } from "../../chat/chat.ts";
import { Model } from "../../chat/model.ts";
import { CallBody, Key } from "../../library/host/call.ts";
import type { HostEvents } from "../../library/host/served.ts";
import type { HostChange } from "../../library/host/types.ts";
import type { Throughline } from "../../throughline.ts";
import { EventStreams } from "../event-stream.ts";
import { body, idempotency, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

// A key may be any string, so it is never part of a path.
const byKey = z.strictObject({ key: Key });
const oneCall = { headers: idempotency.required(), body: body(byKey) };

const HostEvent = z.looseObject({ type: z.enum(["text", "thinking", "tool_call", "approval", "reply", "problem"]) });
const events = {
  200: {
    description: "Server-sent events, from the call's first. The last is a `reply` or a `problem`",
    content: { "text/event-stream": { schema: HostEvent } },
  },
};

const models = createRoute({
  method: "get",
  path: "/conversations/models",
  summary: "List the models that can answer a host",
  request: { query: shortList },
  responses: { 200: json(listOf(Model)) },
});

const chatOf = createRoute({
  method: "get",
  path: "/conversations/chat",
  summary: "Read the chat that holds a conversation, or null before its first call",
  request: { query: z.object({ key: Key }) },
  responses: { 200: json(z.object({ chat: z.union([Chat, z.null()]) })) },
});

const stream = createRoute({
  method: "post",
  path: "/conversations/stream",
  summary: "Ask for the reply to a host's whole list of messages",
  request: { headers: idempotency, body: body(CallBody) },
  responses: events,
});

const resume = createRoute({
  method: "post",
  path: "/conversations/resume",
  summary: "Follow the call with this idempotency key again. It starts no turn, and answers 410 if the call broke off",
  request: oneCall,
  responses: events,
});

const stop = createRoute({
  method: "post",
  path: "/conversations/stop",
  summary: "Stop the call with this idempotency key",
  request: oneCall,
  responses: { 204: { description: "Noted. The call's stream tells how it ended" } },
});

const record = createRoute({
  method: "post",
  path: "/conversations/record",
  summary: "Say why a conversation's next list will differ from its last",
  request: {
    body: body(
      byKey.extend({
        cause: z.enum(["compaction", "branch", "fork"]),
        from: Key.optional().meta({ description: "The key of the conversation that a fork starts from." }),
      }),
    ),
  },
  responses: { 204: { description: "Recorded" } },
});

const close = createRoute({
  method: "post",
  path: "/conversations/close",
  summary: "End a conversation's process, and stop its call. The next call resumes where it was",
  request: { body: body(byKey) },
  responses: { 204: { description: "Closed" } },
});

export function conversationRoutes(app: Throughline) {
  const streams = new EventStreams();
  const of = (c: Context) => app.conversationsOf(c.get("access"));
  const relay = (c: Context, source: HostEvents): Promise<Response> =>
    streams.answer(c, (signal) => source(c.get("access").whileValid(signal)));
  return newRoutes()
    .openapi(models, async (c) => {
      await app.checkSignIns();
      return c.json(whole(of(c).models(), c.req.valid("query")), 200);
    })
    .openapi(chatOf, async (c) => {
      const chat = await of(c).chatOf(c.req.valid("query").key);
      return c.json({ chat: chat && (await app.chats.get(chat.id)) }, 200);
    })
    .openapi(stream, async (c) => {
      const idempotencyKey = c.req.valid("header")["idempotency-key"] ?? randomUUID();
      return relay(c, await of(c).start({ ...c.req.valid("json"), idempotencyKey }));
    })
    .openapi(resume, async (c) =>
      relay(c, await of(c).resume(c.req.valid("json").key, c.req.valid("header")["idempotency-key"])),
    )
    .openapi(stop, (c) => {
      of(c).stop(c.req.valid("json").key, c.req.valid("header")["idempotency-key"]);
      return c.body(null, 204);
    })
    .openapi(record, async (c) => {
      const { key, ...change } = c.req.valid("json");
      await of(c).record(key, change as HostChange);
      return c.body(null, 204);
    })
    .openapi(close, async (c) => {
      await of(c).close(c.req.valid("json").key);
      return c.body(null, 204);
    });
}
