import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { isInside } from "../../base/paths.ts";
import { type Chat, Promotion, PromotionTarget } from "../../chat/chat.ts";
import type { Environment } from "../../chat/config.ts";
import type { MovePreview, Staying } from "../../chat/move-preview.ts";
import { parse } from "../../chat/problem.ts";
import type { Project } from "../../chat/project.ts";
import { readLivingChat } from "../../store/chats.ts";
import { deleteProjectIfEmpty } from "../../store/projects.ts";
import { type ChatContext, readChatContext } from "../../workspace/chat-context.ts";
import { resolveFolder } from "../../workspace/folders.ts";
import type { Checkpoints } from "../checkpoints/checkpoints.ts";
import { addNewProject } from "../create.ts";
import { type ProjectDeps, requireIdle, sharedFolderOf } from "../deps.ts";
import { type FolderFile, filesUnder, groupFiles } from "../folder-files.ts";
import { giveOwnRepository } from "../git/own-repository.ts";
import { fromRaw, toRaw, withParents } from "../git/raw-paths.ts";
import { branchOf, findRepository, headOf, type Repository } from "../git/repository.ts";
import { moveChat } from "../move.ts";
import { describeRemoval, type Removal } from "../remove-worktree.ts";
import { describeSharing, leaveWorktree, planLeaving, refuseIfElsewhere } from "../worktrees.ts";
import { type CopyPlan, copyFiles, planCopy } from "./copy-files.ts";
import { findWork } from "./own-files.ts";
import {
  type AskRules,
  describeAskRules,
  describeInherited,
  type Inherited,
  type ProjectLimits,
  planAskRules,
  readInherited,
  writeAskRules,
} from "./settings.ts";

interface Plan extends CopyPlan {
  context: ChatContext;
  /** The folder that the user named. */
  target: string | undefined;
  inherited: Inherited;
  others: FolderFile[];
  /** The worktree whose commits the new project gets. */
  history: Repository | null;
  /** Whether the new project's folder is the one in which the chat works now, or a part of it. */
  isInPlace: boolean;
}

/** Moves a chat to a new project, with its work and its limits. */
export class Promoter {
  constructor(
    private readonly deps: ProjectDeps,
    private readonly checkpoints: Checkpoints,
    private readonly limits: () => ProjectLimits,
  ) {}

  async preview(chatId: string, input: PromotionTarget = {}): Promise<MovePreview> {
    const plan = await this.plan(chatId, parse(PromotionTarget, input));
    const { context, history } = plan;
    const ask = await askRulesOf(plan);
    const stays = (what: string, files: FolderFile[]): Staying[] =>
      groupFiles(files).length > 0 ? [{ what, files: groupFiles(files) }] : [];
    const commits = history ? [`The commits of ${(await branchOf(history)) ?? "the worktree"}`] : [];
    const blocked = "These are not copied, since the new folder has other files of these names:";
    return {
      files: groupFiles(plan.copied),
      comes: [...commits, ...describeInherited(plan.inherited), ...(ask.canBeWritten ? describeAskRules(ask) : [])],
      stays: [
        ...(ask.canBeWritten ? [] : describeAskRules(ask)).map((what) => ({ what, files: [] })),
        ...stays(blocked, plan.blocked),
        ...(await this.describeOldFolder(plan)),
        ...stays("These are not copied, since this chat did not write them:", plan.others),
        { what: `Triggers, the curator and what was spent so far stay with ${context.project.name}.`, files: [] },
      ],
    };
  }

  async promote(chatId: string, input: Promotion): Promise<Chat> {
    const { name, ...target } = parse(Promotion, input);
    const { deps } = this;
    // All that can refuse comes first, so that a refusal leaves no project behind.
    const { chat, project: old } = await readChatContext(deps.store.db, chatId);
    if (old.kind === "scratch" || chat.worktree) await requireIdle(deps, chatId);
    if (chat.worktree) await refuseIfElsewhere(deps, chat.worktree);
    const plan = await this.plan(chatId, target);
    const copied = new Set(plan.copied.map(({ path }) => fromRaw(path)));
    const pinnedFiles = old.pinnedFiles.filter((path) => copied.has(path));
    const project = await addNewProject(deps, { ...plan.inherited.project, pinnedFiles, name, path: target.path });
    await this.fill(project, plan).catch(async (error) => {
      await deps.store.write((transaction) => deleteProjectIfEmpty(transaction, project.id), { installation: true });
      if (project.kind === "notebook") await rm(project.path, { recursive: true, force: true });
      throw error;
    });
    const blocked = chat.worktree ? await notCopied(plan) : [];
    const left = await leaveWorktree(deps, chatId, (removal) => afterCopying(removal, { ...plan, blocked }));
    const behind = !chat.worktree && plan.blocked.length > 0 ? [plan.context.folder] : [];
    const moved = await moveChat(deps, chatId, { projectId: project.id });
    return { ...moved, keptFolders: [...(left.keptFolders ?? []), ...behind] };
  }

  private async plan(chatId: string, { path, files = true }: PromotionTarget): Promise<Plan> {
    const { deps } = this;
    const { env } = deps;
    const { db } = deps.store;
    await readLivingChat(db, chatId);
    const context = await readChatContext(db, chatId);
    const { chat, folder } = context;
    const target = path === undefined ? undefined : resolveFolder(path, deps.home);
    const isInPlace = target !== undefined && isInside(target, folder);
    const inherited = await readInherited(this.limits(), context);
    const nothing = { context, target, inherited, isInPlace, copied: [], blocked: [], others: [], history: null };
    const isAround = target !== undefined && isInside(folder, target) && !isInside(folder, sharedFolderOf(this.deps));
    if (!files || isInPlace || isAround || !existsSync(folder)) return nothing;
    const { own, others } = await findWork(db, this.checkpoints, context);
    const worktree = chat.worktree && (await isBlank(target, env)) ? await findRepository(folder, env) : null;
    // The commits of a larger repository would not fit this part of it.
    const history = worktree && !worktree.prefix && (await headOf(worktree)) ? worktree : null;
    return { ...nothing, ...(await planCopy(own, folder, target)), others, history };
  }

  private async fill(project: Project, plan: Plan): Promise<void> {
    const { context, inherited, copied, history } = plan;
    const ask = await askRulesOf(plan);
    const { budgets, selfDriving } = this.limits();
    await budgets.change(project.id, inherited.budget);
    await selfDriving.change(project.id, inherited.selfDriving);
    // A notebook's empty repository gives way to the one that the chat made.
    if (project.kind === "notebook" && copied.some(({ path }) => path.startsWith(".git/"))) {
      await rm(join(project.path, ".git"), { recursive: true, force: true });
    }
    await copyFiles(copied, context.folder, project.path);
    await writeAskRules(ask, project.path);
    if (history) await giveOwnRepository(history, project.path, this.deps.env);
  }

  private async describeOldFolder(plan: Plan): Promise<Staying[]> {
    const { chat, folder } = plan.context;
    if (!chat.worktree || plan.isInPlace) return [{ what: `Every file in ${folder} also stays there.`, files: [] }];
    const removal = await planLeaving(this.deps, chat.worktree);
    return removal ? describeRemoval(afterCopying(removal, plan)) : describeSharing(chat.worktree);
  }
}

/** Tests for a new notebook, or an empty folder outside any repository. */
async function isBlank(target: string | undefined, env: Environment): Promise<boolean> {
  return target === undefined || ((await readdir(target)).length === 0 && !(await findRepository(target, env)));
}

function askRulesOf({ context, copied, target }: Plan): Promise<AskRules> {
  return planAskRules(
    context,
    copied.map(({ path }) => path),
    target,
  );
}

/** The folder is read again, since a file may have been written while the others were being copied. */
async function notCopied({ context, copied }: Plan): Promise<FolderFile[]> {
  const times = new Map(copied.map(({ path, stats }) => [path, stats.ctimeMs]));
  return (await filesUnder(context.folder)).filter(({ path, stats }) => times.get(path) !== stats.ctimeMs);
}

/** What was copied need not be kept as well, and work that is not committed holds up nothing. */
function afterCopying(removal: Removal, { context, copied, blocked }: Plan): Removal {
  if (removal.kind !== "remove") return removal.kind === "stay" ? { ...removal, refusal: undefined } : removal;
  const prefix = toRaw(relative(removal.repository.root, context.folder));
  const pathsOf = (files: FolderFile[]): Set<string> =>
    new Set(files.flatMap(({ path }) => withParents(join(prefix, path))));
  const [taken, behind] = [pathsOf(copied), pathsOf(blocked)];
  return { ...removal, copied: removal.untracked.filter((path) => taken.has(path) && !behind.has(path)) };
}
