import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { formatBytes } from "../wording/amounts.ts";

/** Refuses by the declared length where there is one, so that a huge body is never read. */
export function limitBody(maxSize: number): MiddlewareHandler {
  const limit = bodyLimit({
    maxSize,
    onError() {
      const remedy = "Put large content in the project's folder, where the agent can read it in parts.";
      throw new Problem("too_large", `The body is over the limit of ${formatBytes(maxSize)}.`, remedy);
    },
  });
  // Most requests have no body or a small one, and the limit would build a stream for each.
  return (c, next) =>
    !c.req.header("transfer-encoding") && Number(c.req.header("content-length") ?? 0) <= maxSize
      ? next()
      : limit(c, next);
}

interface JsonLimits {
  depth: number;
  values: number;
}

/** Reads a body as JSON whatever its header says, since `curl -d` calls it a form. No body is an empty object. */
export function bodyAsJson(
  most: JsonLimits = { depth: limits.bodyDepth, values: limits.bodyValues },
): MiddlewareHandler {
  return async ({ req }, next) => {
    if (req.method === "GET" || req.method === "HEAD" || req.method === "DELETE") return next();
    const isDeclared = req.header("content-type") === "application/json" && Number(req.header("content-length")) > 0;
    if (!isDeclared) {
      const headers = new Headers(req.raw.headers);
      headers.set("content-type", "application/json");
      const { signal } = req.raw;
      req.raw = new Request(req.url, { method: req.method, headers, signal, body: (await req.raw.text()) || "{}" });
    }
    requirePlainShape(await req.text(), most);
    await next();
  };
}

/** Looks at the text, since it is the parsing that would cost the memory. */
function requirePlainShape(json: string, most: JsonLimits): void {
  let [depth, values, isInString] = [0, 0, false];
  for (let index = 0; index < json.length; index++) {
    const char = json[index];
    if (char === '"') isInString = !isInString;
    else if (isInString) index += char === "\\" ? 1 : 0;
    else if (char === "]" || char === "}") depth--;
    else if ((char === "[" || char === "{") && ++depth > most.depth) refuse(`${most.depth} levels of nesting`);
    else if (char === "," && ++values > most.values) refuse(`${most.values} values`);
  }
}

function refuse(limit: string): never {
  throw new Problem("too_large", `The body is over the limit of ${limit}.`, "Send what /api/openapi.json describes.");
}
