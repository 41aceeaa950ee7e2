import { readFileSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { ListSessionsRequest, ListSessionsResponse } from "@agentclientprotocol/sdk";
import { codeOf } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import type { Chat } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { narrower } from "../../chat/permissions.ts";
import { Problem } from "../../chat/problem.ts";
import { type Project, usableRules } from "../../chat/project.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { allPages, folderOf, listProjects } from "../lookup.ts";

// An editor knows a chat by the folder in which its agent works, and knows nothing of projects.

/** Finds or makes the project of the editor's folder. Where that is a worktree, it gives a chat that works there. */
export async function placeOfFolder(api: Client, cwd: string): Promise<{ project: Project; neighbour?: Chat }> {
  const folder = realFolderOf(cwd);
  const projects = await listProjects(api);
  const known = projects.find(({ path }) => path === folder);
  const checkedOutFrom = known ? null : repositoryOf(folder);
  const neighbour = checkedOutFrom && (await findChatInWorktree(api, folder));
  const owner = neighbour && projects.find(({ id }) => id === neighbour.projectId);
  if (owner) return { project: owner, neighbour };
  const outer = projectAround(projects, folder) ?? projectAround(projects, checkedOutFrom ?? "");
  return { project: known ?? (await unwrap(api.projects.$post({ json: { path: folder, ...restrictionsOf(outer) } }))) };
}

export async function listSessions(api: Client, { cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
  const folder = cwd ? realFolderOf(cwd) : null;
  const projects = new Map((await listProjects(api)).map((project) => [project.id, project]));
  const [only, ...others] = [...projects.values()].filter(({ path }) => path === folder);
  for (let next = cursor ?? null; ; ) {
    const query = { limit: String(limits.pageItems), cursor: next ?? undefined };
    const page = await unwrap(
      only && others.length === 0
        ? api.projects[":id"].chats.$get({ param: { id: only.id }, query })
        : api.chats.$get({ query }),
    );
    const sessions = page.items.flatMap(({ id, projectId, worktree, title, updatedAt }) => {
      const own = worktree ?? projects.get(projectId)?.path ?? "";
      // The editor may know its folder by a link, and compares the text.
      return isAbsolute(own) && own === (folder ?? own) ? { sessionId: id, cwd: cwd || own, title, updatedAt } : [];
    });
    next = page.next;
    if (sessions.length > 0 || next === null) return { sessions, nextCursor: next };
  }
}

function realFolderOf(cwd: string): string {
  if (isAbsolute(cwd)) return folderOf(cwd);
  throw new Problem("invalid", `The cwd ${JSON.stringify(cwd)} is relative.`, "Give one that starts with /.");
}

/** Returns the git folder that a linked worktree points to, which lies inside its main checkout. */
function repositoryOf(folder: string): string | null {
  try {
    const [, target] = /^gitdir: (.+)$/m.exec(readFileSync(join(folder, ".git"), "utf8")) ?? [];
    return target ? folderOf(resolve(folder, target)) : null;
  } catch (error) {
    const parent = resolve(folder, "..");
    // A main checkout has a folder of that name, which ends the search.
    return codeOf(error) === "ENOENT" && parent !== folder ? repositoryOf(parent) : null;
  }
}

async function findChatInWorktree(api: Client, folder: string): Promise<Chat | undefined> {
  for (const view of ["active", "archived"] as const) {
    const chats = await allPages((page) => unwrap(api.chats.$get({ query: { ...page, view } })));
    const found = chats.find(({ worktree }) => worktree === folder);
    if (found) return found;
  }
  return undefined;
}

function projectAround(projects: Project[], folder: string): Project | undefined {
  return projects.filter(({ path }) => isInside(folder, path)).sort((a, b) => b.path.length - a.path.length)[0];
}

/** Opening a folder is no word of trust, and opening a part of a project must not lift what that project forbids. */
function restrictionsOf(outer: Project | undefined): Partial<Project> {
  if (!outer) return { trusted: null };
  const { sandbox, userSetup } = outer;
  const denyRules = usableRules(outer.denyRules);
  const permissions = narrower(outer.permissions, "ask");
  return { trusted: outer.trusted === false ? false : null, permissions, denyRules, sandbox, userSetup };
}
