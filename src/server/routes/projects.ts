import { createRoute, z } from "@hono/zod-openapi";
import { NewProject, Project, ProjectChanges } from "../../chat/project.ts";
import { FolderListing } from "../../projects/browse.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, paging, shortList, whole } from "../shapes.ts";

const create = createRoute({
  method: "post",
  path: "/projects",
  summary: "Add a folder as a project",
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

const paths = createRoute({
  method: "get",
  path: "/projects/{id}/paths",
  summary: "Find files in a project by part of their path",
  request: { params: byId, query: shortList.extend({ q: z.string().default("") }) },
  responses: { 200: json(listOf(z.string())) },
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
    .openapi(create, async (c) => c.json(await app.projects.create(c.req.valid("json")), 201))
    .openapi(list, async (c) => c.json(await app.projects.list(c.req.valid("query")), 200))
    .openapi(get, async (c) => c.json(await app.projects.get(c.req.param("id")), 200))
    .openapi(change, async (c) => c.json(await app.projects.change(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(paths, async (c) => {
      const query = c.req.valid("query");
      return c.json(whole(await app.folders.findPaths(c.req.param("id"), query.q), query), 200);
    })
    .openapi(folders, async (c) => c.json(await app.folders.browse(c.req.valid("query").path || undefined), 200));
