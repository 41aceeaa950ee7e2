import type { ApprovalRequest } from "../chat/approval.ts";
import { Problem } from "../chat/problem.ts";
import type { Project } from "../chat/project.ts";
import type { FolderSetup } from "../chat/trust.ts";
import type { Untrusted } from "../runtimes/untrusted.ts";
import { readPendingApprovals, settleApproval } from "../store/approvals.ts";
import { listProjects, readProject, saveProject } from "../store/projects.ts";
import type { Database } from "../store/schema/tables.ts";
import type { Transaction } from "../store/transaction.ts";
import { readFolderSetup } from "../trust/folder-setup.ts";
import { readGitSetup } from "../trust/git-setup.ts";
import type { Machine } from "./chat-context.ts";
import { workingFolderOf } from "./folders.ts";

type TrustRequest = Extract<ApprovalRequest, { kind: "trust" }>;

/** A project, and its folder or a worktree of it. */
interface ProjectFolder {
  project: Project;
  folder: string;
}

interface TrustCheck {
  /** It is absent where the folder is trusted. */
  untrusted?: Untrusted;
  /** It is present where the folder has something to run, and nobody has decided yet. */
  request?: TrustRequest;
}

/** Looks anew each time, since a folder that was empty or missing at the import may have gained a hook since. */
export async function checkTrust(machine: Machine, { project, folder }: ProjectFolder): Promise<TrustCheck> {
  if (project.trusted) return {};
  const { env, ...setup } = await findSetup(machine, { project, folder });
  const untrusted = { isHarmless: setup.items.length === 0, env };
  if (untrusted.isHarmless || project.trusted === false) return { untrusted };
  return { untrusted, request: { kind: "trust", callId: "", projectId: project.id, ...setup } };
}

export async function hasLostTrust(db: Database, projectId: string): Promise<boolean> {
  return (await listProjects(db, { projectIds: [projectId], limit: 1 })).items.some(({ trusted }) => !trusted);
}

export async function readProjectSetup(machine: Machine, project: Project): Promise<FolderSetup> {
  const { folder, items } = await findSetup(machine, { project, folder: workingFolderOf(project) });
  return { folder, items };
}

/** A worktree takes some settings from its project's folder, so both count. */
async function findSetup(
  { home, keys }: Machine,
  { project, folder }: ProjectFolder,
): Promise<FolderSetup & Pick<Untrusted, "env">> {
  const main = workingFolderOf(project);
  const own = await readFolderSetup(folder, home);
  const inherited = folder === main ? [] : (await readFolderSetup(main, home)).items;
  const distinct = new Map([...own.items, ...inherited].map((item) => [`${item.kind} ${item.detail}`, item]));
  const items = [...distinct.values()].map((item) => ({ ...item, detail: keys.redact(item.detail) }));
  return { folder: main, items, env: own.env };
}

/** A commit skips the repository's hooks only on the user's word, and never its filters, which may encrypt files. */
export async function commitEnvironmentFor(
  { home }: Machine,
  { project, folder }: ProjectFolder,
): Promise<Untrusted["env"]> {
  if (project.trusted) return {};
  const { items, env } = await readGitSetup(folder, home);
  const needed = items.filter(({ detail }) => project.trusted === null || detail.startsWith("filter."));
  if (needed.length === 0) return env;
  const detail = `The folder is not trusted, and git would run: ${needed.map((item) => item.detail).join(", ")}.`;
  throw new Problem(
    "conflict",
    detail,
    `Decide in the project's settings, or with \`throughline projects trust ${project.id.slice(0, 8)}\`.`,
  );
}

/** The answer counts only for the folder that was shown. */
export async function applyTrustAnswer(
  transaction: Transaction,
  request: TrustRequest,
  trusted: boolean,
): Promise<void> {
  const project = await readProject(transaction.db, request.projectId);
  if (workingFolderOf(project) === request.folder) await saveTrust(transaction, { ...project, trusted });
}

/** Saves a project, and frees the turns that wait for a decision on it. While there is none, they ask anew. */
export async function saveTrust(transaction: Transaction, project: Project): Promise<void> {
  await saveProject(transaction, project);
  const answer = project.trusted === null ? null : ({ decision: project.trusted ? "allow" : "deny" } as const);
  for (const { id, request } of await readPendingApprovals(transaction.db)) {
    if (request.kind === "trust" && request.projectId === project.id) await settleApproval(transaction, id, answer);
  }
}

/** The turn that asked then looks at its chat's folder again. */
export async function withdrawTrustRequest(transaction: Transaction, chatId: string): Promise<void> {
  for (const { id, request } of await readPendingApprovals(transaction.db, chatId))
    if (request.kind === "trust") await settleApproval(transaction, id, null);
}
