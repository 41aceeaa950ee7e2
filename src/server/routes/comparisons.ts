import { createRoute, z } from "@hono/zod-openapi";
import { Chat } from "../../chat/chat.ts";
import { ComparedTurn, Comparison, NewComparison } from "../../chat/comparison.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, idempotency, json, newRoutes } from "../shapes.ts";

const start = createRoute({
  method: "post",
  path: "/chats/{id}/compare",
  summary: "Fork the chat for each of two to four models, each with its own files, and send each the prompt",
  request: { params: byId, headers: idempotency, body: body(NewComparison) },
  responses: { 202: json(z.object({ items: z.array(ComparedTurn) })) },
});

const get = createRoute({
  method: "get",
  path: "/chats/{id}/comparison",
  summary: "Read the latest comparison that began in the chat, or else the one that made it",
  request: { params: byId },
  responses: { 200: json(Comparison) },
});

const keep = createRoute({
  method: "post",
  path: "/chats/{id}/keep",
  summary: "Go on in this fork of a comparison. The others are stopped and archived",
  request: { params: byId },
  responses: { 200: json(Chat) },
});

export const comparisonRoutes = ({ comparisons }: Throughline) =>
  newRoutes()
    .openapi(start, async (c) => {
      const [access, request] = [c.get("access"), c.req.valid("json")];
      await access.admit(request);
      const key = c.req.valid("header")["idempotency-key"];
      return c.json({ items: await comparisons.start(c.req.param("id"), request, key, access.terms) }, 202);
    })
    .openapi(get, async (c) => c.json(await comparisons.get(c.req.param("id")), 200))
    .openapi(keep, async (c) => c.json(await comparisons.keep(c.req.param("id")), 200));
