import { join, resolve } from "node:path";
import type { Environment } from "../chat/config.ts";
import type { UserSetup } from "../runtimes/runtime.ts";
import { homeOf } from "./data-folder.ts";

/** Finds the user's files where Claude Code and Codex would, in a terminal with this environment. */
export function userSetupOf(env: Environment): UserSetup {
  const home = homeOf(env);
  const moved = env.CLAUDE_CONFIG_DIR && resolve(env.CLAUDE_CONFIG_DIR);
  return {
    claudeFolder: moved || join(home, ".claude"),
    claudeFile: join(moved || home, ".claude.json"),
    codexFolder: env.CODEX_HOME ? resolve(env.CODEX_HOME) : join(home, ".codex"),
  };
}
