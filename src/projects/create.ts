import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { oneLine, shorten } from "../base/text.ts";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { Problem, parse } from "../chat/problem.ts";
import { NewProject, type Project, type ProjectChanges } from "../chat/project.ts";
import { allAuthorities, writeBundle } from "../network/authorities.ts";
import { variable } from "../network/proxy.ts";
import { defaultProject, findScratchProject, saveProject } from "../store/projects.ts";
import type { ChatContext } from "../workspace/chat-context.ts";
import { type ProjectDeps, sharedFolderOf } from "./deps.ts";
import { Git } from "./git/git.ts";
import { createProject, findOrCreateProject } from "./records.ts";

/** Works like `addNewProject`, but a folder that is a project already gives that project. */
export async function addProject(deps: ProjectDeps, input: NewProject, signal?: AbortSignal): Promise<Project> {
  const { path, ...settings } = parse(NewProject, input);
  if (path === undefined) return addNewProject(deps, settings, signal);
  return findOrCreateProject(deps, { ...settings, path });
}

/** Adds the folder at `path`, or a clone of `url`, or with only a `name` a notebook. */
export async function addNewProject(deps: ProjectDeps, input: NewProject, signal?: AbortSignal): Promise<Project> {
  const { url, path, ...settings } = parse(NewProject, input);
  if (path !== undefined) return createProject(deps, { ...settings, path }, "folder");
  const name = settings.name ?? nameOfRepository(url ?? "");
  if (url === undefined) return addManaged(deps, { ...settings, name }, "notebook", startRepository);
  return addManaged(deps, { ...settings, name }, "clone", (git) => clone(deps, git, url, signal));
}

/** Returns the one project for chats that belong nowhere yet. It is made when first needed. */
export async function scratchProject(deps: ProjectDeps): Promise<Project> {
  const path = join(sharedFolderOf(deps), "scratch");
  await mkdir(path, { recursive: true });
  return deps.store.write(
    async (transaction) => {
      const known = await findScratchProject(transaction.db);
      const project: Project = known ?? { ...defaultProject(path), name: "Scratch", kind: "scratch" };
      if (!known) await saveProject(transaction, project);
      return project;
    },
    { installation: true },
  );
}

/** Nobody expects to break a chat by clearing the scratch folder away. */
export async function remakeScratchFolder({ project }: ChatContext): Promise<void> {
  if (project.kind === "scratch" && !existsSync(project.path)) await mkdir(project.path, { recursive: true });
}

async function addManaged(
  deps: ProjectDeps,
  settings: ProjectChanges & { name: string },
  kind: Project["kind"],
  fill: (git: Git) => Promise<void>,
): Promise<Project> {
  const { env } = deps;
  if (settings.model) deps.catalog.find(settings.model);
  const words = settings.name.toLowerCase().match(/[\p{L}\p{N}]{1,12}/gu) ?? [];
  const path = join(sharedFolderOf(deps), "projects", [...words.slice(0, 4), randomUUID().slice(0, 8)].join("-"));
  await mkdir(path, { recursive: true });
  try {
    await fill(new Git(path, env));
    return await createProject(deps, { ...settings, path }, kind);
  } catch (error) {
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
    throw error;
  }
}

async function startRepository(git: Git): Promise<void> {
  // Where git is not installed, a notebook is a plain folder.
  await git.run(["init", "--quiet"]).catch(() => {});
}

async function clone(deps: ProjectDeps, git: Git, url: string, signal?: AbortSignal): Promise<void> {
  const source = url.startsWith("~/") ? join(deps.home, url.slice(2)) : url;
  // Other transports, such as ext::, run a command that the URL names.
  const cloning = git.with({ ...(await networkFor(deps, git, url)), GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file" });
  await cloning.run(["clone", "--quiet", "--", source, "."], { signal, timeoutMs: limits.longGitMs }).catch((error) => {
    if (!(error instanceof Problem && error.kind === "conflict")) throw error;
    const remedy = /certificate/i.test(error.detail)
      ? "If you trust its authority, name that authority's file in NODE_EXTRA_CA_CERTS or in git's http.sslCAInfo."
      : "Check the URL, and that git on the server can read it with no prompt.";
    throw new Problem("invalid", error.detail, remedy);
  });
}

/** Git reads neither HTTP_PROXY in capitals nor NODE_EXTRA_CA_CERTS. Its own choice of authorities comes first. */
async function networkFor({ env, dataFolder }: ProjectDeps, git: Git, url: string): Promise<Environment> {
  const proxy = { http_proxy: variable(env, "http_proxy") };
  if (!/^https:/i.test(url) || env.GIT_SSL_CAINFO || !(env.NODE_EXTRA_CA_CERTS || env.SSL_CERT_FILE)) return proxy;
  if (await git.lineOrNull(["config", "--get-urlmatch", "http.sslCAInfo", url])) return proxy;
  // The file takes the place of the system's authorities, so it holds those too.
  const file = join(dataFolder, "git-authorities.pem");
  writeBundle(file, allAuthorities(env));
  return { ...proxy, GIT_SSL_CAINFO: file };
}

function nameOfRepository(url: string): string {
  const last = url.split(/[/:@]/).findLast((part) => part && part !== ".git") ?? "";
  return shorten(oneLine(last.replace(/\.git$/, "")), limits.labelChars) || "Project";
}
