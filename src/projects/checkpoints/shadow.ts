import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "../../base/digest.ts";
import type { Environment } from "../../chat/config.ts";
import { Problem } from "../../chat/problem.ts";
import type { Coordinator } from "../../cluster/coordinator.ts";
import { Git } from "../git/git.ts";
import { joinRecords, pathspecsFor } from "../git/raw-paths.ts";
import { type TreeFile, writeTrees } from "../git/trees.ts";

/** A file's mode and content, as in `100644 <object id>`, or `noFile`. */
export type Version = string;

export const noFile: Version = "000000 0";

/** One file, before and after. Its path is raw. */
export interface Edit {
  path: string;
  before: Version;
  after: Version;
}

export function shadowPath(dataFolder: string, folder: string): string {
  return join(dataFolder, "checkpoints", digest(folder));
}

export function lockOfShadow(path: string): string {
  return `checkpoints ${path}`;
}

/** A file that says that a repository holds no credentials. Those of format 8 may. */
export function scrubbedMark(path: string): string {
  return join(path, "info", "scrubbed");
}

/** Lets git read the objects in these folders. Each is quoted, since a path may hold a colon. */
export function alternates(folders: string[]): Environment {
  return { GIT_ALTERNATE_OBJECT_DIRECTORIES: folders.map((folder) => JSON.stringify(folder)).join(":") };
}

/** Overrides the folder's .gitattributes, so that a file comes back byte for byte. */
const attributes = "* -text -eol -filter -ident -working-tree-encoding\n";

/**
 * A git repository of our own that holds one folder's checkpoints. The folder need not be a repository, and if it is
 * one, its index, objects, branches and stash are never written.
 */
export class ShadowRepository {
  /** This git is for the trees alone, which outlive the folder. */
  readonly trees: Git;
  readonly work: Git;

  constructor(
    readonly path: string,
    readonly folder: string,
    private readonly env: Environment,
    private readonly lock: Coordinator["withLock"],
    /** Tells the paths that may never be stored. */
    readonly isCredential: (path: string) => boolean,
  ) {
    const own = { ...env, GIT_DIR: path, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    this.trees = new Git(path, own);
    this.work = new Git(folder, { ...own, GIT_WORK_TREE: folder }, ["-c", "core.compression=1"]);
  }

  /** Returns the same repository, for reading alone, with the objects of these folders too. */
  borrowing(sources: string[]): ShadowRepository {
    const env = { ...this.env, ...alternates(sources) };
    return new ShadowRepository(this.path, this.folder, env, this.lock, this.isCredential);
  }

  /** All that writes to it goes through here, one job at a time. */
  exclusively<T>(job: () => Promise<T>): Promise<T> {
    return this.lock(lockOfShadow(this.path), () => this.prepare().then(job));
  }

  /**
   * Returns those of the trees that it has. Another server may have taken the others, into a repository on its own
   * disk.
   */
  async held(trees: readonly string[]): Promise<string[]> {
    if (!existsSync(this.path)) return [];
    const input = trees.map((tree) => `${tree}\n`).join("");
    const found = await this.trees.run(["cat-file", "--batch-check"], { input });
    return found.toString().match(/^\w+(?= tree )/gm) ?? [];
  }

  /** Returns how the second tree of each pair differs from the first. */
  async edits(pairs: readonly (readonly [string, string])[]): Promise<Edit[][]> {
    if (!existsSync(this.path)) throw notOnThisDisk();
    const input = pairs.map(([before, after]) => `${before} ${after}\n`).join("");
    const output = await this.trees.run(["diff-tree", "-r", "-z", "--no-renames", "--stdin"], { input });
    const records = output.toString("latin1").matchAll(/\w+ \w+\n|:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/gy);
    const versionOf = (mode = "", id = ""): Version => (Number(mode) === 0 ? noFile : `${mode} ${id}`);
    const edits: Edit[][] = [];
    for (const [, oldMode, newMode, oldId, newId, path] of records) {
      if (path === undefined) edits.push([]);
      else edits.at(-1)?.push({ path, before: versionOf(oldMode, oldId), after: versionOf(newMode, newId) });
    }
    // Git passes over a pair if it lacks one of the trees.
    if (edits.length < pairs.length) throw notOnThisDisk();
    return edits;
  }

  /** Returns those of the files that the tree holds, and perhaps others. */
  async versionsIn(tree: string, paths: string[]): Promise<Map<string, Version>> {
    if (paths.length === 0) return new Map();
    const output = await this.trees.run(["ls-tree", "-r", "-z", tree, "--", ...(pathspecsFor(paths) ?? [])]);
    const records = output.toString("latin1").matchAll(/(\d+) blob (\w+)\t([^\0]*)\0/g);
    return new Map([...records].map(([, mode, id, path = ""]) => [path, `${mode} ${id}`]));
  }

  /** Returns two trees that hold only these files: as they were before, and after. */
  async treesOf(edits: readonly Edit[]): Promise<[string, string]> {
    const [before = "", after = ""] = await writeTrees(this.trees, [filesOf(edits, "before"), filesOf(edits, "after")]);
    return [before, after];
  }

  /** Writes one side of the edits into a folder. Git never writes through a link. */
  async checkOut(edits: readonly Edit[], side: "before" | "after", to: string, ...options: string[]): Promise<void> {
    if (edits.length === 0) return;
    const git = await this.blankDraft(this.trees);
    const input = joinRecords(filesOf(edits, side).map(([path, version]) => `${version}\t${path}`));
    await git.run(["update-index", "-z", "--index-info"], { input });
    await git.with({ GIT_WORK_TREE: to }, ["-C", to]).run(["checkout-index", "--all", ...options]);
  }

  /** Returns git with an empty index, which leaves the one that follows the whole folder as it is. */
  async blankDraft(git: Git): Promise<Git> {
    await rm(join(this.path, "draft"), { force: true });
    return git.with({ GIT_INDEX_FILE: join(this.path, "draft") });
  }

  /** Erases all but these trees and the files of the last snapshot. */
  async keepOnly(trees: readonly string[]): Promise<void> {
    const input = (await this.held(trees)).map((tree) => `040000 tree ${tree}\t${tree}\n`).join("");
    await this.trees.run(["prune", "--expire=now", await this.trees.line(["mktree"], { input })]);
  }

  private async prepare(): Promise<void> {
    // No other job runs, so a lock was left by a git that was killed.
    for (const lock of ["index.lock", "draft.lock"]) await rm(join(this.path, lock), { force: true });
    const last = join(this.path, "info", "attributes");
    if (existsSync(last)) return;
    const isNew = !existsSync(join(this.path, "objects"));
    await mkdir(join(this.path, "info"), { recursive: true, mode: 0o700 });
    if (isNew) await writeFile(scrubbedMark(this.path), "");
    await this.trees.run(["init", "--bare", "--quiet", "--template="]);
    await writeFile(last, attributes);
  }
}

function filesOf(edits: readonly Edit[], side: "before" | "after"): TreeFile[] {
  return edits.filter((edit) => edit[side] !== noFile).map((edit) => [edit.path, edit[side]]);
}

function notOnThisDisk(): Problem {
  const remedy = "If another server took them, ask that one, and give all servers a `cluster.sharedFolder`.";
  return new Problem("conflict", "The checkpoints of these turns are not on this server's disk.", remedy);
}
