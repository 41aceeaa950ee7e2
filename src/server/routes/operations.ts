import { createRoute } from "@hono/zod-openapi";
import { Hono } from "hono";
import { Backup, NewBackup, Verification } from "../../chat/backup.ts";
import { Problem } from "../../chat/problem.ts";
import { NewPruning, Pruning } from "../../chat/pruning.ts";
import type { Throughline } from "../../throughline.ts";
import { body, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const create = createRoute({
  method: "post",
  path: "/backups",
  summary: "Back the data folder up, into its folder `backups`",
  request: { body: body(NewBackup) },
  responses: { 201: json(Backup) },
});

const list = createRoute({
  method: "get",
  path: "/backups",
  summary: "List the backups in the data folder, newest first",
  request: { query: shortList },
  responses: { 200: json(listOf(Backup)) },
});

const verify = createRoute({
  method: "post",
  path: "/verifications",
  summary: "Check the database, the log's tree, the search index and the attachments",
  responses: { 200: json(Verification) },
});

const prune = createRoute({
  method: "post",
  path: "/prunings",
  summary: "Remove cached transcripts. Each is written again from the log when its chat goes on",
  request: { body: body(NewPruning) },
  responses: { 200: json(Pruning) },
});

export const backupRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(create, async (c) => c.json(await app.backups.create(c.req.valid("json")), 201))
    .openapi(list, async (c) => c.json(whole(await app.backups.list(), c.req.valid("query")), 200))
    .openapi(prune, async (c) => c.json(await app.prune(c.req.valid("json")), 200))
    .openapi(verify, async (c) => c.json(await app.verify(), 200));

export function metricsRoutes(app: Throughline): Hono {
  return new Hono().get("/metrics", async (c) => {
    if (c.get("access").projectIds !== null)
      throw new Problem("forbidden", "This token sees only some projects.", "Use one that can read them all.");
    return c.body(await app.metrics(), 200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" });
  });
}
