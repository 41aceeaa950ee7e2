import { createRoute, z } from "@hono/zod-openapi";
import { Budget, BudgetChanges } from "../../chat/budget.ts";
import type { Throughline } from "../../throughline.ts";
import { body, json, newRoutes } from "../shapes.ts";

const query = z.object({ projectId: z.string().optional().meta({ description: "Without it, the server's." }) });

const get = createRoute({
  method: "get",
  path: "/budget",
  summary: "Read the budgets of the server or of a project, and what has been spent",
  request: { query },
  responses: { 200: json(Budget) },
});

const change = createRoute({
  method: "patch",
  path: "/budget",
  summary: "Set budgets, or lift them with null",
  request: { query, body: body(BudgetChanges) },
  responses: { 200: json(Budget) },
});

export const budgetRoutes = ({ budgets }: Throughline) =>
  newRoutes()
    .openapi(get, async (c) => c.json(await budgets.get(c.req.valid("query").projectId ?? null), 200))
    .openapi(change, async (c) =>
      c.json(await budgets.change(c.req.valid("query").projectId ?? null, c.req.valid("json")), 200),
    );
