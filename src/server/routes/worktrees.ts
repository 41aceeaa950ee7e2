import { createRoute } from "@hono/zod-openapi";
import { Chat } from "../../chat/chat.ts";
import { BaseBranches, NewWorktree, WorktreeSetup } from "../../chat/worktree.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, newRoutes } from "../shapes.ts";

const branches = createRoute({
  method: "get",
  path: "/projects/{id}/branches",
  summary: "List the git branches that a worktree can start from",
  request: { params: byId },
  responses: { 200: json(BaseBranches) },
});

const add = createRoute({
  method: "post",
  path: "/chats/{id}/worktree",
  summary: "Give a chat a git worktree of its own, and start its setup",
  request: { params: byId, body: body(NewWorktree) },
  responses: { 200: json(Chat) },
});

const leave = createRoute({
  method: "delete",
  path: "/chats/{id}/worktree",
  summary: "Send a chat back to its project's folder. The branch stays; changes that are not committed refuse it",
  request: { params: byId },
  responses: { 200: json(Chat) },
});

const setup = createRoute({
  method: "get",
  path: "/chats/{id}/worktree/setup",
  summary: "Read the state of a worktree's setup, and its output so far",
  request: { params: byId },
  responses: { 200: json(WorktreeSetup) },
});

const runSetup = createRoute({
  method: "post",
  path: "/chats/{id}/worktree/setup",
  summary: "Start a worktree's setup again",
  request: { params: byId },
  responses: { 202: json(WorktreeSetup) },
});

const stopSetup = createRoute({
  method: "post",
  path: "/chats/{id}/worktree/setup/stop",
  summary: "Stop a worktree's setup. A turn that waits for it goes on",
  request: { params: byId },
  responses: { 200: json(WorktreeSetup) },
});

export const worktreeRoutes = ({ chats, worktrees }: Throughline) =>
  newRoutes()
    .openapi(branches, async (c) => c.json(await worktrees.branches(c.req.param("id")), 200))
    .openapi(add, async (c) => c.json(await chats.addWorktree(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(leave, async (c) => c.json(await chats.leaveWorktree(c.req.param("id")), 200))
    .openapi(setup, async (c) => c.json(await worktrees.setup(c.req.param("id")), 200))
    .openapi(runSetup, async (c) => c.json(await worktrees.runSetup(c.req.param("id")), 202))
    .openapi(stopSetup, async (c) => c.json(await worktrees.stopSetup(c.req.param("id")), 200));
