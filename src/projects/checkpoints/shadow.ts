import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../chat/config.ts";
import { digest } from "../../chat/digest.ts";
import { Problem } from "../../chat/problem.ts";
import type { Core } from "../../engine/core.ts";
import { Git } from "../git/git.ts";

/** A file's mode and content, as in `100644 <object id>`. A mode of zeros is no file. */
type Version = string;

/** One file, before and after. Here a path is its bytes as Latin-1, so that a name in any encoding survives. */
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

export function shownPath(path: string): string {
  return Buffer.from(path, "latin1").toString();
}

export function asInput(records: readonly string[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1");
}

/** Overrides the folder's .gitattributes, so that a file comes back byte for byte. */
const attributes = "* -text -eol -filter -ident -working-tree-encoding\n";

/**
 * A git repository of our own that holds one folder's checkpoints. The folder need not be a repository, and if it is
 * one, its index, objects, branches and stash are never written.
 */
export class Shadow {
  /** For the trees alone, which outlive the folder. */
  readonly trees: Git;
  readonly work: Git;

  constructor(
    readonly path: string,
    readonly folder: string,
    env: Environment,
    private readonly lock: Core["exclusively"],
  ) {
    const own = { ...env, GIT_DIR: path, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    this.trees = new Git(path, own);
    this.work = new Git(folder, { ...own, GIT_WORK_TREE: folder }, ["-c", "core.compression=1"]);
  }

  /** All that writes to it goes through here, one job at a time. */
  exclusively<T>(job: () => Promise<T>): Promise<T> {
    return this.lock(lockOfShadow(this.path), () => this.prepare().then(job));
  }

  /** Those of the trees that it has. Another server may have taken the others, into a repository on its own disk. */
  async held(trees: readonly string[]): Promise<string[]> {
    if (!existsSync(this.path)) return [];
    const input = trees.map((tree) => `${tree}\n`).join("");
    const found = await this.trees.run(["cat-file", "--batch-check"], { input });
    return found.toString().match(/^\w+(?= tree )/gm) ?? [];
  }

  async requireTrees(trees: readonly string[]): Promise<void> {
    if ((await this.held(trees)).length === trees.length) return;
    const remedy = "If another server took them, ask that one, and give all servers a `cluster.sharedFolder`.";
    throw new Problem("conflict", "The checkpoints of these turns are not on this server's disk.", remedy);
  }

  /** How the second tree of each pair differs from the first, pair after pair. */
  async edits(pairs: readonly (readonly [string, string])[]): Promise<Edit[]> {
    const input = pairs.map(([before, after]) => `${before} ${after}\n`).join("");
    const output = await this.trees.run(["diff-tree", "-r", "-z", "--no-renames", "--stdin"], { input });
    const records = output.toString("latin1").matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g);
    return [...records].map(([, oldMode, newMode, oldId, newId, path = ""]) => ({
      path,
      before: `${oldMode} ${oldId}`,
      after: `${newMode} ${newId}`,
    }));
  }

  /** A tree like `base`, or an empty one, with these versions of some files. */
  async compose(base: string | null, versions: ReadonlyMap<string, Version>): Promise<string> {
    const git = this.trees.with({ GIT_INDEX_FILE: join(this.path, "draft") });
    await git.run(["read-tree", base ?? "--empty"]);
    const records = [...versions].map(([path, version]) => `${version}\t${path}`);
    await git.run(["update-index", "-z", "--index-info"], { input: asInput(records) });
    return git.line(["write-tree"]);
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
    await mkdir(join(this.path, "info"), { recursive: true, mode: 0o700 });
    await this.trees.run(["init", "--bare", "--quiet", "--template="]);
    await writeFile(last, attributes);
  }
}
