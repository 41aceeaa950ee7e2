import type { Context, MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import type { Access } from "../access/access.ts";
import { Problem } from "../chat/problem.ts";

/** Rejects a request that reaches beyond the token. `id` is the route's first parameter. */
type Scope = (access: Access, id: string, c: Context) => unknown;

/** It tells nothing of any project, or its handler narrows the answer by the caller's access. */
const open: Scope = () => {};
const project: Scope = (access, id) => access.requireProject(id);
const chat: Scope = (access, id) => access.requireChat(id);
const turn: Scope = (access, id) => access.requireTurn(id);
const trigger: Scope = (access, id) => access.requireTrigger(id);
const file: Scope = (access, hash) => access.requireFile(hash);

const messages: Scope = async (access, id, c) => {
  await access.requireChat(id);
  await access.requireCursor(id, c.req.query("cursor"));
};

/** An answer about all projects, unless one of these parameters narrows it. */
const narrowedBy =
  (...names: string[]): Scope =>
  (access, _, c) => {
    if (access.projectIds === null || names.some((name) => c.req.query(name))) return;
    throw new Problem("forbidden", "This token sees only some projects.", `Add ${names.join(" or ")} to the query.`);
  };

const grantingNothing =
  (scope: Scope): Scope =>
  async (access, id, c) => {
    await scope(access, id, c);
    // A body that is not JSON is the route's to refuse.
    access.requireNoGrant(Object(await c.req.json().catch(() => null)));
  };

/** Every route that a limited token may use. One that is missing here is closed to it. */
export const scopes: Record<string, Scope> = {
  "GET /api/openapi.json": open,
  "GET /api/status": open,
  "GET /api/models": open,
  "GET /api/schedule": open,
  "GET /api/projects": open,
  "GET /api/chats": open,
  "GET /api/search": open,
  "GET /api/search/programs": open,
  "GET /api/events": open,
  "POST /api/files": open,
  "GET /api/files/:hash": file,
  "GET /api/stats": narrowedBy("projectId", "chatId"),
  "GET /api/approvals": narrowedBy("chatId"),
  "GET /api/budget": narrowedBy("projectId"),

  "GET /api/projects/:id": project,
  "GET /api/projects/:id/chats": project,
  "POST /api/projects/:id/chats": grantingNothing(project),
  "GET /api/projects/:id/files": project,
  "GET /api/projects/:id/paths": project,
  "GET /api/projects/:id/preview": project,
  "GET /api/projects/:id/raw": project,
  "GET /api/projects/:id/status": project,
  "GET /api/projects/:id/forecast": project,
  "GET /api/projects/:id/self-driving": project,
  "GET /api/projects/:id/triggers": project,

  "GET /api/chats/:id": chat,
  "PATCH /api/chats/:id": grantingNothing(chat),
  "DELETE /api/chats/:id": chat,
  "POST /api/chats/:id/restore": chat,
  "GET /api/chats/:id/messages": messages,
  "GET /api/chats/:id/messages/:entryId": chat,
  "GET /api/chats/:id/find": chat,
  "GET /api/chats/:id/outline": chat,
  "GET /api/chats/:id/events": chat,
  "GET /api/chats/:id/export": chat,
  "GET /api/chats/:id/changes": chat,
  "GET /api/chats/:id/changes/branch": chat,
  "GET /api/chats/:id/checkpoints": chat,
  "GET /api/chats/:id/branches": chat,
  "GET /api/chats/:id/worktree/setup": chat,
  "GET /api/chats/:id/forecast": chat,
  "GET /api/chats/:id/turns": chat,
  "POST /api/chats/:id/turns": chat,
  "POST /api/chats/:id/prepare": chat,
  "GET /api/chats/:id/keep-warm": chat,
  "PUT /api/chats/:id/keep-warm": chat,
  "DELETE /api/chats/:id/keep-warm": chat,
  "POST /api/chats/:id/stop": chat,
  "GET /api/chats/:id/tasks": chat,
  "GET /api/chats/:id/tasks/:taskId/output": chat,
  "POST /api/chats/:id/tasks/:taskId/stop": chat,
  "POST /api/chats/:id/hold": chat,
  "POST /api/chats/:id/fork": chat,
  "POST /api/chats/:id/compare": chat,
  "GET /api/chats/:id/comparison": chat,
  "POST /api/chats/:id/keep": chat,
  "POST /api/chats/:id/rewind": chat,
  "POST /api/chats/:id/retry": chat,
  "POST /api/chats/:id/continue": chat,
  "GET /api/chats/:id/family": chat,
  "POST /api/chats/:id/family/stop": chat,
  "DELETE /api/chats/:id/wake-ups/:wakeUpId": chat,

  "GET /api/conversations/models": open,
  "GET /api/conversations/chat": open,
  "POST /api/conversations/stream": open,
  "POST /api/conversations/resume": open,
  "POST /api/conversations/stop": open,
  "POST /api/conversations/record": open,
  "POST /api/conversations/close": open,

  "GET /api/turns/:id": turn,
  "GET /api/turns/:id/changes": turn,
  "POST /api/turns/:id/stop": turn,
  "POST /api/turns/:id/release": turn,

  "GET /api/triggers/:id": trigger,
  "DELETE /api/triggers/:id": trigger,
  "GET /api/triggers/:id/runs": trigger,
  "POST /api/triggers/:id/runs": trigger,
};

export const requireScope: MiddlewareHandler = async (c, next) => {
  const access = c.get("access");
  if (!access.isLimited) return next();
  // The first route that is no middleware is the one that will answer.
  const route = matchedRoutes(c).find(({ method }) => method !== "ALL");
  const scope = route && scopes[`${route.method} ${route.path}`];
  if (access.readOnly && route?.method !== "GET") throw beyondToken("This token can only read.");
  if (!scope) throw beyondToken(`A limited token cannot use ${c.req.method} ${c.req.path}.`);

  const place = route.path.split("/").findIndex((part) => part.startsWith(":"));
  // The path is left undecoded: no id needs escaping, so an escaped one is simply not found.
  await scope(access, c.req.path.split("/")[place] ?? "", c);
  for (const id of c.req.queries("projectId") ?? []) access.requireProject(id);
  for (const id of c.req.queries("chatId") ?? []) await access.requireChat(id);
  return next();
};

function beyondToken(detail: string): Problem {
  return new Problem("forbidden", detail, "Use a token with wider reach.");
}
