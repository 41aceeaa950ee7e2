import { type Context, Hono, type MiddlewareHandler } from "hono";
import { except } from "hono/combine";
import { secureHeaders } from "hono/secure-headers";
import type { Logger } from "../base/logger.ts";
import type { Config } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import type { Throughline } from "../throughline.ts";
import { apiRoutes } from "./api.ts";
import { Gate } from "./auth/gate.ts";
import { openIdRoutes } from "./auth/openid.ts";
import { requireKnownHost, requireOwnOrigin } from "./auth/origins.ts";
import { signInRoutes } from "./auth/sign-in.ts";
import { bodyAsJson, limitBody } from "./bodies.ts";
import { honourIdempotencyKey } from "./idempotency.ts";
import { mcpRoutes } from "./mcp.ts";
import { openApiDocument } from "./openapi.ts";
import { answerErrors } from "./problems.ts";
import { metricsRoutes } from "./routes/operations.ts";
import { webhookRoutes } from "./routes/triggers.ts";
import { requireScope } from "./scopes.ts";
import { webFiles } from "./web-files.ts";

export interface AppOptions {
  token: string;
  log: Logger;
  config?: Config;
  /** The secret of the OpenID client that the configuration names. */
  clientSecret?: string;
  /** Requests to the OpenID provider are sent with this. */
  fetch?: typeof fetch;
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

export function createApp(throughline: Throughline, options: AppOptions): Hono {
  const { token, log, webFolder, config = {}, clientSecret, fetch = globalThis.fetch } = options;
  const gate = new Gate(throughline, token, config.publicUrl);
  const api = apiRoutes(throughline, config);
  const app = new Hono()
    .onError(answerErrors(log))
    .notFound(noSuchRoute)
    .use(safety)
    .get("/healthz", (c) => c.json({ ok: true }))
    .get("/readyz", (c) => throughline.nodes.requireReady().then(() => c.json({ ok: true })))
    .use(requireKnownHost(config), requireOwnOrigin(config))
    .route("/", webhookRoutes(throughline));
  for (const path of ["/api/*", "/mcp/*", "/metrics"]) app.use(path, gate.requireCredential);
  const limitJson = (bytes: number): MiddlewareHandler[] => [limitBody(bytes), bodyAsJson()];
  const history = { depth: limits.conversationDepth, values: limits.conversationValues };
  app
    .use("/api/files", limitBody(limits.attachmentBytes))
    .use("/api/conversations/stream", limitBody(limits.conversationBytes), bodyAsJson(history))
    .use("/api/*", except(["/api/files", "/api/conversations/stream"], ...limitJson(limits.bodyBytes)), requireScope)
    .use("/api/*", honourIdempotencyKey(throughline, api, token))
    .use("/mcp/*", ...limitJson(limits.bodyBytes))
    .use("/sign-in", ...limitJson(limits.signInBytes))
    .route("/mcp", mcpRoutes(throughline))
    .route("/", metricsRoutes(throughline))
    .get("/api/openapi.json", (c) => c.json(openApiDocument(api)));
  app.route("/api", api).all("/api/*", noSuchRoute).all("/mcp/*", noSuchRoute);
  if (config.signIn) app.route("/", openIdRoutes(gate, { ...config.signIn, clientSecret, fetch }, log));
  app.route("/", signInRoutes(gate, throughline.devices, config.signIn !== undefined));
  return webFolder ? app.route("/", webFiles(webFolder)) : app;
}

function noSuchRoute({ req }: Context): never {
  throw new Problem("not_found", `There is no route ${req.method} ${req.path}.`, "/api/openapi.json lists them all.");
}
