import { createRoute, z } from "@hono/zod-openapi";
import { Approval, ApprovalAnswer } from "../../chat/approval.ts";
import type { Throughline } from "../../throughline.ts";
import { body, byId, json, listOf, newRoutes, shortList, whole } from "../shapes.ts";

const list = createRoute({
  method: "get",
  path: "/approvals",
  summary: "List the tool calls, questions and plans that wait for an answer",
  request: { query: shortList.extend({ chatId: z.string().optional() }) },
  responses: { 200: json(listOf(Approval)) },
});

const answer = createRoute({
  method: "post",
  path: "/approvals/{id}",
  summary: "Answer one. The first answer counts",
  request: { params: byId, body: body(ApprovalAnswer) },
  responses: { 200: json(Approval) },
});

export const approvalRoutes = ({ approvals }: Throughline) =>
  newRoutes()
    .openapi(list, async (c) => {
      const query = c.req.valid("query");
      return c.json(whole(await approvals.pending(query.chatId), query), 200);
    })
    .openapi(answer, async (c) => c.json(await approvals.answer(c.req.param("id"), c.req.valid("json")), 200));
