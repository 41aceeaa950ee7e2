import { createRoute } from "@hono/zod-openapi";
import { Chat } from "../../chat/chat.ts";
import {
  BaseChoice,
  Feedback,
  Merged,
  MergePreview,
  NewMerge,
  NewPullRequest,
  NewPush,
  PullRequest,
  PullRequestStatus,
  Pushed,
} from "../../chat/merge.ts";
import { Turn } from "../../chat/turn.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, newRoutes } from "../shapes.ts";

const preview = createRoute({
  method: "get",
  path: "/chats/{id}/merge",
  summary: "Say what a merge of the chat's branch would bring, and what stands in its way",
  request: { params: byId, query: BaseChoice.strip() },
  responses: { 200: json(MergePreview) },
});

const merge = createRoute({
  method: "post",
  path: "/chats/{id}/merge",
  summary: "Commit the worktree's files, and merge its branch into its base. A conflict changes nothing",
  request: { params: byId, body: body(NewMerge) },
  responses: { 200: json(Merged) },
});

const update = createRoute({
  method: "post",
  path: "/chats/{id}/merge/update",
  summary: "Merge the base into the chat's branch",
  request: { params: byId, body: body(BaseChoice) },
  responses: { 200: json(Merged) },
});

const resolve = createRoute({
  method: "post",
  path: "/chats/{id}/merge/resolve",
  summary: "Ask the agent to resolve the branch's conflicts with its base",
  request: { params: byId, body: body(BaseChoice) },
  responses: { 202: json(Turn) },
});

const finish = createRoute({
  method: "post",
  path: "/chats/{id}/finish",
  summary: "Archive a chat whose work is merged, and remove its worktree",
  request: { params: byId },
  responses: { 200: json(Chat) },
});

const push = createRoute({
  method: "post",
  path: "/chats/{id}/push",
  summary: "Commit the worktree's files, and push its branch without force",
  request: { params: byId, body: body(NewPush) },
  responses: { 200: json(Pushed) },
});

const status = createRoute({
  method: "get",
  path: "/chats/{id}/pull-request",
  summary: "Read the branch's pull request and its checks, or a draft for one",
  request: { params: byId },
  responses: { 200: json(PullRequestStatus) },
});

const open = createRoute({
  method: "post",
  path: "/chats/{id}/pull-request",
  summary: "Push the branch, and open a pull request through gh unless one is open",
  request: { params: byId, body: body(NewPullRequest) },
  responses: { 200: json(PullRequest) },
});

const feedback = createRoute({
  method: "post",
  path: "/chats/{id}/pull-request/feedback",
  summary: "Send the pull request's failed checks or its comments to the agent",
  request: { params: byId, body: body(Feedback) },
  responses: { 202: json(Turn) },
});

export const mergeRoutes = ({ merges }: Throughline) =>
  newRoutes()
    .openapi(preview, async (c) => c.json(await merges.preview(c.req.param("id"), c.req.valid("query")), 200))
    .openapi(merge, async (c) => c.json(await merges.merge(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(update, async (c) => c.json(await merges.update(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(resolve, async (c) => c.json(await merges.resolve(c.req.param("id"), c.req.valid("json")), 202))
    .openapi(finish, async (c) => c.json(await merges.finish(c.req.param("id")), 200))
    .openapi(push, async (c) => c.json(await merges.push(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(status, async (c) => c.json(await merges.pullRequest(c.req.param("id")), 200))
    .openapi(open, async (c) => c.json(await merges.openPullRequest(c.req.param("id"), c.req.valid("json")), 200))
    .openapi(feedback, async (c) => c.json(await merges.sendFeedback(c.req.param("id"), c.req.valid("json")), 202));
