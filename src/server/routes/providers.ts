import { createRoute, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { AccountState } from "../../chat/account.ts";
import { Problem } from "../../chat/problem.ts";
import {
  AccountChanges,
  NewAccount,
  NewProvider,
  ProviderChanges,
  ProviderState,
  TestOptions,
  TestResult,
} from "../../chat/provider-settings.ts";
import type { Throughline } from "../../throughline.ts";
import { body, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const params = z.object({ name: z.string() });
const removed = { 204: { description: "What config.json or the environment gives under that name applies again" } };
const testing = {
  request: { params, body: { ...body(TestOptions), required: false } },
  responses: { 200: json(TestResult) },
};

const list = createRoute({
  method: "get",
  path: "/providers",
  summary: "List the providers other than Claude, with where each and its key come from",
  request: { query: shortList },
  responses: { 200: json(listOf(ProviderState)) },
});

const add = createRoute({
  method: "post",
  path: "/providers",
  summary: "Add a provider",
  request: { body: body(NewProvider) },
  responses: { 201: json(ProviderState) },
});

const change = createRoute({
  method: "patch",
  path: "/providers/{name}",
  summary: "Change a provider. One that has a key takes another URL only together with apiKey",
  request: { params, body: body(ProviderChanges) },
  responses: { 200: json(ProviderState) },
});

const remove = createRoute({
  method: "delete",
  path: "/providers/{name}",
  summary: "Remove a saved provider",
  request: { params },
  responses: removed,
});

const test = createRoute({
  method: "post",
  path: "/providers/{name}/test",
  summary: "Test a provider with one short request",
  ...testing,
});

const addAccount = createRoute({
  method: "post",
  path: "/accounts",
  summary: "Add a Claude account with an API key",
  request: { body: body(NewAccount) },
  responses: { 201: json(AccountState) },
});

const changeAccount = createRoute({
  method: "patch",
  path: "/accounts/{name}",
  summary: "Give an account a new key",
  request: { params, body: body(AccountChanges) },
  responses: { 200: json(AccountState) },
});

const removeAccount = createRoute({
  method: "delete",
  path: "/accounts/{name}",
  summary: "Remove a saved account",
  request: { params },
  responses: removed,
});

const testAccount = createRoute({
  method: "post",
  path: "/accounts/{name}/test",
  summary: "Test an account with one short request",
  ...testing,
});

/** A token that could add a provider could send every chat to a server of its own. */
function forOwner(c: Context, app: Throughline): Pick<Throughline, "providers" | "accounts"> {
  if (!c.get("access").holder) return app;
  const detail = "Only the server's owner can manage accounts and providers.";
  throw new Problem("forbidden", detail, "Use the server's own token, or Settings in the web app.");
}

export const providerRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(list, async (c) => c.json(whole(await forOwner(c, app).providers.list(), c.req.valid("query")), 200))
    .openapi(add, async (c) => c.json(await forOwner(c, app).providers.add(c.req.valid("json")), 201))
    .openapi(change, async (c) =>
      c.json(await forOwner(c, app).providers.change(c.req.param("name"), c.req.valid("json")), 200),
    )
    .openapi(remove, async (c) => {
      await forOwner(c, app).providers.remove(c.req.param("name"));
      return c.body(null, 204);
    })
    .openapi(test, async (c) =>
      c.json(await forOwner(c, app).providers.test(c.req.param("name"), c.req.valid("json")), 200),
    )
    .openapi(addAccount, async (c) => c.json(await forOwner(c, app).accounts.add(c.req.valid("json")), 201))
    .openapi(changeAccount, async (c) =>
      c.json(await forOwner(c, app).accounts.change(c.req.param("name"), c.req.valid("json")), 200),
    )
    .openapi(removeAccount, async (c) => {
      await forOwner(c, app).accounts.remove(c.req.param("name"));
      return c.body(null, 204);
    })
    .openapi(testAccount, async (c) =>
      c.json(await forOwner(c, app).accounts.test(c.req.param("name"), c.req.valid("json")), 200),
    );
