import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { Problem } from "../chat/problem.ts";

/** Refuses by the declared length where there is one, so that a huge body is never read. */
export function limitBody(maxSize: number): MiddlewareHandler {
  const limit = bodyLimit({
    maxSize,
    onError() {
      const remedy = "Put large content in the project's folder, where the agent can read it in parts.";
      throw new Problem("too_large", `The body is over the limit of ${maxSize / 2 ** 20} MB.`, remedy);
    },
  });
  // Most requests have no body or a small one, and the limit would build a stream for each.
  return (c, next) =>
    !c.req.header("transfer-encoding") && Number(c.req.header("content-length") ?? 0) <= maxSize
      ? next()
      : limit(c, next);
}

/** Reads a body as JSON whatever its header says, since `curl -d` calls it a form. No body is an empty object. */
export const bodyAsJson: MiddlewareHandler = async ({ req }, next) => {
  const isDeclared = req.header("content-type") === "application/json" && Number(req.header("content-length")) > 0;
  if (!isDeclared && (req.method === "POST" || req.method === "PATCH")) {
    const headers = new Headers(req.raw.headers);
    headers.set("content-type", "application/json");
    req.raw = new Request(req.url, { method: req.method, headers, body: (await req.raw.text()) || "{}" });
  }
  await next();
};
