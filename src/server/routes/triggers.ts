import { createRoute, z } from "@hono/zod-openapi";
import { Hono } from "hono";
import { limits } from "../../chat/limits.ts";
import { NewTrigger, Schedule, Trigger, TriggerChanges, TriggerRun, TriggerWithSecret } from "../../chat/trigger.ts";
import type { Throughline } from "../../throughline.ts";
import { limitBody } from "../bodies.ts";
import { withRetirement } from "../retirement.ts";
import { body, byId, idempotency, json, listOf, newRoutes, paging } from "../shapes.ts";

const create = createRoute({
  method: "post",
  path: "/projects/{id}/triggers",
  summary: "Add a trigger, with exactly one of cron, event and webhook",
  request: { params: byId, body: body(NewTrigger) },
  responses: { 201: json(TriggerWithSecret) },
});

const listOfProject = createRoute({
  method: "get",
  path: "/projects/{id}/triggers",
  summary: "List a project's triggers, oldest first",
  request: { params: byId, query: paging },
  responses: { 200: json(listOf(Trigger)) },
});

const list = createRoute({
  method: "get",
  path: "/triggers",
  summary: "List all triggers, oldest first",
  request: { query: paging },
  responses: { 200: json(listOf(Trigger)) },
});

const get = createRoute({
  method: "get",
  path: "/triggers/{id}",
  summary: "Read a trigger",
  request: { params: byId },
  responses: { 200: json(Trigger) },
});

const change = createRoute({
  method: "patch",
  path: "/triggers/{id}",
  summary: "Change, pause or resume a trigger",
  request: { params: byId, body: body(TriggerChanges) },
  responses: { 200: json(TriggerWithSecret) },
});

const remove = createRoute({
  method: "delete",
  path: "/triggers/{id}",
  summary: "Delete a trigger and its history of runs. Its chats stay",
  request: { params: byId },
  responses: { 204: { description: "Deleted" } },
});

const run = createRoute({
  method: "post",
  path: "/triggers/{id}/runs",
  summary: "Run a trigger now, even if it is paused",
  request: { params: byId, headers: idempotency },
  responses: { 201: json(TriggerRun) },
});

const runs = createRoute({
  method: "get",
  path: "/triggers/{id}/runs",
  summary: "List a trigger's runs, newest first",
  request: { params: byId, query: paging },
  responses: { 200: json(listOf(TriggerRun)) },
});

const renew = createRoute({
  method: "post",
  path: "/triggers/{id}/secret",
  summary: "Replace the secret that signs a trigger's webhook",
  request: { params: byId },
  responses: { 200: json(TriggerWithSecret) },
});

const schedule = createRoute({
  method: "get",
  path: "/schedule",
  summary: "Check a cron line, and list its next runs",
  request: { query: Schedule },
  responses: { 200: json(z.object({ nextRuns: z.array(z.string()) })) },
});

export const triggerRoutes = ({ triggers, models }: Throughline) =>
  newRoutes()
    .openapi(create, async (c) => c.json(await triggers.create(c.req.param("id"), c.req.valid("json")), 201))
    .openapi(listOfProject, async (c) =>
      c.json(await triggers.list({ ...c.req.valid("query"), projectId: c.req.param("id") }), 200),
    )
    .openapi(list, async (c) => c.json(await triggers.list(c.req.valid("query")), 200))
    .openapi(get, async (c) => c.json(withRetirement({ models }, await triggers.get(c.req.param("id"))), 200))
    .openapi(change, async (c) => c.json(await triggers.change(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(remove, async (c) => {
      await triggers.delete(c.req.param("id"));
      return c.body(null, 204);
    })
    .openapi(run, async (c) =>
      c.json(await triggers.run(c.req.param("id"), c.req.valid("header")["idempotency-key"]), 201),
    )
    .openapi(runs, async (c) => c.json(await triggers.runs(c.req.param("id"), c.req.valid("query")), 200))
    .openapi(renew, async (c) => c.json(await triggers.renewSecret(c.req.param("id")), 200))
    .openapi(schedule, async (c) => c.json({ nextRuns: await triggers.upcoming(c.req.valid("query")) }, 200));

/** Needs no token: a signature over the untouched bytes of the body stands in for it. */
export function webhookRoutes({ triggers }: Throughline): Hono {
  return new Hono().post("/hooks/:id", limitBody(limits.webhookBytes), async (c) => {
    const request = { headers: c.req.raw.headers, body: new Uint8Array(await c.req.arrayBuffer()) };
    const { id, status } = await triggers.receiveWebhook(c.req.param("id"), request);
    return c.json({ id, status }, 202);
  });
}
