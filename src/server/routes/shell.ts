import { randomUUID } from "node:crypto";
import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { Problem } from "../../chat/problem.ts";
import { Shell, ShellEvent, ShellInput, ShellSize } from "../../chat/shell.ts";
import type { Throughline } from "../../throughline.ts";
import { EventStreams, isSocket } from "../event-stream.ts";
import { body, byId, json, newRoutes } from "../shapes.ts";

const path = "/chats/{id}/shell";

const open = createRoute({
  method: "put",
  path,
  summary: "Start the chat's shell, unless it runs. Only a signed-in device may use it, and no token",
  request: { params: byId, body: body(ShellSize) },
  responses: { 200: json(Shell) },
});

const follow = createRoute({
  method: "get",
  path,
  summary: "Follow the shell over a WebSocket, which takes `input`, `size` and `drawn` messages",
  request: { params: byId },
  responses: { 101: json(ShellEvent, "The socket's messages") },
});

const close = createRoute({
  method: "delete",
  path,
  summary: "End the shell, and all that it started",
  request: { params: byId },
  responses: { 204: { description: "It has ended" } },
});

export const shellRoutes = ({ chats, shells }: Throughline, streams = new EventStreams()) =>
  newRoutes()
    .openapi(open, async (c) => {
      requireDevice(c);
      return c.json(await shells.open(c.req.param("id"), c.req.valid("json")), 200);
    })
    .openapi(follow, async (c) => {
      requireDevice(c);
      const { id } = await chats.get(c.req.param("id"));
      if (!isSocket(c)) throw new Problem("invalid", "A shell needs a WebSocket.", "Have your proxy pass upgrades on.");
      const viewerId = randomUUID();
      return streams.answer(
        c,
        (signal) => shells.follow(id, viewerId, c.get("access").whileValid(signal)),
        (message) => shells.send(id, viewerId, ShellInput.parse(message)),
      ) as never;
    })
    .openapi(close, async (c) => {
      requireDevice(c);
      await shells.close((await chats.get(c.req.param("id"))).id);
      return c.body(null, 204);
    });

/** A shell passes no permission check, so it is for a person, at a browser that can be signed out. */
function requireDevice(c: Context): void {
  if (c.get("device")) return;
  throw new Problem("forbidden", "No token can use a chat's shell.", "Open the Terminal tab in a signed-in browser.");
}
