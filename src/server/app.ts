import { type Context, Hono } from "hono";
import { except } from "hono/combine";
import { secureHeaders } from "hono/secure-headers";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import type { Logger } from "../engine/services.ts";
import type { Throughline } from "../throughline.ts";
import { apiRoutes } from "./api.ts";
import { requireToken, signInRoutes } from "./auth.ts";
import { bodyAsJson, limitBody } from "./bodies.ts";
import { mcpRoutes } from "./mcp.ts";
import { openApiDocument } from "./openapi.ts";
import { answerErrors } from "./problems.ts";
import { webhookRoutes } from "./routes/triggers.ts";
import { requireScope } from "./scopes.ts";
import { webFiles } from "./web-files.ts";

export interface AppOptions {
  token: string;
  log: Logger;
  /** The built web app. Without it only the API is served. */
  webFolder?: string;
}

const safety = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'self'"],
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["'self'", "blob:", "data:"],
    objectSrc: ["'none'"],
    baseUri: ["'none'"],
    formAction: ["'self'"],
    frameAncestors: ["'none'"],
  },
  // Whoever ends TLS decides on this, for the whole host.
  strictTransportSecurity: false,
  // With no referrer at all, a browser would also withhold the Origin that we check.
  referrerPolicy: "same-origin",
});

export function createApp(throughline: Throughline, { token, log, webFolder }: AppOptions): Hono {
  const api = apiRoutes(throughline);
  const app = new Hono()
    .onError(answerErrors(log))
    .notFound(noSuchRoute)
    .use(safety)
    .get("/healthz", (c) => c.json({ ok: true }))
    .route("/", webhookRoutes(throughline))
    .use("/api/*", requireToken(token, throughline.tokens))
    .use("/mcp/*", requireToken(token, throughline.tokens))
    .use("/api/files", limitBody(limits.attachmentBytes))
    .use(except("/api/files", limitBody(limits.bodyBytes), bodyAsJson))
    .use("/api/*", requireScope)
    .route("/mcp", mcpRoutes(throughline))
    .get("/api/openapi.json", (c) => c.json(openApiDocument(api)));
  app.route("/api", api).all("/api/*", noSuchRoute).all("/mcp/*", noSuchRoute).route("/", signInRoutes(token));
  return webFolder ? app.route("/", webFiles(webFolder)) : app;
}

function noSuchRoute({ req }: Context): never {
  throw new Problem("not_found", `There is no route ${req.method} ${req.path}.`, "/api/openapi.json lists them all.");
}
