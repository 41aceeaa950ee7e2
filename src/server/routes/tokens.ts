import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { Problem } from "../../chat/problem.ts";
import { NewToken, Token, TokenWithSecret } from "../../chat/token.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const create = createRoute({
  method: "post",
  path: "/tokens",
  summary: "Make a token for a program, perhaps only to read or only for some projects",
  request: { body: body(NewToken) },
  responses: { 201: json(TokenWithSecret) },
});

const list = createRoute({
  method: "get",
  path: "/tokens",
  summary: "List tokens, oldest first",
  request: { query: shortList },
  responses: { 200: json(listOf(Token)) },
});

const revoke = createRoute({
  method: "delete",
  path: "/tokens/{id}",
  summary: "Revoke a token, and end the streams that it has open",
  request: { params: byId },
  responses: { 204: { description: "It no longer works" } },
});

/** A token that could make another would outlive its own revocation. */
function tokensFor(c: Context, { tokens }: Throughline): Throughline["tokens"] {
  if (!c.get("access").holder) return tokens;
  throw new Problem("forbidden", "Only the server's own token can manage tokens.", "Use that one.");
}

export const tokenRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(create, async (c) => c.json(await tokensFor(c, app).create(c.req.valid("json")), 201))
    .openapi(list, async (c) => c.json(whole(await tokensFor(c, app).list(), c.req.valid("query")), 200))
    .openapi(revoke, async (c) => {
      await tokensFor(c, app).revoke(c.req.param("id"));
      return c.body(null, 204);
    });
