import type { RouteConfig } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { parse } from "../chat/problem.ts";
import type { Throughline } from "../throughline.ts";
import type { Api } from "./api.ts";
import { idempotency } from "./shapes.ts";

/** These make something too, though they answer 200. */
const alsoCreating = [
  "/chats/{id}/promote",
  "/chats/{id}/worktree",
  "/chats/{id}/rewind/files",
  "/chats/{id}/rewind/undo",
  "/channels/{id}/test",
  "/triggers/{id}/secret",
];

/**
 * Returns whether `honourIdempotencyKey` guards a route. One that declares the header stores the key with the turn or
 * run that it makes, and an attachment is stored under its content's hash.
 */
export function isGuardedByKey({ method, path, request, responses }: RouteConfig): boolean {
  const name = path.replace(/^\/api/, "");
  if (method !== "post" || request?.headers || name === "/files") return false;
  return 201 in responses || 202 in responses || alsoCreating.includes(name);
}

/** Gives a repeat of a creating request the first one's answer. */
export function honourIdempotencyKey(app: Pick<Throughline, "once">, api: Api, token: string): MiddlewareHandler {
  const guarded = api.openAPIRegistry.definitions.flatMap((definition) =>
    definition.type === "route" && isGuardedByKey(definition.route)
      ? `/api${definition.route.path.replace(/\{(\w+)\}/g, ":$1")}`
      : [],
  );
  return async (c, next) => {
    const given = c.req.header("idempotency-key");
    const isGuarded = matchedRoutes(c).some(({ method, path }) => method === "POST" && guarded.includes(path));
    if (given === undefined || !isGuarded) return next();
    parse(idempotency, { "idempotency-key": given });
    const caller = c.get("access").holder?.token.id ?? c.get("device")?.id ?? null;
    // With the server's token in it, even a key that is easy to guess cannot open an answer in a stolen database.
    const key = JSON.stringify([token, caller, c.req.path, given]);
    const input = JSON.stringify([new URL(c.req.url).search, await c.req.text()]);
    try {
      const { status, body } = await app.once(key, input, async () => {
        await next();
        if (c.error) throw c.error;
        return { status: c.res.status as ContentfulStatusCode, body: await c.res.clone().text() };
      });
      if (!c.finalized) return c.body(body, status, { "content-type": "application/json" });
    } catch (error) {
      // The route's own error has been answered already.
      if (error !== c.error) throw error;
    }
  };
}
