import { OpenAPIHono } from "@hono/zod-openapi";
import { version } from "../setup/version.ts";
import type { Api } from "./api.ts";
import { isGuardedByKey } from "./idempotency.ts";
import { ProblemDocument } from "./problems.ts";
import { idempotency } from "./shapes.ts";

/** What every route shares is added here, once: the token, the idempotency key and the shape of an error. */
export function openApiDocument(routes: Api): object {
  const api = new OpenAPIHono().route("/api", routes);
  const { openAPIRegistry: registry } = api;
  registry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  for (const definition of registry.definitions) {
    if (definition.type !== "route") continue;
    const content = { "application/problem+json": { schema: ProblemDocument } };
    definition.route.responses.default = { description: "A problem, with its cause and remedy", content };
    const { request } = definition.route;
    if (isGuardedByKey(definition.route)) definition.route.request = { ...request, headers: idempotency };
  }
  return api.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "Throughline", version },
    security: [{ token: [] }],
  });
}
