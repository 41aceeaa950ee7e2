import { randomUUID } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Chat } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { NewWorktree } from "../../chat/worktree.ts";
import type { Sandbox } from "../../runtimes/sandbox.ts";
import { announceChat, countChatsInWorktree, readLivingChat, updateChat } from "../../store/chats.ts";
import { insertWorktree, pendingSetup } from "../../store/worktrees.ts";
import { nameSome } from "../../wording/amounts.ts";
import { type ChatContext, readChatContext, sandboxOf } from "../../workspace/chat-context.ts";
import { requireFolder, workingFolderOf } from "../../workspace/folders.ts";
import { dataFoldersOf, type ProjectDeps, requireIdle } from "../deps.ts";
import { readTouched } from "../git/diff.ts";
import { fillPointers, unchangedInLfs } from "../git/lfs.ts";
import { branchOf, headOf, type Repository, requireRepository } from "../git/repository.ts";
import { worktreesFolderOf } from "../remove-worktree.ts";
import { baseOfWorktree, findBase, tipOf, type WorktreeBase } from "./base.ts";
import { copyIncludedFiles, copyUncommittedFiles } from "./copy-files.ts";
import { passOnInherited, recordInherited } from "./inherited.ts";

interface Start extends WorktreeBase {
  branch: string;
  /** The commit at which to make the branch. It is null if the branch exists. */
  commit: string | null;
}

/** Gives a chat a checkout of its own, with the files that `.worktreeinclude` names. Its setup is left pending. */
export async function addWorktree(deps: ProjectDeps, chatId: string, input: NewWorktree = {}): Promise<Chat> {
  const request = parse(NewWorktree, input);
  await requireNoWorktree(deps, chatId, request);
  await requireIdle(deps, chatId);
  // A prompt that comes meanwhile waits, and so does not run in the project's folder.
  return deps.control.betweenTurns(chatId, async () => {
    await requireNoWorktree(deps, chatId, request);
    const context = await readChatContext(deps.store.db, chatId);
    requireFolder(context.folder);
    const main = await requireRepository(workingFolderOf(context.project), deps.env);
    const source = context.chat.worktree ? await requireRepository(context.folder, deps.env) : main;
    const start = await planStart(deps, context, source, request);
    const root = join(worktreesFolderOf(deps), randomUUID().slice(0, 8));
    try {
      const target = await checkOut(deps, context, main, start, root);
      const pointers = await fillPointers(target);
      if (request.fromPresentFiles) {
        const copied = await copyUncommittedFiles(source, target, dataFoldersOf(deps));
        // What a worktree has not committed is the chat's own work, unless that one inherited it too.
        await (source === main ? recordInherited(target, copied) : passOnInherited(source, target));
      }
      const leftOut = await copyIncludedFiles({ project: main, from: source, to: target }, dataFoldersOf(deps));
      const notCopied = [leftOut, describePointers(pointers)].filter(Boolean).join(" ") || null;
      const folder = join(root, source.prefix);
      await mkdir(folder, { recursive: true });
      return await record(deps, context, { ...start, folder, notCopied });
    } catch (error) {
      await undo(source, start, root);
      throw error;
    }
  });
}

/** A fork may take the files of the worktree that it shares into one of its own. */
async function requireNoWorktree({ store }: ProjectDeps, chatId: string, request: NewWorktree): Promise<void> {
  const { worktree } = await readLivingChat(store.db, chatId);
  if (!worktree || (request.fromPresentFiles && (await countChatsInWorktree(store.db, worktree)) > 1)) return;
  throw new Problem("conflict", "This chat already has a worktree.", "Remove that one first.");
}

async function planStart(
  deps: ProjectDeps,
  { chat, project }: ChatContext,
  source: Repository,
  { branch: named, base, fromPresentFiles }: NewWorktree,
): Promise<Start> {
  const { inert } = source;
  const exists = async (name: string): Promise<boolean> => (await tipOf(inert, `refs/heads/${name}`)) !== null;
  let branch = named ?? `throughline/${chat.id.slice(0, 8)}`;
  if (branch.startsWith("-") || (await inert.lineOrNull(["check-ref-format", `refs/heads/${branch}`])) === null) {
    throw new Problem("invalid", `${JSON.stringify(branch)} cannot name a branch.`, "Choose one such as fix/login.");
  }
  // The chat's branch of an earlier worktree would not start where the user has asked.
  if (!named && (base || fromPresentFiles))
    for (let [stem, count] = [branch, 2]; await exists(branch); count++) branch = `${stem}-${count}`;
  const from = chat.worktree
    ? await baseOfWorktree(deps, chat.worktree, workingFolderOf(project))
    : await findBase(source, fromPresentFiles ? null : (base ?? project.worktreeBase));
  const commit = fromPresentFiles ? await headOf(source) : from.baseCommit;
  if (!commit) {
    throw new Problem("conflict", "The repository has no commit to start a worktree from.", "Commit something first.");
  }
  if (!(await exists(branch))) return { ...from, branch, commit };
  if (fromPresentFiles) throw new Problem("conflict", `The branch ${branch} exists already.`, "Name a new one.");
  const baseBranch = from.baseBranch === branch ? await branchOf(source) : from.baseBranch;
  const baseCommit = await inert.lineOrNull(["merge-base", commit, `refs/heads/${branch}`]);
  return { baseBranch, baseCommit, branch, commit: null };
}

async function checkOut(
  deps: ProjectDeps,
  { project }: ChatContext,
  { git, inert }: Repository,
  start: Start,
  root: string,
): Promise<Repository> {
  const { branch, commit } = start;
  const operands = commit ? ["-b", branch, "--", root, commit] : ["--", root, branch];
  const sandbox = sandboxOf(deps, { project, folder: root });
  if (sandbox) await mkdir(root, { recursive: true });
  // A checkout runs the repository's hooks and filters. A worktree is of use even while an LFS server is out of reach.
  await (project.trusted ? git : inert)
    .with({}, ["-c", "lfs.skipDownloadErrors=true"])
    .within(sandbox)
    .run(["worktree", "add", "--quiet", ...operands], { timeoutMs: limits.longGitMs });
  const target = await requireRepository(root, deps.env);
  if (project.trusted) await settleFiltered(target, sandbox);
  return target;
}

/**
 * Git rereads a file that is as new as the index, and without its filter would find it changed. An index that is
 * written later spares it that.
 */
async function settleFiltered({ git, inert }: Repository, sandbox?: Sandbox): Promise<void> {
  const touched = await readTouched(inert);
  if (touched.length === (await unchangedInLfs(inert, touched)).length) return;
  await delay(limits.fileClockMs);
  await git
    .within(sandbox)
    .attempt(["update-index", "-q", "--refresh", "--force-write-index"], { timeoutMs: limits.longGitMs });
}

function describePointers(paths: string[]): string | null {
  if (paths.length === 0) return null;
  return `Git LFS has not downloaded the content of ${nameSome(paths)}. Run \`git lfs pull\` in the worktree.`;
}

function record(
  { store }: ProjectDeps,
  { chat, project }: ChatContext,
  { commit, notCopied, ...row }: Start & { folder: string; notCopied: string | null },
): Promise<Chat> {
  const command = project.setupCommand;
  const setup = command || notCopied ? JSON.stringify(pendingSetup({ command, notCopied })) : null;
  return store.write(
    async (transaction) => {
      await insertWorktree(transaction.db, { ...row, setup });
      await updateChat(transaction.db, chat.id, { worktree: row.folder });
      return announceChat(transaction, chat.id);
    },
    { chatId: chat.id },
  );
}

/** Nobody has worked there yet, so it holds only copies. */
async function undo({ inert }: Repository, { branch, commit }: Start, root: string): Promise<void> {
  const wasAdded = (await inert.lineOrNull(["worktree", "remove", "--force", "--", root])) !== null;
  await rm(root, { recursive: true, force: true });
  if (wasAdded && commit) await inert.lineOrNull(["update-ref", "-d", `refs/heads/${branch}`, commit]);
}
