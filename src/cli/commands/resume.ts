import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import type { Command } from "commander";
import { messageOf } from "../../base/errors.ts";
import { inSettings } from "../../chat/known-servers.ts";
import { Problem } from "../../chat/problem.ts";
import { savedKeyFile, type Terminal } from "../../chat/terminal.ts";
import { installedBinaries } from "../../runtimes/claude/config.ts";
import { readSettingsIn } from "../../runtimes/claude/settings.ts";
import { signInVariablesIn } from "../../runtimes/claude/sign-in.ts";
import { pickVariables } from "../../runtimes/claude/sign-in-variables.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { agentEnvironment } from "../../setup/secrets.ts";
import { plural } from "../../wording/amounts.ts";
import { askAtTerminal } from "../ask-user.ts";
import { briefly } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import type { GlobalOptions } from "../installation.ts";
import { findChat } from "../lookup.ts";
import { warn } from "../output.ts";

export function addResumeCommand(program: Command): void {
  program
    .command("resume <chat> [arguments...]")
    .description("go on with a chat in Claude Code, here in the terminal; arguments after -- are passed to it")
    .action(async function (name: string, extra: string[]) {
      await resume(this.optsWithGlobals<GlobalOptions>(), name, extra);
    });
}

/** It connects only before and after, or with no server it would hold the data folder for the whole session. */
async function resume(global: GlobalOptions, name: string, extra: string[]): Promise<void> {
  if (global.demo) throw new Problem("invalid", "The demo has no terminal.", "Leave out --demo.");
  const { id, terminal } = await briefly(global, "wait", async (api) => {
    const { id, projectId } = await findChat(api, name);
    await askForTrust(api, projectId);
    return {
      id,
      terminal: await unwrap(api.chats[":id"].terminal.$post({ param: { id }, json: { pid: process.pid } })),
    };
  });
  const giveBack = (api: Client): Promise<{ turns: number }> =>
    unwrap(api.chats[":id"].terminal.$delete({ param: { id } }));
  try {
    process.exitCode = await runClaude(terminal, extra);
  } finally {
    // Whoever has the data folder may be waiting for this chat, and takes it back once this process has ended.
    const joined = await briefly(global, "refuse", giveBack).catch((error) => {
      if (!(error instanceof Problem && error.kind === "conflict")) warn(messageOf(error));
    });
    warn(
      joined
        ? `${plural(joined.turns, "turn")} joined the chat.`
        : "What was said joins the chat before its next turn.",
    );
  }
}

/** With nobody to ask, the folder stays undecided and Claude Code starts without its setup. */
async function askForTrust(api: Client, projectId: string): Promise<void> {
  const param = { id: projectId };
  if (!process.stdin.isTTY || (await unwrap(api.projects[":id"].$get({ param }))).trusted !== null) return;
  const setup = await unwrap(api.projects[":id"].setup.$get({ param }));
  if (setup.items.length === 0) return;
  const cancelled = new AbortController();
  const cancel = (): void => cancelled.abort();
  process.once("SIGINT", cancel);
  const answer = await askAtTerminal({ kind: "trust", callId: "", projectId, ...setup }, cancelled.signal);
  process.off("SIGINT", cancel);
  if (!answer) throw new Problem("invalid", "Nothing was started.", "Run the command again to decide.");
  await unwrap(api.projects[":id"].$patch({ param, json: { trusted: answer.decision === "allow" } }));
}

async function runClaude(
  { folder, location, args, env, keyVariable, tokens = { variables: [], settingsFolder: location } }: Terminal,
  extra: string[],
): Promise<number> {
  if (!existsSync(location)) throw new Problem("invalid", "The chat's copy is on another machine.", "Run this there.");
  const key = keyVariable === inSettings ? takeSavedKey(location) : keyVariable && process.env[keyVariable]?.trim();
  if (keyVariable && !key) {
    throw new Problem(
      "invalid",
      `This chat's key is in ${keyVariable}, which is not set here.`,
      "Set it, and try again.",
    );
  }
  const available = { ...process.env, ...signInVariablesIn(readSettingsIn(tokens.settingsFolder)) };
  const missing = tokens.variables.find((name) => !available[name]);
  if (missing)
    throw new Problem(
      "invalid",
      `This chat signs in with ${missing}, which is not set here.`,
      "Set it, and try again.",
    );
  const secrets = pickVariables(available, (name) => tokens.variables.includes(name));
  const own = agentEnvironment(process.env, keyVariable ? { accounts: [{ name: "", apiKeyEnv: keyVariable }] } : {});
  const child = spawn(binary(), [...args, ...extra], {
    cwd: folder,
    // The key goes through a pipe, so that the agent's shell does not inherit the key.
    env: { ...own, ...secrets, ...env, CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR: key ? "3" : undefined },
    stdio: ["inherit", "inherit", "inherit", "pipe"],
  });
  const keyPipe = child.stdio[3];
  if (keyPipe instanceof Writable) keyPipe.on("error", () => {}).end(key ?? "");
  // Ctrl-C reaches both, and is meant for Claude Code.
  const ignore = (): void => {};
  process.on("SIGINT", ignore);
  const [code] = await once(child, "exit").finally(() => process.off("SIGINT", ignore));
  keyPipe?.destroy();
  return code ?? exitCodes.interrupted;
}

function takeSavedKey(location: string): string {
  const file = join(location, savedKeyFile);
  const key = readFileSync(file, "utf8");
  rmSync(file);
  return key;
}

/** Returns the copy that Throughline itself runs, since another version may not read or write the same records. */
function binary(): string {
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  const path = installedBinaries().at(header.glibcVersionRuntime ? 0 : -1);
  if (path) return path;
  throw new Problem("unavailable", "The Claude binary is not installed.", "`throughline doctor` says what to do.");
}
