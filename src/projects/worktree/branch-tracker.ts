import { existsSync } from "node:fs";
import { isInside } from "../../base/paths.ts";
import { SerialQueue } from "../../base/serial-queue.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { Checkout } from "../../chat/worktree.ts";
import type { HookedTurn, TurnHook } from "../../engine/index.ts";
import { announceWorktree, readWorktreesInUse, updateWorktree, type WorktreeInUse } from "../../store/worktrees.ts";
import type { ProjectDeps } from "../deps.ts";
import { Git } from "../git/git.ts";
import { afterSquash } from "../merge/chat-branch.ts";
import { worktreesFolderOf } from "../remove-worktree.ts";
import { baseOfWorktree } from "./base.ts";

type Counts = Pick<Checkout, "ahead" | "behind">;

/**
 * Keeps each worktree's branch and counts in the store, from which lists read them. A look costs two git commands for
 * a repository, however many worktrees it has, and a few more for each whose branch or base has moved.
 */
export class BranchTracker implements TurnHook {
  private readonly queue = new SerialQueue();
  /** The counts of each worktree, and the two commits that they are for. */
  private readonly counted = new Map<string, Counts & { range: string }>();
  private lookedAt = Number.NEGATIVE_INFINITY;
  private followers = 0;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(private readonly deps: ProjectDeps) {}

  async afterTurn({ folder }: HookedTurn): Promise<void> {
    if (isInside(folder, worktreesFolderOf(this.deps))) await this.refresh(folder);
  }

  /** Looks at one worktree, or at all in use. It never rejects, and what git cannot tell stays as it was. */
  refresh(worktree?: string): Promise<void> {
    if (!worktree) this.lookedAt = Date.now();
    const look = async (): Promise<void> => {
      if (this.isClosed) return;
      const worktrees = await readWorktreesInUse(this.deps.store.db, worktree);
      const visible = worktrees.filter(({ folder }) => existsSync(folder));
      for (const projectFolder of new Set(visible.map((each) => each.projectFolder))) {
        const group = visible.filter((each) => each.projectFolder === projectFolder);
        await this.lookAt(projectFolder, group).catch((error) => this.report(error));
      }
    };
    return this.queue.run(look).catch((error) => this.report(error));
  }

  /** Nobody tells the server of a commit made in a terminal, so a list that nobody follows is checked when it is read. */
  async refreshIfStale(): Promise<void> {
    if (this.followers === 0 && Date.now() - this.lookedAt > limits.branchFreshMs) await this.refresh();
  }

  /** Looks at intervals for as long as the events are read. */
  async *whileFollowing<Event>(events: AsyncIterable<Event>): AsyncGenerator<Event> {
    if (this.followers++ === 0) {
      this.timer = setInterval(() => void this.refresh(), limits.branchPollMs).unref();
      void this.refresh();
    }
    try {
      yield* events;
    } finally {
      if (--this.followers === 0) clearInterval(this.timer);
    }
  }

  close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.timer);
    return this.queue.run(async () => {});
  }

  private async lookAt(projectFolder: string, worktrees: WorktreeInUse[]): Promise<void> {
    const { store, env } = this.deps;
    // These commands read refs and commits alone, so they run no program that the repository names.
    const git = new Git(projectFolder, { ...env, GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" });
    const [heads, tips] = await Promise.all([readHeads(git), readTips(git)]);
    for (const known of worktrees) {
      const { folder } = known;
      const head = heads.findLast(({ root }) => isInside(folder, root));
      if (!head) continue;
      const { baseBranch } = known.recorded ? known : await baseOfWorktree(this.deps, folder, projectFolder);
      const { branch, commit } = head;
      const { ahead, behind } = await this.count(git, folder, tips.get(baseBranch ?? ""), commit);
      if (known.recorded && branch === known.branch && ahead === known.ahead && behind === known.behind) continue;
      await store.write(({ db }) => updateWorktree(db, folder, { branch, ahead, behind }), { area: "worktrees" });
      await announceWorktree(store, folder);
    }
  }

  private async count(git: Git, folder: string, base: string | undefined, head: string): Promise<Counts> {
    const range = `${base}...${head}`;
    const known = this.counted.get(folder);
    if (known?.range === range) return known;
    const line = base && (await git.lineOrNull(["rev-list", "--left-right", "--count", range, "--"]));
    const [behind = null, unmerged = null] = line ? line.split("\t").map(Number) : [];
    const ahead = base && unmerged ? ((await countSinceSquash(git, base, head)) ?? unmerged) : unmerged;
    this.counted.set(folder, { range, ahead, behind });
    return { ahead, behind };
  }

  /** A folder that is gone or is no repository any more is the user's doing, and a turn there will say so. */
  private report(err: unknown): void {
    if (!(err instanceof Problem)) this.deps.log.error({ err }, "could not read the branches of worktrees");
  }
}

/** The base never gets the commits that were squashed into it, only their work. Returns null without such a squash. */
async function countSinceSquash(git: Git, base: string, head: string): Promise<number | null> {
  const filter = ["--max-count=1", "--first-parent", "--merges", `--grep= ${afterSquash}$`];
  const joined = await git.lineOrNull(["rev-list", ...filter, `${base}..${head}`, "--"]);
  if (!joined || (await git.lineOrNull(["merge-base", "--is-ancestor", `${joined}^2`, base])) === null) return null;
  return Number(await git.line(["rev-list", "--count", head, `^${base}`, `^${joined}`, "--"]));
}

/** Returns the linked worktrees. The repository's own checkout, which may hold the data folder, is left out. */
async function readHeads(git: Git): Promise<{ root: string; commit: string; branch: string | null }[]> {
  const list = await git.line(["worktree", "list", "--porcelain"]);
  const entries = list
    .slice(list.indexOf("\n"))
    .matchAll(/^worktree (.+)\nHEAD (\w+)(?:\nbranch refs\/heads\/(.+))?/gm);
  return [...entries].map(([, root = "", commit = "", branch = null]) => ({ root, commit, branch }));
}

async function readTips(git: Git): Promise<Map<string, string>> {
  const list = await git.line(["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"]);
  return new Map([...list.matchAll(/^([^ \n]+) (\w+)$/gm)].map(([, name = "", commit = ""]) => [name, commit]));
}
