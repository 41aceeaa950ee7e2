import { createRoute, z } from "@hono/zod-openapi";
import {
  BranchChanges,
  Changes,
  Checkpoint,
  PastRestore,
  PatchBytes,
  Restored,
  RestorePreview,
  RestoreRequest,
  Reverted,
  RevertRequest,
  UndoRequest,
  UndoRevertRequest,
} from "../../chat/changes.ts";
import { BranchPoint } from "../../chat/chat.ts";
import { FilePath } from "../../chat/project-file.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const query = z.object({ path: FilePath.optional().meta({ description: "Only this file." }), patchBytes: PatchBytes });

const partOf = ({ path, patchBytes }: z.infer<typeof query>) => [path, patchBytes] as const;

const ofChat = createRoute({
  method: "get",
  path: "/chats/{id}/changes",
  summary: "Show what the turns of the chat's branch changed, all together",
  request: { params: byId, query },
  responses: { 200: json(Changes) },
});

const ofBranch = createRoute({
  method: "get",
  path: "/chats/{id}/changes/branch",
  summary: "Show how the chat's folder differs from where its git branch left its base, committed or not",
  request: { params: byId, query },
  responses: { 200: json(BranchChanges) },
});

const revert = createRoute({
  method: "post",
  path: "/chats/{id}/revert",
  summary: "Take back files, or one hunk, as a diff showed them",
  request: { params: byId, body: body(RevertRequest) },
  responses: { 200: json(Reverted) },
});

const undoRevert = createRoute({
  method: "post",
  path: "/chats/{id}/revert/undo",
  summary: "Bring back what a revert took out",
  request: { params: byId, body: body(UndoRevertRequest) },
  responses: { 200: json(Reverted) },
});

const list = createRoute({
  method: "get",
  path: "/chats/{id}/checkpoints",
  summary: "List the turns of the chat's branch that changed files or could not be checked, oldest first",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(Checkpoint)) },
});

const ofTurn = createRoute({
  method: "get",
  path: "/turns/{id}/changes",
  summary: "Show what one turn's tools changed",
  request: { params: byId, query },
  responses: { 200: json(Changes) },
});

const preview = createRoute({
  method: "post",
  path: "/chats/{id}/rewind/preview",
  summary: "Show what would change if the files followed a rewind. It changes nothing",
  request: { params: byId, body: body(BranchPoint) },
  responses: { 200: json(RestorePreview) },
});

const rewind = createRoute({
  method: "post",
  path: "/chats/{id}/rewind/files",
  summary: "Rewind, and restore the files as a preview showed",
  request: { params: byId, body: body(RestoreRequest) },
  responses: { 200: json(Restored) },
});

const restores = createRoute({
  method: "get",
  path: "/chats/{id}/rewind/restores",
  summary: "List the chat's restores of files that can be undone, newest first",
  request: { params: byId, query: shortList },
  responses: { 200: json(listOf(PastRestore)) },
});

const undo = createRoute({
  method: "post",
  path: "/chats/{id}/rewind/undo",
  summary: "Put the files and the chat back as they were before a restore",
  request: { params: byId, body: body(UndoRequest) },
  responses: { 200: json(Restored) },
});

export const checkpointRoutes = ({ chats, turns }: Throughline) =>
  newRoutes()
    .openapi(ofChat, async (c) => c.json(await chats.changes(c.req.param("id"), ...partOf(c.req.valid("query"))), 200))
    .openapi(ofBranch, async (c) =>
      c.json(await chats.branchChanges(c.req.param("id"), ...partOf(c.req.valid("query"))), 200),
    )
    .openapi(revert, async (c) => c.json(await chats.revert(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(undoRevert, async (c) => c.json(await chats.undoRevert(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(list, async (c) => c.json(whole(await chats.checkpoints(c.req.param("id")), c.req.valid("query")), 200))
    .openapi(ofTurn, async (c) => c.json(await turns.changes(c.req.param("id"), ...partOf(c.req.valid("query"))), 200))
    .openapi(preview, async (c) => c.json(await chats.previewRestore(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(rewind, async (c) => c.json(await chats.rewindWithFiles(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(restores, async (c) => c.json(whole(await chats.restores(c.req.param("id")), c.req.valid("query")), 200))
    .openapi(undo, async (c) => c.json(await chats.undoRestore(c.req.param("id"), c.req.valid("json")), 200));
