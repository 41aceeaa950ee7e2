import { createRoute, z } from "@hono/zod-openapi";
import { Forecast } from "../../chat/forecast.ts";
import type { Throughline } from "../../throughline.ts";
import { byId, json, newRoutes } from "../shapes.ts";

const list = (description: string) =>
  z
    .string()
    .transform((text) => text.split(",").filter(Boolean))
    .optional()
    .meta({ description });

const draft = z.object({
  models: list("Model ids, with commas between them. By default, the model that the prompt would go to."),
  promptBytes: z.coerce
    .number()
    .int()
    .min(0)
    .optional()
    .meta({ description: "The size of the prompt's text, in UTF-8." }),
  files: list("The hashes of the prompt's attachments, with commas between them."),
});

const responses = { 200: json(z.object({ items: z.array(Forecast) })) };

const ofChat = createRoute({
  method: "get",
  path: "/chats/{id}/forecast",
  summary: "Say what the chat's next request would read from the cache and cost, on each of some models",
  request: { params: byId, query: draft },
  responses,
});

const ofNewChat = createRoute({
  method: "get",
  path: "/projects/{id}/forecast",
  summary: "Say what the first request of a new chat would cost, on each of some models",
  request: {
    params: byId,
    query: draft.extend({ worktree: z.stringbool().optional().meta({ description: "The chat gets a new worktree." }) }),
  },
  responses,
});

export const forecastRoutes = ({ forecasts }: Throughline) =>
  newRoutes()
    .openapi(ofChat, async (c) =>
      c.json({ items: await forecasts.ofChat(c.req.param("id"), c.req.valid("query")) }, 200),
    )
    .openapi(ofNewChat, async (c) =>
      c.json({ items: await forecasts.ofNewChat(c.req.param("id"), c.req.valid("query")) }, 200),
    );
