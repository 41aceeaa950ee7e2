import { spawn } from "node:child_process";
import { once } from "node:events";
import { codeOf } from "../../base/errors.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { killGroup } from "../../runtimes/agent-processes.ts";
import type { Sandbox } from "../../runtimes/sandbox.ts";

interface RunOptions {
  input?: string | Buffer;
  signal?: AbortSignal;
  timeoutMs?: number;
  maxBytes?: number;
}

interface Result {
  code: number | null;
  output: Buffer;
  complaint: string;
  /** Git had more than `maxBytes` to say, and was ended. */
  isCut: boolean;
}

/** Runs git in one folder, with no shell and no terminal. Put `--` before whatever a user or a model named. */
export class Git {
  constructor(
    readonly folder: string,
    private readonly env: Environment,
    /** Git's own options, which go before the command. */
    private readonly options: string[] = [],
    private readonly sandbox?: Sandbox,
  ) {}

  /** Runs git in the sandbox, for a repository whose hooks and settings a sandboxed agent may have written. */
  within(sandbox: Sandbox | undefined): Git {
    return new Git(this.folder, this.env, this.options, sandbox);
  }

  with(env: Environment, options: string[] = []): Git {
    return new Git(this.folder, { ...this.env, ...env }, [...this.options, ...options], this.sandbox);
  }

  /** Rejects with git's own words if it fails. */
  async run(args: string[], options: RunOptions = {}): Promise<Buffer> {
    const result = await this.attempt(args, options);
    if (result.isCut) throw new Problem("too_large", `${this.folder} holds too many files.`, "Use a smaller folder.");
    if (result.code !== 0) throw failureOf(args, result);
    return result.output;
  }

  async line(args: string[], options?: RunOptions): Promise<string> {
    return (await this.run(args, options)).toString().replace(/\n$/, "");
  }

  /** Returns null if the command fails, for queries where a failure is an answer. */
  async lineOrNull(args: string[]): Promise<string | null> {
    const { code, output } = await this.attempt(args);
    return code === 0 ? output.toString().replace(/\n$/, "") : null;
  }

  async attempt(args: string[], options: RunOptions = {}): Promise<Result> {
    const { input = "", signal, timeoutMs = limits.gitMs, maxBytes = limits.gitOutputBytes } = options;
    signal?.throwIfAborted();
    const plain = { command: "git", args: ["-C", this.folder, ...this.options, ...args] };
    const git = this.sandbox?.confine(plain) ?? plain;
    // The process is detached, so that ssh finds no terminal to ask on, and so that its hooks can be ended with it.
    const child = spawn(git.command, git.args, { env: this.env, detached: true });
    const kill = (): void => killGroup(child);
    const timeUp = AbortSignal.timeout(timeoutMs);
    for (const each of [signal, timeUp]) each?.addEventListener("abort", kill);
    const chunks: Buffer[] = [];
    let [bytes, complaint] = [0, ""];
    child.stdout.on("data", (chunk: Buffer) => {
      if (bytes <= maxBytes) chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) kill();
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(-limits.failureDetailChars);
    });
    child.stdin.on("error", () => {}).end(input);
    const [code] = await once(child, "close")
      .catch(explainMissingGit)
      .finally(() => {
        for (const each of [signal, timeUp]) each?.removeEventListener("abort", kill);
      });
    signal?.throwIfAborted();
    if (timeUp.aborted) {
      const detail = `git ${args[0]} took more than ${timeoutMs / 1000} seconds.`;
      throw new Problem("unavailable", detail, "Try it in a terminal, to see what it waits for.");
    }
    return { code, output: Buffer.concat(chunks), complaint, isCut: bytes > maxBytes };
  }
}

/** Returns the user's environment, without what would point git at another repository or make it ask. */
export function gitEnvironment(env: Environment, dataFolder: string): Environment {
  const pointsElsewhere = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|.*OBJECT_DIR.*|.*_PATHSPECS)$/;
  const kept = Object.entries(env).filter(([name]) => !pointsElsewhere.test(name));
  // A home folder that is a repository has nothing to do with the projects in the data folder.
  return { ...Object.fromEntries(kept), GIT_TERMINAL_PROMPT: "0", LANGUAGE: "en", GIT_CEILING_DIRECTORIES: dataFolder };
}

/** Names one path, whatever it starts with and whichever wildcards it holds. */
export function literal(path: string): string {
  return `:(literal)${path}`;
}

export function failureOf(args: string[], { complaint, output }: Result): Problem {
  const words = (complaint || output.toString().slice(-limits.failureDetailChars)).trim() || "it gave no reason.";
  const detail = `git ${args[0]} failed: ${words.replace(/(:\/\/)[^/\s]*@/g, "$1")}`;
  return new Problem("conflict", detail, "Put that right, and try again.");
}

function explainMissingGit(error: unknown): never {
  if (codeOf(error) !== "ENOENT") throw error;
  throw new Problem("unavailable", "git is not installed.", "Install it, on the server's PATH.");
}
