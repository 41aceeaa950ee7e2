import { STATUS_CODES } from "node:http";
import { z } from "@hono/zod-openapi";
import type { ErrorHandler } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Logger } from "../base/logger.ts";
import { limits } from "../chat/limits.ts";
import { Problem, type ProblemKind } from "../chat/problem.ts";
import { problemOfStore } from "../store/trouble.ts";

export const ProblemDocument = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.number(),
    kind: z.string(),
    detail: z.string().meta({ description: "The cause." }),
    remedy: z.string(),
    fields: z
      .array(z.object({ path: z.string(), message: z.string() }))
      .optional()
      .meta({ description: "The values of the request that are at fault." }),
  })
  .meta({ id: "Problem" });

const statuses: Record<ProblemKind, number> = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  gone: 410,
  too_large: 413,
  too_many: 429,
  internal: 500,
  unavailable: 503,
};

/** Answers every error with an RFC 9457 document. */
export function answerErrors(log: Logger): ErrorHandler {
  return (error, { req }) => {
    const { kind, detail, remedy, fields } = problemOf(error);
    const status = statuses[kind];
    // A load balancer asks every few seconds.
    if (status >= 500 && req.path !== "/readyz")
      log.error({ err: error, method: req.method, path: req.path }, "a request failed");
    const headers = new Headers({ "content-type": "application/problem+json" });
    if (kind === "unauthorized") headers.set("www-authenticate", "Bearer");
    if (status === 503) headers.set("retry-after", String(limits.storeRetryMs / 1000));
    const document = { type: "about:blank", title: STATUS_CODES[status], status, kind, detail, remedy };
    return new Response(JSON.stringify(fields.length > 0 ? { ...document, fields } : document), { status, headers });
  };
}

function problemOf(error: Error): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof HTTPException && error.status === 400) {
    return new Problem("invalid", "The body is not valid JSON.", "Send a JSON object, as /api/openapi.json describes.");
  }
  const remedy = "Try again, and see the server's log.";
  return problemOfStore(error) ?? new Problem("internal", "Throughline met a fault of its own.", remedy);
}
