import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { devNull } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { limits } from "../chat/limits.ts";
import type { SetupItem } from "../chat/trust.ts";
import { singleQuoted } from "../wording/command-hints.ts";

/** Git runs the values of these settings. */
const programKeys = [
  /^core\.(sshcommand|pager|editor|askpass|gitproxy|alternaterefscommand)$/,
  /^(sequence\.editor|diff\.external|interactive\.difffilter|gpg\.ssh\.defaultkeycommand|pager\..*)$/s,
  /^(diff\..*\.(command|textconv)|filter\..*\.(clean|smudge|process)|merge\..*\.driver)$/s,
  /^(credential(\..*)?\.helper|gpg(\..*)?\.program|remote\..*\.(uploadpack|receivepack))$/s,
  /^(hook|trailer|difftool|mergetool)\..*\.(cmd|command)$/s,
];

export interface GitSetup {
  items: SetupItem[];
  /** With these variables, git runs none of the items. The user's own configuration still applies. */
  env: Record<string, string>;
}

/** Lists the hooks and programs that the repository around a folder names. Looking runs none of them. */
export async function readGitSetup(folder: string, home: string): Promise<GitSetup> {
  const fields = await queryGit(folder, home, ["config", "-z", "--show-scope", "--list"]);
  // A submodule may name a file system monitor too, and git is only slower without one.
  const overrides = new Map([["core.fsmonitor", "false"]]);
  const items: SetupItem[] = [];
  let hasUsersHooks = false;
  for (let at = 0; at + 1 < fields.length; at += 2) {
    const [key = "", ...lines] = (fields[at + 1] ?? "").split("\n");
    const [value, isRepositorys] = [lines.join("\n"), fields[at] === "local" || fields[at] === "worktree"];
    if (key === "core.hookspath") hasUsersHooks = !isRepositorys && /^[/~]/.test(value);
    if (!isRepositorys || !namesProgram(key, value)) continue;
    items.push({ kind: "git", file: join(folder, ".git/config"), detail: `${key} = ${value}` });
    if (!overrides.has(key)) overrides.set(key, key === "core.sshcommand" ? "ssh" : "");
  }
  if (!hasUsersHooks) {
    items.push(...(await readHooks(folder, home)));
    overrides.set("core.hookspath", devNull);
  }
  const parameters = [...overrides].map(([key, value]) => `${singleQuoted(key)}=${singleQuoted(value)}`);
  return { items, env: { GIT_CONFIG_PARAMETERS: parameters.join(" ") } };
}

/** Lists the paths below a folder that git ignores as a whole. */
export async function readIgnoredPaths(folder: string, home: string): Promise<Set<string>> {
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  return new Set((await queryGit(folder, home, args)).filter(Boolean).map((path) => resolve(folder, path)));
}

function namesProgram(key: string, value: string): boolean {
  if (/^(true|false|yes|no|on|off|1|0|)$/i.test(value)) return false;
  if (/^(alias|submodule)\./.test(key)) return value.startsWith("!");
  return key === "core.fsmonitor" || programKeys.some((pattern) => pattern.test(key));
}

async function readHooks(folder: string, home: string): Promise<SetupItem[]> {
  const [path] = await queryGit(folder, home, ["rev-parse", "--git-path", "hooks"]);
  if (!path) return [];
  const hooks = resolve(folder, path.replace(/\n$/, ""));
  const items: SetupItem[] = [];
  // No hook has a dot in its name, and every sample does.
  for (const name of (await readdir(hooks).catch(() => [])).filter((each) => !each.includes("."))) {
    const stats = await stat(join(hooks, name)).catch(() => null);
    if (stats?.isFile() && stats.mode & 0o111)
      items.push({ kind: "git", file: join(hooks, name), detail: `${name} hook` });
  }
  return items;
}

/** Gives the fields of the answer, and none where there is no git or no repository. */
async function queryGit(folder: string, home: string, args: string[]): Promise<string[]> {
  if (!mayBeInRepository(folder)) return [];
  const options = ["-C", folder, "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "safe.directory=*"];
  const env = { PATH: process.env.PATH, HOME: home, GIT_ALLOW_PROTOCOL: "none" };
  const bounds = { timeout: limits.gitMs, maxBuffer: Number.POSITIVE_INFINITY };
  return promisify(execFile)("git", [...options, ...args], { env, ...bounds }).then(
    ({ stdout }) => stdout.split("\0"),
    () => [],
  );
}

/** This check spares each turn in a plain folder three starts of git. */
function mayBeInRepository(folder: string): boolean {
  if ([".git", "HEAD"].some((name) => existsSync(join(folder, name)))) return true;
  return folder !== dirname(folder) && mayBeInRepository(dirname(folder));
}
