import { Readable } from "node:stream";
import { createRoute, z } from "@hono/zod-openapi";
import { Commit, GitStatus, NewCommit, PatchBytes } from "../../chat/changes.ts";
import { FileEntry, FilePath, FilePreview } from "../../chat/project-file.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const ofChat = z.object({
  chatId: z.string().optional().meta({ description: "Use this chat's folder, which may be a worktree." }),
});
const ofFile = ofChat.extend({ path: FilePath });

const list = createRoute({
  method: "get",
  path: "/projects/{id}/files",
  summary: "List one of a project's folders, by default its root",
  request: { params: byId, query: ofChat.extend({ path: FilePath.default(""), ...shortList.shape }) },
  responses: { 200: json(listOf(FileEntry)) },
});

const paths = createRoute({
  method: "get",
  path: "/projects/{id}/paths",
  summary: "Find files in a project by part of their path",
  request: { params: byId, query: ofChat.extend({ q: z.string().default(""), ...shortList.shape }) },
  responses: { 200: json(listOf(z.string())) },
});

const preview = createRoute({
  method: "get",
  path: "/projects/{id}/preview",
  summary: "Tell what a file is, with its text if it has any",
  request: { params: byId, query: ofFile },
  responses: { 200: json(FilePreview) },
});

const bytes = { "application/octet-stream": { schema: { type: "string", format: "binary" } } } as const;

const raw = createRoute({
  method: "get",
  path: "/projects/{id}/raw",
  summary: "Download a file",
  request: { params: byId, query: ofFile },
  responses: { 200: { description: "Its bytes", content: bytes } },
});

const status = createRoute({
  method: "get",
  path: "/projects/{id}/status",
  summary: "Show the branch and all that is not committed, with diffs",
  request: { params: byId, query: ofFile.partial().extend({ patchBytes: PatchBytes }) },
  responses: { 200: json(GitStatus) },
});

const commit = createRoute({
  method: "post",
  path: "/projects/{id}/commits",
  summary: "Commit all changes, or those to some files",
  request: { params: byId, query: ofChat, body: body(NewCommit) },
  responses: { 201: json(Commit) },
});

export const workspaceRoutes = ({ folders, tokens }: Throughline) =>
  newRoutes()
    .openapi(list, async (c) => {
      const { chatId, path, ...page } = c.req.valid("query");
      return c.json(whole(await folders.list({ projectId: c.req.param("id"), chatId }, path), page), 200);
    })
    .openapi(paths, async (c) => {
      const { chatId, q, ...page } = c.req.valid("query");
      return c.json(whole(await folders.findPaths({ projectId: c.req.param("id"), chatId }, q), page), 200);
    })
    .openapi(preview, async (c) => {
      const { chatId, path } = c.req.valid("query");
      return c.json(await folders.preview({ projectId: c.req.param("id"), chatId }, path), 200);
    })
    .openapi(raw, async (c) => {
      const { chatId, path } = c.req.valid("query");
      const { content, mediaType } = await folders.open({ projectId: c.req.param("id"), chatId }, path);
      const headers = { "content-type": mediaType, "content-disposition": "attachment", "cache-control": "no-store" };
      return c.body(
        Readable.toWeb(Readable.from(tokens.download(c.get("access"), content))) as ReadableStream,
        200,
        headers,
      );
    })
    .openapi(status, async (c) => {
      const { chatId, path, patchBytes } = c.req.valid("query");
      return c.json(await folders.status({ projectId: c.req.param("id"), chatId }, path, patchBytes), 200);
    })
    .openapi(commit, async (c) => {
      const place = { projectId: c.req.param("id"), ...c.req.valid("query") };
      return c.json(await folders.commit(place, c.req.valid("json")), 201);
    });
