import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isInside } from "../base/paths.ts";
import { Problem } from "../chat/problem.ts";
import type { Erased, Project } from "../chat/project.ts";
import { type ChatRow, countChatsInWorktree, readChatRow, readChatRows } from "../store/chats.ts";
import { purgeErased } from "../store/erase.ts";
import { deleteProjectIfEmpty, isFolderInUse, readProject } from "../store/projects.ts";
import { deleteLeftover, readLeftovers } from "../store/sessions.ts";
import { deleteWorktreeIfUnused } from "../store/worktrees.ts";
import type { Checkpoints } from "./checkpoints/checkpoints.ts";
import { type ProjectDeps, sharedFolderOf } from "./deps.ts";
import { eraseChats } from "./erase-chats.ts";
import { giveOwnRepository } from "./git/own-repository.ts";
import { findRepository } from "./git/repository.ts";
import { foldersOf, sweepBackups, sweepMemories } from "./leftovers.ts";
import { planRemoval, removeWorktree } from "./remove-worktree.ts";
import type { Terminals } from "./terminal/terminals.ts";
import { stopSetup } from "./worktree/setup.ts";

/** Erases chats and projects for good, with all that was kept for them outside the log. */
export class Eraser {
  constructor(
    private readonly deps: ProjectDeps,
    private readonly checkpoints: Checkpoints,
    private readonly terminals: Terminals,
  ) {}

  async emptyTrash(): Promise<Erased> {
    return this.erase(await readChatRows(this.deps.store.db, { inTrash: true }));
  }

  async eraseChat(chatId: string): Promise<Erased> {
    const chat = await readChatRow(this.deps.store.db, chatId);
    if (!chat.trashedAt) throw new Problem("conflict", "This chat is not in the trash.", "Delete it first.");
    return this.erase([chat]);
  }

  /** A folder that Throughline did not make is never deleted, and one that it made only if empty or on request. */
  async deleteProject(projectId: string, { withFiles = false } = {}): Promise<Erased> {
    const { deps } = this;
    const project = await readProject(deps.store.db, projectId);
    if (withFiles && !this.isManaged(project)) {
      const detail = `Throughline did not make the folder ${project.path}, and will not delete it.`;
      throw new Problem("invalid", detail, "Delete the project without its files.");
    }
    const total: Erased = { chats: 0, keptFolders: [] };
    // A chat may be started or moved here while the others are being erased.
    while (
      !(await deps.store.write((transaction) => deleteProjectIfEmpty(transaction, projectId), { installation: true }))
    ) {
      const chats = await readChatRows(deps.store.db, { projectId });
      for (const { id } of chats) await deps.engine.chats.trash(id);
      const erased = await this.erase(chats);
      total.chats += erased.chats;
      total.keptFolders.push(...erased.keptFolders);
    }
    await purgeErased(deps.store);
    const { standIn } = project;
    if (standIn && (await readdir(standIn).catch(() => [])).length > 0) total.keptFolders.push(standIn);
    if (!this.isManaged(project) || !existsSync(project.path)) return total;
    const isEmpty = (await readdir(project.path)).length === 0;
    const goes = (withFiles || isEmpty) && !(await isFolderInUse(deps.store.db, project.path));
    const worktrees = goes ? await this.freeWorktrees(project.path) : null;
    if (worktrees) await rm(project.path, { recursive: true, force: true, maxRetries: 3 });
    return { ...total, keptFolders: [...new Set([...total.keptFolders, ...(worktrees ?? [project.path])])] };
  }

  /**
   * Gives each worktree that outlives a repository one of its own, so that its commits outlive it too. Returns null if
   * that failed, and the repository has to stay.
   */
  private async freeWorktrees(folder: string): Promise<string[] | null> {
    const { deps } = this;
    const { env } = deps;
    const repository = await findRepository(folder, env).catch(() => null);
    const list =
      (repository?.prefix === "" && (await repository.inert.lineOrNull(["worktree", "list", "--porcelain"]))) || "";
    const roots = (list.match(/(?<=^worktree ).+/gm) ?? []).filter(
      (root) => !isInside(root, folder) && existsSync(root),
    );
    const freed: string[] = [];
    try {
      for (const root of roots) {
        const worktree = await findRepository(root, env);
        // Git's list may be out of date, and name a folder that belongs to another repository by now.
        if (!worktree || !isInside(worktree.objects, folder)) continue;
        await giveOwnRepository(worktree, root, env);
        freed.push(root);
      }
      return freed;
    } catch (err) {
      deps.log.error({ err }, "could not give a worktree its own repository");
      return null;
    }
  }

  /** Erases what this server's disk holds of chats that were erased through another. */
  async sweepLeftovers(): Promise<void> {
    const { store, catalog, serverId } = this.deps;
    const sessions = await readLeftovers(store.db, serverId);
    if (sessions.length === 0) return;
    for (const { runtime, bound } of sessions) await catalog.providers.get(runtime)?.runtime.erase(bound);
    await this.sweep(new Set(sessions.map(({ bound }) => bound.folder)));
    for (const { bound } of sessions) await deleteLeftover(store.db, bound.sessionId);
  }

  private async sweep(folders: ReadonlySet<string>): Promise<void> {
    await Promise.all([sweepMemories(this.deps, folders), sweepBackups(this.deps)]);
    // The chats are gone whatever git says, and the next sweep tries again.
    await this.checkpoints.sweep().catch((err) => this.deps.log.error({ err }, "could not erase old checkpoints"));
  }

  private isManaged({ kind, path }: Project): boolean {
    const shared = sharedFolderOf(this.deps);
    return kind !== "folder" && (dirname(path) === join(shared, "projects") || path === join(shared, "scratch"));
  }

  private async erase(chats: ChatRow[]): Promise<Erased> {
    const { deps } = this;
    const ids = chats.map(({ id }) => id);
    for (const id of ids) await this.terminals.close(id);
    const folders = await foldersOf(deps.store.db, chats);
    const erased = await eraseChats(deps, ids);
    await this.sweep(folders);
    const keptFolders: string[] = [];
    for (const worktree of new Set(chats.flatMap((chat) => chat.worktree ?? []))) {
      if ((await countChatsInWorktree(deps.store.db, worktree)) > 0) continue;
      await Promise.all([stopSetup(deps, worktree), deps.supervisor.endIn(worktree)]);
      await deps.store.write(({ db }) => deleteWorktreeIfUnused(db, worktree), { area: "worktrees" });
      // The chats are gone whatever git says, so a worktree that it cannot remove stays and is named.
      keptFolders.push(
        ...(await planRemoval(this.deps, worktree)
          .then(removeWorktree)
          .catch(() => [worktree])),
      );
    }
    return { chats: erased.length, keptFolders };
  }
}
