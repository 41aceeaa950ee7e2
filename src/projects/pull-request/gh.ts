import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { codeOf } from "../../base/errors.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { ChatBranch } from "../merge/chat-branch.ts";
import { listRemotes, pushRemoteOf } from "./push.ts";

interface Address {
  host: string;
  owner: string;
  name: string;
}

/** The repository that takes a branch's pull requests, reached through the user's `gh`. */
export interface GitHub extends Address {
  /** The owner of the repository that is pushed to, which differs for a fork. */
  headOwner: string;
  /** Gives the answer's text, or its end if it is long. With `input` it posts that as JSON. */
  api(path: string, input?: object): Promise<string>;
}

/** Refuses with what is missing: a remote, one on GitHub, gh, or a sign-in. */
export async function openGitHub(branch: ChatBranch): Promise<GitHub> {
  const remote = await pushRemoteOf(branch);
  const head = await addressOf(branch, remote);
  if (!head) {
    const remedy = "You can still push to it. A pull request needs a remote on GitHub.";
    throw new Problem("conflict", `The remote ${remote} is not on GitHub.`, remedy);
  }
  const upstream = await addressOf(branch, await baseRemoteOf(branch, remote));
  const { host } = head;
  // gh would send these tokens to any host that a remote names.
  const withheld = { GH_ENTERPRISE_TOKEN: undefined, GITHUB_ENTERPRISE_TOKEN: undefined };
  const env = { ...branch.deps.env, ...(branch.deps.env.GH_HOST !== host && withheld) };
  const signIn = `On the server, run \`gh auth login --hostname ${host}\`.`;
  if ((await runGh(env, ["auth", "token", "--hostname", host])).code !== 0) {
    throw new Problem("conflict", `gh is not signed in to ${host}.`, signIn);
  }

  async function api(path: string, input?: object): Promise<string> {
    const args = ["api", "--hostname", host, ...(input ? ["--input", "-"] : []), path];
    const { code, output, complaint } = await runGh(env, args, JSON.stringify(input));
    if (code === 0) return output;
    if (complaint.includes("HTTP 401")) throw new Problem("conflict", `${host} refused gh's sign-in.`, signIn);
    // gh prints only "Validation Failed" where the answer has the reasons, or names the field.
    const reasons = [...output.matchAll(/"message": ?"((?:[^"\\]|\\.)*)"/g)].map(([, text = ""]) => text);
    if (/"field": ?"base"/.test(output)) {
      throw new Problem("conflict", "GitHub does not have the base branch.", "Push it, or choose another.");
    }
    const words = [complaint.trim(), ...reasons.filter((text) => !complaint.includes(text))].join(" ");
    throw new Problem("conflict", `GitHub could not be asked, or refused. ${words}`, "Put that right, and try again.");
  }
  return { ...(upstream?.host === host ? upstream : head), headOwner: head.owner, api };
}

/** Follows gh: the choice of `gh repo set-default`, or else a fork's `upstream`. */
async function baseRemoteOf(branch: ChatBranch, pushRemote: string): Promise<string> {
  const chosen = await branch.repository.inert.lineOrNull(["config", "--get-regexp", "^remote\\..*\\.gh-resolved$"]);
  const named = /^remote\.(.+)\.gh-resolved base$/m.exec(chosen ?? "")?.[1];
  return named ?? ((await listRemotes(branch)).includes("upstream") ? "upstream" : pushRemote);
}

/** `insteadOf` may turn a short name into an address, or an address into a mirror's path. */
async function addressOf({ repository: { inert }, deps }: ChatBranch, remote: string): Promise<Address | null> {
  const urls = await Promise.all([
    inert.lineOrNull(["remote", "get-url", "--", remote]),
    inert.lineOrNull(["config", "--get", `remote.${remote}.url`]),
  ]);
  const form = /^(?:(\w+):\/\/)?(?:[^@/]+@)?(\w[\w.-]*)(?::\d+\/|:\/?|\/)(\w[\w.-]*)\/([\w.-]+?)(?:\.git)?\/?$/;
  for (const url of urls) {
    const [, scheme, alias, owner, name] = (url?.includes(":") && form.exec(url)) || [];
    if (!alias || !owner || !name) continue;
    const host = scheme?.startsWith("http") || alias === "github.com" ? alias : await sshHostOf(alias, deps.env);
    return { host: host.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, ""), owner, name };
  }
  return null;
}

/** People with two accounts name GitHub by an alias in their SSH settings. This only reads those. */
async function sshHostOf(alias: string, env: Environment): Promise<string> {
  const settings = await promisify(execFile)("ssh", ["-G", alias], { env, timeout: limits.ghMs }).catch(() => null);
  return /^hostname (\S+)$/m.exec(settings?.stdout ?? "")?.[1] ?? alias;
}

/** It runs outside the repository, whose settings an agent may have written. */
async function runGh(
  env: Environment,
  args: string[],
  input = "",
): Promise<{ code: number | null; output: string; complaint: string }> {
  const plain = { GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1", NO_COLOR: "1" };
  const unset = { GH_FORCE_TTY: undefined, CLICOLOR_FORCE: undefined, GH_DEBUG: undefined, DEBUG: undefined };
  const signal = AbortSignal.timeout(limits.ghMs);
  const child = spawn("gh", args, { cwd: "/", env: { ...env, ...plain, ...unset }, signal });
  let [output, complaint] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    output += text;
    if (output.length > 2 * limits.ghOutputChars) output = output.slice(-limits.ghOutputChars);
  });
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(-limits.failureDetailChars);
  });
  child.stdin.on("error", () => {}).end(input);
  const [code] = await once(child, "close").catch((error) => {
    if (signal.aborted) throw new Problem("conflict", "GitHub did not answer in time.", "Try again.");
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Problem(
      "conflict",
      "GitHub's gh is not installed.",
      "Install it on the server, and run `gh auth login`.",
    );
  });
  return { code, output, complaint };
}
