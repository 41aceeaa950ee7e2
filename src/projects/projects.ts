import type {
  BranchChanges,
  Changes,
  Checkpoint,
  Commit,
  GitStatus,
  NewCommit,
  PastRestore,
  Restored,
  RestorePreview,
  RestoreRequest,
  Reverted,
  RevertRequest,
  UndoRequest,
  UndoRevertRequest,
} from "../chat/changes.ts";
import type { BranchPoint, Chat, Move, NewChat, Promotion, PromotionTarget } from "../chat/chat.ts";
import type { Loaded } from "../chat/loaded.ts";
import type { McpServers } from "../chat/mcp-servers.ts";
import type { MovePreview } from "../chat/move-preview.ts";
import { Problem, parse } from "../chat/problem.ts";
import type { Erased, NewProject, Project, ProjectChanges } from "../chat/project.ts";
import { type FileEntry, FilePath, type FilePreview } from "../chat/project-file.ts";
import type { NewTerminal, Terminal } from "../chat/terminal.ts";
import type { FolderSetup } from "../chat/trust.ts";
import type { NewWorktree } from "../chat/worktree.ts";
import type { Engine, TurnHook } from "../engine/index.ts";
import { readChatRow } from "../store/chats.ts";
import type { Page } from "../store/page.ts";
import type { ProjectFilter } from "../store/projects.ts";
import { listProjects, readProject } from "../store/projects.ts";
import { readChatContext, sandboxOf } from "../workspace/chat-context.ts";
import { requireFolder, workingFolderOf } from "../workspace/folders.ts";
import { commitEnvironmentFor, readProjectSetup } from "../workspace/trust.ts";
import { browseFolder, type FolderListing } from "./browse.ts";
import { setChatServers } from "./chat-servers.ts";
import { changesOfChat, changesOfTurn, listCheckpoints } from "./checkpoints/changes.ts";
import { Checkpoints } from "./checkpoints/checkpoints.ts";
import { listEarlierFiles } from "./checkpoints/file-index.ts";
import { listRestores, previewRestore, rewindWithFiles, undoRestore } from "./checkpoints/restore.ts";
import { scrubSnapshots } from "./checkpoints/scrub.ts";
import { type Comparisons, openComparisons } from "./comparison/comparisons.ts";
import { addProject, remakeScratchFolder, scratchProject } from "./create.ts";
import type { ProjectDeps } from "./deps.ts";
import { Eraser } from "./erase.ts";
import { type Bounds, listFiles, openFile, previewFile } from "./files.ts";
import { findPaths } from "./find-paths.ts";
import { commitFiles } from "./git/commit.ts";
import type { DiffPart } from "./git/diff.ts";
import { readStatus } from "./git/status.ts";
import { readLoaded } from "./loaded.ts";
import { type Merges, openMerges } from "./merge/merges.ts";
import { moveChat } from "./move.ts";
import { Promoter } from "./promotion/promote.ts";
import type { ProjectLimits } from "./promotion/settings.ts";
import { changeProject } from "./records.ts";
import { changesOfBranch } from "./review/branch.ts";
import { revert, undoRevert } from "./review/revert.ts";
import { openRuns, type Runs } from "./running/runs.ts";
import { openShells, type Shells } from "./running/shells.ts";
import { Supervisor } from "./running/supervisor.ts";
import { openTasks, type Tasks } from "./running/tasks.ts";
import { Terminals } from "./terminal/terminals.ts";
import { openWorktrees, type Worktrees } from "./worktree/worktrees.ts";
import { leaveWorktree, previewLeaving, requireWorktree } from "./worktrees.ts";

/** A project's folder or, with `chatId`, that chat's, which differs if it has a worktree. */
export interface Place {
  projectId: string;
  chatId?: string;
}

/** The engine, with all that has to do with folders and git. A `path` narrows a diff to one file, and `patchBytes` to its start. */
export interface Projects extends Engine {
  projects: {
    get(id: string): Promise<Project>;
    list(filter: ProjectFilter): Promise<Page<Project>>;
    change(id: string, changes: ProjectChanges): Promise<Project>;
    /** Returns what its folder runs or allows once it is trusted. */
    setup(id: string): Promise<FolderSetup>;
    /** Returns what its agents load on each provider, and from where. */
    loaded(id: string): Promise<Loaded>;
    create(project: NewProject, signal?: AbortSignal): Promise<Project>;
    scratch(): Promise<Project>;
    delete(id: string, options?: { withFiles?: boolean }): Promise<Erased>;
  };
  chats: Omit<Engine["chats"], "create"> & {
    create(projectId: string, chat?: NewChat): Promise<Chat>;
    /** Replaces the MCP servers that this chat has beside its project's, from its next turn on. */
    setMcpServers(id: string, servers: McpServers): Promise<void>;
    move(id: string, move: Move): Promise<Chat>;
    /** Says where the chat's files would stay if it moved, or left its worktree. */
    previewMove(id: string): Promise<MovePreview>;
    promote(id: string, promotion: Promotion): Promise<Chat>;
    previewPromotion(id: string, target?: PromotionTarget): Promise<MovePreview>;
    erase(id: string): Promise<Erased>;
    addWorktree(id: string, worktree?: NewWorktree): Promise<Chat>;
    leaveWorktree(id: string): Promise<Chat>;
    changes(id: string, path?: string, patchBytes?: number): Promise<Changes>;
    /** Compares its folder with the commit at which its git branch left its base. */
    branchChanges(id: string, path?: string, patchBytes?: number): Promise<BranchChanges>;
    revert(id: string, request: RevertRequest): Promise<Reverted>;
    undoRevert(id: string, request?: UndoRevertRequest): Promise<Reverted>;
    checkpoints(id: string): Promise<Checkpoint[]>;
    previewRestore(id: string, to: BranchPoint): Promise<RestorePreview>;
    rewindWithFiles(id: string, request: RestoreRequest): Promise<Restored>;
    restores(id: string): Promise<PastRestore[]>;
    undoRestore(id: string, request?: UndoRequest): Promise<Restored>;
    openTerminal(id: string, terminal: NewTerminal): Promise<Terminal>;
    /** Gives the number of turns that joined the chat. */
    closeTerminal(id: string): Promise<number>;
  };
  turns: Engine["turns"] & { changes(id: string, path?: string, patchBytes?: number): Promise<Changes> };
  folders: {
    browse(path?: string): Promise<FolderListing>;
    /** Returns the paths that best match what was typed after an `@`. */
    findPaths(place: Place, query: string): Promise<string[]>;
    list(place: Place, path: string): Promise<FileEntry[]>;
    preview(place: Place, path: string): Promise<FilePreview>;
    open(place: Place, path: string): ReturnType<typeof openFile>;
    status(place: Place, path?: string, patchBytes?: number): Promise<GitStatus>;
    commit(place: Place, commit: NewCommit): Promise<Commit>;
  };
  worktrees: Worktrees;
  merges: Merges;
  comparisons: Comparisons;
  runs: Runs;
  tasks: Tasks;
  shells: Shells;
  emptyTrash(): Promise<Erased>;
}

export async function openProjects(
  given: Omit<ProjectDeps, "supervisor"> & { engine: Engine },
  limits: () => ProjectLimits,
): Promise<{ api: Projects; hooks: TurnHook[]; close(): Promise<void> }> {
  const deps = { ...given, supervisor: new Supervisor(given) };
  const { engine, env } = deps;
  const { db } = deps.store;
  const checkpoints = new Checkpoints(deps);
  const terminals = new Terminals(deps);
  const eraser = new Eraser(deps, checkpoints, terminals);
  const promoter = new Promoter(deps, checkpoints, limits);
  const worktrees = openWorktrees(deps, (id) => eraser.eraseChat(id));
  const hooks = [
    checkpoints,
    terminals,
    { beforeAttempt: remakeScratchFolder },
    { beforeAttempt: requireWorktree },
    ...worktrees.hooks,
  ];
  // The scrub is awaited, so that no backup can copy what it takes out. It has work to do only once.
  await scrubSnapshots(deps);
  // The recovery is not awaited: a snapshot can be slow, and those of later turns queue behind it.
  const closing = new AbortController();
  const recovering = checkpoints
    .recover()
    .then(() => listEarlierFiles(deps, checkpoints, closing.signal))
    .catch((err) => deps.log.error({ err }, "could not finish a checkpoint"));
  await terminals.recover();
  deps.coordinator.listen(["gap"], () => checkpoints.recover());
  deps.coordinator.listen(
    ["erased", "round"],
    deps.coordinator.coalesce(() => eraser.sweepLeftovers()),
  );
  const comparisons = openComparisons({ ...deps, addWorktree: worktrees.add, erase: (id) => eraser.eraseChat(id) });
  const bounds = (place: Place): Promise<Bounds> => boundsOf(deps, place);
  const partOf = (path?: string, patchBytes?: number): DiffPart => ({
    path: parse(FilePath.optional(), path),
    patchBytes,
  });

  const projects: Projects = {
    ...engine,
    projects: {
      get: (id) => readProject(db, id),
      list: (filter) => listProjects(db, filter),
      change: (id, changes) => changeProject(deps, id, changes),
      setup: async (id) => readProjectSetup(deps, await readProject(db, id)),
      loaded: async (id) => readLoaded(deps, await readProject(db, id)),
      create: (project, signal) => addProject(deps, project, signal),
      scratch: () => scratchProject(deps),
      delete: (id, options) => eraser.deleteProject(id, options),
    },
    chats: {
      ...engine.chats,
      create: worktrees.createChat,
      list: (filter) => worktrees.tracker.refreshIfStale().then(() => engine.chats.list(filter)),
      setMcpServers: (id, servers) => setChatServers(deps, id, servers),
      move: (id, move) => moveChat(deps, id, move),
      previewMove: (id) => previewLeaving(deps, id),
      promote: (id, promotion) => recovering.then(() => promoter.promote(id, promotion)),
      previewPromotion: (id, target) => recovering.then(() => promoter.preview(id, target)),
      erase: (id) => eraser.eraseChat(id),
      addWorktree: worktrees.add,
      leaveWorktree: (id) => leaveWorktree(deps, id),
      changes: (id, path, patchBytes) =>
        recovering.then(() => changesOfChat(db, checkpoints, id, partOf(path, patchBytes))),
      branchChanges: async (id, path, patchBytes) => changesOfBranch(deps, id, partOf(path, patchBytes)),
      revert: (id, request) => recovering.then(() => revert(deps, checkpoints, id, request)),
      undoRevert: (id, request) => recovering.then(() => undoRevert(deps, checkpoints, id, request)),
      checkpoints: (id) => recovering.then(() => listCheckpoints(db, id)),
      previewRestore: (id, to) => recovering.then(() => previewRestore(deps, checkpoints, id, to)),
      rewindWithFiles: (id, request) => recovering.then(() => rewindWithFiles(deps, checkpoints, id, request)),
      restores: (id) => listRestores(deps, id),
      undoRestore: (id, request) => recovering.then(() => undoRestore(deps, checkpoints, id, request)),
      openTerminal: (id, terminal) => terminals.open(id, terminal),
      closeTerminal: (id) => readChatRow(db, id).then(() => terminals.close(id)),
    },
    turns: {
      ...engine.turns,
      changes: (id, path, patchBytes) =>
        recovering.then(() => changesOfTurn(db, checkpoints, id, partOf(path, patchBytes))),
    },
    folders: {
      browse: (path = "~") => browseFolder(path, deps.home),
      findPaths: async (place, query) => findPaths((await bounds(place)).folder, env, query),
      list: async (place, path) => listFiles(await bounds(place), path),
      preview: async (place, path) => previewFile(await bounds(place), path),
      open: async (place, path) => openFile(await bounds(place), path),
      status: async (place, path, patchBytes) =>
        readStatus((await bounds(place)).folder, env, partOf(path, patchBytes)),
      async commit(place, commit) {
        const [{ folder }, project] = await Promise.all([bounds(place), readProject(db, place.projectId)]);
        const sandbox = sandboxOf(deps, { project, folder });
        const forCommit = { ...env, ...(await commitEnvironmentFor(deps, { project, folder })) };
        const made = await deps.coordinator.withLock(`commit ${folder}`, () =>
          commitFiles(folder, forCommit, commit, sandbox),
        );
        await worktrees.tracker.refresh();
        return made;
      },
    },
    worktrees: worktrees.api,
    merges: openMerges(deps, worktrees.tracker),
    comparisons: comparisons.api,
    runs: openRuns(deps),
    tasks: openTasks(deps),
    shells: openShells(deps),
    followLists: (signal) => worktrees.tracker.whileFollowing(engine.followLists(signal)),
    emptyTrash: () => eraser.emptyTrash(),
  };
  return {
    api: projects,
    hooks,
    async close() {
      closing.abort();
      await Promise.all([terminals.stop(), deps.supervisor.close(), worktrees.close(), comparisons.close()]);
      await recovering;
    },
  };
}

async function boundsOf({ store, dataFolder }: ProjectDeps, { projectId, chatId }: Place): Promise<Bounds> {
  const project = await readProject(store.db, projectId);
  const context = chatId === undefined ? null : await readChatContext(store.db, chatId);
  if (context && context.project.id !== projectId) {
    throw new Problem("invalid", "That chat is in another project.", "Ask that project for its files.");
  }
  const folder = context?.folder ?? workingFolderOf(project);
  requireFolder(folder);
  return { folder, dataFolder };
}
