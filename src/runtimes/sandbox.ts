import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { isInside, mayBeInside } from "../base/paths.ts";
import { Problem } from "../chat/problem.ts";
import { authoritiesFile } from "../network/authorities.ts";

interface Invocation {
  command: string;
  args?: string[];
}

interface Paths {
  writable?: string[];
  readable?: string[];
  /** Each of these becomes an empty folder that lasts as long as the command. */
  hidden?: string[];
}

/** Lets a command, and all that it starts, see some folders and the system's programs, and no other process. */
export interface Sandbox {
  confine(invocation: Invocation, more?: Omit<Paths, "hidden">): Required<Invocation>;
}

interface SandboxOptions {
  dataFolder: string;
  home: string;
  /** This is the value of PATH. */
  searchPath: string;
  readable: string[];
}

const system = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/run/systemd/resolve"];

/** The network stays, since the agent has to reach its model. */
const isolation = ["--unshare-all", "--unshare-user", "--share-net", "--cap-drop", "ALL"];

/** Makes sandboxes with bubblewrap. Each may write to the folders that it is given, and starts in the first. */
export function sandboxMaker({
  dataFolder,
  home,
  searchPath,
  readable,
}: SandboxOptions): (...folders: string[]) => Sandbox {
  const programFolders = searchPath.split(delimiter).filter((folder) => isAbsolute(folder) && !isInside(home, folder));
  // Git makes no commit without its user's name.
  const gitSettings = [".gitconfig", ".config/git/config"].map((name) => join(home, name));
  const visible = [
    ...system,
    ...gitSettings,
    ...programFolders.flatMap(withLibraries),
    ...readable,
    authoritiesFile(dataFolder),
  ];
  let bwrap: string | undefined;

  return (...folders) => {
    if (folders.some((folder) => mayBeInside(dataFolder, folder))) {
      const remedy = "Give the project a smaller folder, or switch its sandbox off.";
      throw new Problem("conflict", "The project's folder holds the data folder, which a sandbox must hide.", remedy);
    }
    bwrap ??= findBubblewrap(programFolders);
    const command = bwrap;
    return {
      confine(invocation, more = {}) {
        const mounts = mountsOf({
          hidden: ["/tmp", home, dataFolder],
          readable: [...visible, ...(more.readable ?? [])].filter(
            (path) => !folders.some((own) => isInside(path, own)),
          ),
          writable: [...folders, ...(more.writable ?? [])],
        });
        const start = ["--chdir", folders[0] ?? "/", "--unsetenv", "TMPDIR", "--", invocation.command];
        return { command, args: [...isolation, ...mounts, ...start, ...(invocation.args ?? [])] };
      },
    };
  };
}

/** A toolchain under the home folder, such as nvm's, keeps most of itself beside its `bin`. */
function withLibraries(folder: string): string[] {
  const siblings = basename(folder) === "bin" ? ["lib", "libexec", "include"] : [];
  return [folder, ...siblings.map((name) => join(dirname(folder), name))];
}

/** A later mount covers an earlier one, so a folder comes before whatever lies inside it. */
function mountsOf({ hidden = [], readable = [], writable = [] }: Paths): string[] {
  const mounts = [
    ...hidden.map((path) => ({ path, args: ["--tmpfs", path] })),
    ...outermost(readable, hidden).map((path) => ({ path, args: ["--ro-bind-try", path, path] })),
    ...[...new Set(writable)].map((path) => ({ path, args: ["--bind", path, path] })),
  ];
  const inOrder = mounts.sort((a, b) => a.path.length - b.path.length).flatMap(({ args }) => args);
  return ["--proc", "/proc", "--dev", "/dev", ...inOrder];
}

/** A path inside another mounted path needs no mount, and could not have one if it is a link. */
function outermost(paths: string[], hidden: string[]): string[] {
  const shows = (outer: string, path: string): boolean =>
    outer !== path &&
    isInside(path, outer) &&
    !hidden.some((folder) => isInside(folder, outer) && isInside(path, folder));
  return [...new Set(paths)].filter((path) => !paths.some((outer) => shows(outer, path)));
}

/** Bubblewrap is tried once, because containers and some distributions forbid the namespaces that it needs. */
function findBubblewrap(programFolders: string[]): string {
  const path = programFolders.map((folder) => join(folder, "bwrap")).find(existsSync);
  const args = [...isolation, ...mountsOf({ readable: system }), "--", "/bin/sh", "-c", ""];
  const trial = path === undefined ? null : spawnSync(path, args, { env: {}, encoding: "utf8" });
  if (path !== undefined && trial?.status === 0) return path;
  const why = trial ? `cannot run here (${trial.stderr?.trim() || trial.error?.message})` : "is not installed";
  const remedy = "On Linux, install bubblewrap and allow user namespaces. Or switch the project's sandbox off.";
  throw new Problem("conflict", `This project asks for a sandbox, and bubblewrap ${why}.`, remedy);
}
