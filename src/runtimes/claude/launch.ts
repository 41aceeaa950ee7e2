import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import {
  type Options,
  type Query,
  query,
  type SDKUserMessage,
  type SlashCommand,
  type SpawnedProcess,
} from "@anthropic-ai/claude-agent-sdk/core";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { directToLoopback } from "../../network/proxy.ts";
import { killGroup, killGroupInSandbox, type ProcessFamily } from "../agent-processes.ts";
import type { Account } from "../runtime.ts";
import type { Sandbox } from "../sandbox.ts";
import type { ClaudeConfig } from "./config.ts";
import {
  type ConfigFolder,
  prepareConfigFolder,
  settingsThatKeepFiles,
  writeIfChanged,
  writeUnsetScript,
} from "./config-folder.ts";
import { confineBinary } from "./sandboxing.ts";
import { loginFolderOf, signInOf } from "./sign-in.ts";
import { pickVariables, secretVariables } from "./sign-in-variables.ts";

export interface Binary {
  query: Query;
  /** Gives the end of the process's error output, which explains why it died. */
  stderr(): string;
  /** Ends the process and all that it started. `close` suits only an idle one: a busy one would go on with its turn. */
  end(how: "close" | "kill"): Promise<void>;
  /** Kills the process and its MCP servers. Its commands have process groups of their own, and go on. */
  detach(): Promise<Pick<ProcessFamily, "members" | "isRunning" | "end">>;
}

/** The SDK would look for the binary at every start, with a report on the whole process that blocks it for a while. */
let binaryPath: string | undefined;

interface LaunchScope {
  sandbox?: Sandbox;
  /** By default the binary runs in a folder with none of the user's set-up. */
  folder?: ConfigFolder;
  /** These MCP servers may hold secrets, so they stay off the command line. */
  servers?: Record<string, unknown>;
}

export function launch(
  config: ClaudeConfig,
  account: Account | null,
  prompt: string | AsyncIterable<SDKUserMessage>,
  options: Options & { env?: Environment },
  { sandbox, folder = prepareConfigFolder(config, account), servers = {} }: LaunchScope = {},
): Binary {
  const family = config.processes.newFamily();
  const apiKey = account?.apiKey;
  const signIn = signInOf(config, account);
  const secrets = pickVariables(signIn.env, (name) => secretVariables.includes(name));
  const unsetScript = Object.keys(secrets).length > 0 ? writeUnsetScript(config) : undefined;
  const given = {
    ...family.env,
    CLAUDE_ENV_FILE: unsetScript,
    ...folder.env,
    ...pickVariables(config.env, () => true),
  };
  const env: Environment = {
    ...given,
    // In a sandbox the secrets go with the settings, since the agent could read the binary's first environment.
    ...pickVariables(signIn.env, (name) => !(sandbox && name in secrets)),
    // The user's settings may name a proxy too.
    ...directToLoopback({ ...given, ...signIn.env }),
    ...config.relay,
    CLAUDE_CONFIG_DIR: folder.path,
    CLAUDE_SECURESTORAGE_CONFIG_DIR: account && !sandbox ? loginFolderOf(config, account) : undefined,
    // The key goes through a pipe, so that the agent's shell does not inherit the key.
    CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR: apiKey ? "3" : undefined,
    // After a broken stream the binary would otherwise retry unseen, and the history would be paid for twice.
    CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: "1",
    ...options.env,
  };
  const settings = {
    ...signIn.settings,
    ...(sandbox && { env: secrets }),
    ...settingsThatKeepFiles(config, account),
    ...Object(options.settings),
  };
  const serversFile = Object.keys(servers).length > 0 ? join(folder.path, `servers-${randomUUID()}.json`) : undefined;
  if (serversFile) writeIfChanged(serversFile, JSON.stringify({ mcpServers: servers }));
  const removeServersFile = (): void => void (serversFile && rmSync(serversFile, { force: true }));
  let child: ChildProcess | undefined;
  let stderr = "";

  const spawnClaudeCodeProcess: Options["spawnClaudeCodeProcess"] = ({ cwd, env, ...plain }) => {
    binaryPath = plain.command;
    const { command, args } = sandbox ? confineBinary(config, sandbox, { ...plain, cwd }, unsetScript) : plain;
    // The process is detached, so that Ctrl-C in the server's terminal reaches only the server, which then stops turns
    // in order.
    child = spawn(command, args, { cwd, env, detached: true, stdio: ["pipe", "pipe", "pipe", "pipe"] });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-500);
    });
    const keyPipe = child.stdio[3];
    if (keyPipe instanceof Writable) keyPipe.on("error", () => {}).end(apiKey ?? "");
    return child as SpawnedProcess;
  };
  const running: Query = query({
    prompt:
      typeof prompt === "string" || options.verbatimPrompts ? prompt : withOfferedCommandsOnly(prompt, () => running),
    options: {
      settingsDelivery: "initialize",
      pathToClaudeCodeExecutable: binaryPath,
      ...options,
      settings,
      extraArgs: { ...options.extraArgs, ...(serversFile && { "mcp-config": serversFile }) },
      env,
      spawnClaudeCodeProcess,
    },
  });
  if (serversFile) void running.initializationResult().then(removeServersFile, removeServersFile);

  async function end(how: "close" | "kill" | "detach"): Promise<void> {
    const isAlive = child?.pid !== undefined && child.exitCode === null && child.signalCode === null;
    const exited = child && isAlive ? once(child, "exit") : undefined;
    if (how === "kill") child?.kill("SIGKILL");
    if (how === "detach" && child && isAlive) await (sandbox ? killGroupInSandbox(child, family) : killGroup(child));
    running.close();
    await Promise.race([exited, delay(limits.stopGraceMs, null, { ref: false })]);
    child?.kill("SIGKILL");
    removeServersFile();
    await Promise.all([exited, how !== "detach" && family.end()]);
  }

  return { query: running, stderr: () => stderr.trim(), end, detach: () => end("detach").then(() => family) };
}

/**
 * These built-in commands stay inside their chat. The rest write settings that all projects share, read other chats'
 * transcripts, or serve a terminal. One that a later binary adds is left out until it is named here.
 */
const safeBuiltIns = new Set([
  ...["clear", "compact", "context", "goal", "recap", "reload-plugins", "reload-skills", "usage"],
  ...["batch", "code-review", "init", "run", "run-skill-generator", "security-review", "simplify", "verify"],
  ...["claude-api", "dataviz", "deep-research", "workflow-authoring"],
]);

export function isOffered({ name, builtin }: SlashCommand): boolean {
  return !builtin || safeBuiltIns.has(name);
}

/**
 * Keeps the binary from running a command that is not offered. It has hidden ones, which no list shows, so the check
 * of a prompt cannot tell them from a path. It reads a prompt that starts with a space as plain text.
 */
async function* withOfferedCommandsOnly(
  messages: AsyncIterable<SDKUserMessage>,
  queryOf: () => Query,
): AsyncGenerator<SDKUserMessage> {
  const filter = async (text: string): Promise<string> => {
    // The prompts of MCP servers are listed only once those have connected.
    const name = /^\/(?!mcp__)([\w-]+)(\s|$)/.exec(text)?.[1];
    if (!name) return text;
    const all = await queryOf().supportedCommands();
    const command = all.find((each) => each.name === name) ?? all.find(({ aliases }) => aliases?.includes(name));
    return command && isOffered(command) ? text : ` ${text}`;
  };
  for await (const each of messages) {
    let { content } = each.message;
    if (typeof content === "string") content = await filter(content);
    else {
      const last = content.at(-1);
      if (last?.type === "text") content = [...content.slice(0, -1), { ...last, text: await filter(last.text) }];
    }
    yield { ...each, message: { role: "user", content } };
  }
}
