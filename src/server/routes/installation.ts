import { createRoute, z } from "@hono/zod-openapi";
import { AccountState } from "../../chat/account.ts";
import { Model, UnlistedProvider } from "../../chat/model.ts";
import { PayerState } from "../../chat/payer.ts";
import { Stats } from "../../chat/stats.ts";
import { Status } from "../../chat/status.ts";
import { cliCommand } from "../../setup/cli-command.ts";
import type { Throughline } from "../../throughline.ts";
import { json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const status = createRoute({
  method: "get",
  path: "/status",
  summary: "Read the version, and the state of each provider",
  responses: { 200: json(Status) },
});

const models = createRoute({
  method: "get",
  path: "/models",
  summary: "List the models that can be used",
  request: {
    query: shortList.extend({ id: z.string().optional().meta({ description: "Only this one, by any of its names." }) }),
  },
  responses: { 200: json(listOf(Model)) },
});

const refreshModels = createRoute({
  method: "post",
  path: "/models/refresh",
  summary: "Ask the providers for their models now, and list those that gave none",
  request: {
    query: z.object({
      automatic: z.stringbool().optional().meta({ description: "Asks only those that a server asks by itself." }),
    }),
  },
  responses: { 200: json(listOf(UnlistedProvider)) },
});

const accounts = createRoute({
  method: "get",
  path: "/accounts",
  summary: "List the Claude accounts and their blocks",
  request: { query: shortList },
  responses: { 200: json(listOf(AccountState)) },
});

const payers = createRoute({
  method: "get",
  path: "/payers",
  summary: "List who would pay on each provider and account, with each plan's limits",
  request: { query: shortList },
  responses: { 200: json(listOf(PayerState)) },
});

const unblock = createRoute({
  method: "post",
  path: "/accounts/{name}/unblock",
  summary: "Clear an account's block",
  request: { params: z.object({ name: z.string() }) },
  responses: { 204: { description: "It will be tried again" } },
});

const Since = z
  .union([z.iso.date(), z.iso.datetime({ offset: true })], "Give a date such as 2026-01-31, or an ISO 8601 time")
  .transform((time) => new Date(time).toISOString());

const stats = createRoute({
  method: "get",
  path: "/stats",
  summary: "Sum tokens and estimated cost by reason, project, model, account, cache miss and day",
  request: { query: z.object({ since: Since, projectId: z.string(), chatId: z.string() }).partial() },
  responses: { 200: json(Stats) },
});

export const installationRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(status, async (c) => {
      await app.checkSignIns();
      return c.json({ ...app.status(), cli: cliCommand(process.env) }, 200);
    })
    .openapi(models, async (c) => {
      await app.checkSignIns();
      return c.json(whole(app.models(c.req.valid("query").id), c.req.valid("query")), 200);
    })
    .openapi(refreshModels, async (c) => c.json(whole(await app.refreshModels(c.req.valid("query")), {}), 200))
    .openapi(accounts, async (c) => {
      await app.checkSignIns();
      return c.json(whole(await app.accounts.list(), c.req.valid("query")), 200);
    })
    .openapi(payers, async (c) => c.json(whole(await app.payers(), c.req.valid("query")), 200))
    .openapi(unblock, async (c) => {
      await app.accounts.unblock(c.req.param("name"));
      return c.body(null, 204);
    })
    .openapi(stats, async (c) =>
      c.json(await app.stats({ ...c.req.valid("query"), projectIds: c.get("access").projectIds }), 200),
    );
