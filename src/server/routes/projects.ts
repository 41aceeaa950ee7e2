import { createRoute, z } from "@hono/zod-openapi";
import { Loaded } from "../../chat/loaded.ts";
import { Erased, NewProject, Project, ProjectChanges } from "../../chat/project.ts";
import { FolderSetup } from "../../chat/trust.ts";
import { FolderListing } from "../../projects/browse.ts";
import type { Throughline } from "../../throughline.ts";
import { withRetirement } from "../retirement.ts";
import { body, byId, json, listOf, newRoutes, paging } from "../shapes.ts";

const create = createRoute({
  method: "post",
  path: "/projects",
  summary: "Add a project: a folder by its path, a clone of a url, or with only a name a new notebook",
  request: { body: body(NewProject) },
  responses: { 201: json(Project) },
});

const list = createRoute({
  method: "get",
  path: "/projects",
  summary: "List projects, oldest first",
  request: { query: paging.extend({ path: z.string().optional() }) },
  responses: { 200: json(listOf(Project)) },
});

const get = createRoute({
  method: "get",
  path: "/projects/{id}",
  summary: "Read a project",
  request: { params: byId },
  responses: { 200: json(Project) },
});

const change = createRoute({
  method: "patch",
  path: "/projects/{id}",
  summary: "Change a project's settings",
  request: { params: byId, body: body(ProjectChanges) },
  responses: { 200: json(Project) },
});

const setup = createRoute({
  method: "get",
  path: "/projects/{id}/setup",
  summary: "List what a project's folder runs or allows once it is trusted. Looking runs none of it",
  request: { params: byId },
  responses: { 200: json(FolderSetup) },
});

const loaded = createRoute({
  method: "get",
  path: "/projects/{id}/loaded",
  summary: "List what a project's agents load and from where, with each MCP server's state. Looking starts nothing",
  request: { params: byId },
  responses: { 200: json(Loaded) },
});

const scratch = createRoute({
  method: "post",
  path: "/projects/scratch",
  summary: "Read the project for chats that belong nowhere yet, making it if need be",
  responses: { 200: json(Project) },
});

const remove = createRoute({
  method: "delete",
  path: "/projects/{id}",
  summary: "Delete a project and erase all its chats, for good",
  request: {
    params: byId,
    query: z.object({
      files: z
        .enum(["keep", "delete"])
        .default("keep")
        .meta({ description: "Only a folder that Throughline made can be deleted." }),
    }),
  },
  responses: { 200: json(Erased) },
});

const folders = createRoute({
  method: "get",
  path: "/folders",
  summary: "List the folders inside one of the server's, by default its home",
  request: { query: z.object({ path: z.string().optional() }) },
  responses: { 200: json(FolderListing) },
});

export const projectRoutes = (app: Throughline) =>
  newRoutes()
    .openapi(create, async (c) => {
      c.get("access").requireNoCommands(c.req.valid("json"));
      return c.json(await app.projects.create(c.req.valid("json"), c.req.raw.signal), 201);
    })
    .openapi(list, async (c) => {
      const access = c.get("access");
      const { items, next } = await app.projects.list({ ...c.req.valid("query"), projectIds: access.projectIds });
      return c.json({ items: items.map((project) => access.shown(project)), next }, 200);
    })
    .openapi(get, async (c) =>
      c.json(c.get("access").shown(withRetirement(app, await app.projects.get(c.req.param("id")))), 200),
    )
    .openapi(change, async (c) => {
      c.get("access").requireNoCommands(c.req.valid("json"));
      return c.json(await app.projects.change(c.req.param("id"), c.req.valid("json")), 200);
    })
    .openapi(setup, async (c) => c.json(await app.projects.setup(c.req.param("id")), 200))
    .openapi(loaded, async (c) => c.json(await app.projects.loaded(c.req.param("id")), 200))
    .openapi(scratch, async (c) => c.json(await app.projects.scratch(), 200))
    .openapi(remove, async (c) => {
      const withFiles = c.req.valid("query").files === "delete";
      return c.json(await app.projects.delete(c.req.param("id"), { withFiles }), 200);
    })
    .openapi(folders, async (c) => c.json(await app.folders.browse(c.req.valid("query").path || undefined), 200));
