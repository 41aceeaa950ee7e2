import { join, resolve } from "node:path";
import { expandHome } from "../base/home.ts";
import type { ProviderConfig } from "../chat/config.ts";
import { splitModelId } from "../chat/model.ts";
import { modelTable } from "../chat/model-table.ts";
import { Problem } from "../chat/problem.ts";
import { type ConfiguredAccount, isUsable } from "../providers/accounts.ts";
import type { Provider } from "../providers/catalog.ts";
import type { AgentProcesses } from "../runtimes/agent-processes.ts";
import { aiSdkRuntime } from "../runtimes/ai-sdk/runtime.ts";
import { claudeRuntime } from "../runtimes/claude/runtime.ts";
import { findBinary, notInstalled } from "../runtimes/codex/config.ts";
import { codexRuntime } from "../runtimes/codex/runtime.ts";
import type { RuleSources } from "../runtimes/runtime.ts";
import { homeOf } from "./data-folder.ts";
import type { ResolvedOptions } from "./options.ts";
import { keysOf, usualKeyVariables } from "./secrets.ts";

export function accountsOf({ config, env, dataFolder }: ResolvedOptions): ConfiguredAccount[] {
  const accounts = config.accounts?.length ? config.accounts : [{ name: "default", apiKeyEnv: "ANTHROPIC_API_KEY" }];
  return accounts.map(({ name, apiKeyEnv, configDir }) => ({
    name,
    source: apiKeyEnv ?? configDir ?? "",
    apiKey: (apiKeyEnv && env[apiKeyEnv]?.trim()) || null,
    configFolder: configDir ? resolve(dataFolder, expandHome(configDir, homeOf(env))) : null,
  }));
}

/** A rule that restricts holds wherever the user wrote it. One that allows holds only where Claude reads it too. */
export function configFoldersOf(resolved: ResolvedOptions): RuleSources["configFolders"] {
  const { env, dataFolder } = resolved;
  const used = [join(dataFolder, "claude"), ...accountsOf(resolved).flatMap(({ configFolder }) => configFolder ?? [])];
  const usual = [join(homeOf(env), ".claude"), ...(env.CLAUDE_CONFIG_DIR ? [resolve(env.CLAUDE_CONFIG_DIR)] : [])];
  return [...new Set([...used, ...usual])].map((path) => ({ path, grants: used.includes(path) }));
}

/** Claude, then the providers of config.json, then OpenAI, Google and Codex unless it has taken their names. */
export function providersOf(resolved: ResolvedOptions, processes: AgentProcesses): Map<string, Provider> {
  const { config, env } = resolved;
  const usual: Record<string, ProviderConfig> = {
    openai: { kind: "openai", baseUrl: env.OPENAI_BASE_URL || undefined },
    google: { kind: "google" },
    codex: { kind: "codex", baseUrl: env.OPENAI_BASE_URL || undefined },
  };
  const providers = new Map([["claude", claudeProvider(resolved, processes)]]);
  for (const [name, settings] of [...Object.entries(config.providers ?? {}), ...Object.entries(usual)]) {
    if (!providers.has(name)) providers.set(name, otherProvider(name, settings, resolved, processes));
  }
  return providers;
}

function claudeProvider(resolved: ResolvedOptions, processes: AgentProcesses): Provider {
  const { config, env, dataFolder } = resolved;
  const { ANTHROPIC_BASE_URL, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC } = env;
  const accounts = accountsOf(resolved);
  const keys = keysOf(resolved).except(accounts.map(({ apiKey }) => apiKey));
  const named = Object.values(config.providers ?? {}).flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const foreign = [...Object.values(usualKeyVariables).flat(), ...named];
  const runtime = claudeRuntime({
    upstream: { baseUrl: ANTHROPIC_BASE_URL || "https://api.anthropic.com", keys, env },
    hasForeignKeys: foreign.some((variable) => env[variable]?.trim()),
    configFolder: join(dataFolder, "claude"),
    env: { ANTHROPIC_BASE_URL, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC },
    processes,
  });
  const sources = accounts.map(({ source }) => source);
  const problem = accounts.some(isUsable) ? null : noKey("claude", sources, ", or try it with no key by adding --demo");
  return { runtime, models: namesOf("claude", { ...modelTable, ...config.models }), problem };
}

function otherProvider(
  name: string,
  { kind, models, apiKeyEnv, ...settings }: ProviderConfig,
  resolved: ResolvedOptions,
  processes: AgentProcesses,
): Provider {
  const { config, env, dataFolder, demo } = resolved;
  const variables = apiKeyEnv ? [apiKeyEnv] : usualKeyVariables[kind];
  const apiKey = variables.map((variable) => env[variable]?.trim()).find(Boolean);
  // A server that config.json names may be one's own, and need no key.
  const needsKey = apiKeyEnv !== undefined || !config.providers?.[name]?.baseUrl;
  const offer = {
    models: [...new Set([...(models ?? namesOf(kind, modelTable)), ...namesOf(name, config.models ?? {})])],
    isKeyless: !apiKey,
    problem: needsKey && !apiKey ? noKey(name, variables, demo ? " without --demo" : "") : null,
  };
  const keys = keysOf(resolved).except([apiKey]);
  if (kind !== "codex")
    return { ...offer, runtime: aiSdkRuntime({ name, kind, apiKey, keys, ...settings }, processes) };
  const binary = findBinary(env.PATH);
  const upstream = { baseUrl: settings.baseUrl ?? "https://api.openai.com/v1", keys, env };
  const runtime = codexRuntime({
    name,
    binary,
    apiKey,
    upstream,
    ...settings,
    folder: join(dataFolder, "codex"),
    processes,
  });
  return { ...offer, runtime, problem: binary ? offer.problem : notInstalled(name) };
}

function namesOf(provider: string, byModelId: object): string[] {
  const ids = Object.keys(byModelId).map(splitModelId);
  return ids.flatMap((id) => (id.provider === provider ? [id.name] : []));
}

function noKey(provider: string, variables: string[], aboutDemo: string): Problem {
  const remedy = `Set ${variables.join(" or ")} and start Throughline again${aboutDemo}.`;
  return new Problem("conflict", `Provider '${provider}' has no API key.`, remedy);
}
