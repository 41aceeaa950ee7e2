import { join, resolve } from "node:path";
import { digest } from "../base/digest.ts";
import { expandHome } from "../base/home.ts";
import { inSettings } from "../chat/known-servers.ts";
import { splitModelId } from "../chat/model.ts";
import { modelTable } from "../chat/model-table.ts";
import type { Payer } from "../chat/payer.ts";
import { Problem } from "../chat/problem.ts";
import { fetchFor } from "../network/fetch.ts";
import { type ConfiguredAccount, isUsable } from "../providers/accounts.ts";
import type { Provider } from "../providers/catalog.ts";
import type { AgentProcesses } from "../runtimes/agent-processes.ts";
import { aiSdkRuntime } from "../runtimes/ai-sdk/runtime.ts";
import { claudeRuntime } from "../runtimes/claude/runtime.ts";
import { signInCommandOf } from "../runtimes/claude/sign-in.ts";
import type { RuleSources } from "../runtimes/runtime.ts";
import { allKeysOf } from "../store/saved-providers.ts";
import { shellWord } from "../wording/command-hints.ts";
import { loginConfigOf, withLogin } from "./claude-login.ts";
import { codexProvider } from "./codex-provider.ts";
import { homeOf } from "./data-folder.ts";
import { claudeSource, listingOf } from "./model-sources.ts";
import type { ResolvedOptions } from "./options.ts";
import { entriesOf, type ProviderEntry, type ProviderSources } from "./provider-entries.ts";
import { keysOf, usualKeyVariables } from "./secrets.ts";
import { userSetupOf } from "./user-setup.ts";

/** A saved key takes the place of the environment's for the account with its name. */
export function accountsOf(sources: ProviderSources): ConfiguredAccount[] {
  const accounts = new Map(configuredAccounts(sources).map((account) => [account.name, account]));
  for (const { name, apiKey } of sources.saved?.accounts ?? [])
    accounts.set(name, { configFolder: null, ...accounts.get(name), name, apiKey, source: inSettings });
  return [...accounts.values()].map((account) => withLogin(sources, account));
}

function configuredAccounts({ config, env, dataFolder }: ResolvedOptions): ConfiguredAccount[] {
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
  const ofAccounts = accountsOf(resolved).flatMap(({ configFolder }) => configFolder ?? []);
  const used = [join(dataFolder, "claude"), ...ofAccounts, userSetupOf(env).claudeFolder];
  return [...new Set([...used, join(homeOf(env), ".claude")])].map((path) => ({ path, grants: used.includes(path) }));
}

/** Claude comes first, since the first provider that can answer gives the default model. */
export function providersOf(sources: ProviderSources, processes: AgentProcesses): Map<string, Provider> {
  const others = entriesOf(sources).map((entry) => [entry.name, otherProvider(entry, sources, processes)] as const);
  return new Map([["claude", claudeProvider(sources, processes)], ...others]);
}

function claudeProvider(resolved: ProviderSources, processes: AgentProcesses): Provider {
  const { config, env, dataFolder } = resolved;
  const { ANTHROPIC_BASE_URL, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC } = env;
  const accounts = accountsOf(resolved);
  const keys = (resolved.keys ?? keysOf(resolved)).except(accounts.map(({ apiKey }) => apiKey));
  const named = Object.values(config.providers ?? {}).flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const foreign = [...Object.values(usualKeyVariables).flat(), ...named];
  // Stored text may hold a former key, which no vendor gets any more.
  const saved = resolved.saved ? allKeysOf({ ...resolved.saved, accounts: [] }) : [];
  const hasForeignKeys = saved.length > 0 || foreign.some((variable) => env[variable]?.trim());
  const claudeConfig = {
    upstream: { baseUrl: ANTHROPIC_BASE_URL || "https://api.anthropic.com", keys, env },
    hasForeignKeys,
    configFolder: join(dataFolder, "claude"),
    user: userSetupOf(env),
    env: { ANTHROPIC_BASE_URL, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC },
    processes,
  };
  const runtime = claudeRuntime(claudeConfig);
  const keyless = accounts.find(({ usesUserLogin, apiKey }) => usesUserLogin && !apiKey);
  return {
    runtime: {
      ...runtime,
      connection: digest(hasForeignKeys),
      checkSignIn: async () => keyless && runtime.signInState?.(keyless),
    },
    models: namesOf("claude", { ...modelTable, ...config.models }),
    source: claudeSource(claudeConfig, accounts),
    get problem() {
      return accounts.some(isUsable) ? null : noWayIn(resolved, accounts);
    },
  };
}

function noWayIn(resolved: ResolvedOptions, accounts: ConfiguredAccount[]): Problem {
  const command = `accounts key ${shellWord(accounts[0]?.name ?? "")}`;
  const sources = accounts.map(({ source }) => source);
  const problem = noKey("claude", command, sources, ", or try it with no key by adding --demo");
  const own = accounts.find(({ usesUserLogin }) => usesUserLogin);
  if (!own) return problem;
  const signIn = `Sign in with \`${signInCommandOf(loginConfigOf(resolved), own)}\`, which needs no restart.`;
  const remedy = `${signIn} ${problem.remedy.replace("Add one", "Or add a key")}`;
  return new Problem("conflict", "Provider 'claude' is not signed in, and has no API key.", remedy);
}

function otherProvider(entry: ProviderEntry, resolved: ProviderSources, processes: AgentProcesses): Provider {
  const { config, demo } = resolved;
  const { name, apiKey, variables, needsKey } = entry;
  const { kind, models, ...settings } = entry.settings;
  const connection = digest(kind, settings, apiKey);
  const offer = {
    models: [...new Set([...(models ?? namesOf(kind, modelTable)), ...namesOf(name, config.models ?? {})])],
    kind,
    baseUrl: settings.baseUrl,
    offersOnlyNamed: models !== undefined,
    isKeyless: !apiKey,
    problem:
      needsKey && !apiKey ? noKey(name, `providers key ${name}`, variables, demo ? " without --demo" : "") : null,
  };
  if (kind === "codex") return codexProvider(entry, resolved, processes, { ...offer, connection });
  const keys = (resolved.keys ?? keysOf(resolved)).except([apiKey]);
  const fetch = fetchFor(resolved.env);
  const { loadedWindow, ...listing } = listingOf(entry, config, fetch);
  const runtime = aiSdkRuntime({ name, kind, apiKey, keys, fetch, loadedWindow, ...settings }, processes);
  const payer: Payer = apiKey ? { kind: "key", name: entry.keySource } : { kind: "nobody", name: null };
  return { ...offer, payer: offer.problem ? undefined : payer, ...listing, runtime: { ...runtime, connection } };
}

function namesOf(provider: string, byModelId: object): string[] {
  const ids = Object.keys(byModelId).map(splitModelId);
  return ids.flatMap((id) => (id.provider === provider ? [id.name] : []));
}

function noKey(provider: string, command: string, variables: string[], aboutDemo: string): Problem {
  const atStart =
    variables.length > 0 ? ` Or set ${variables.join(" or ")} before Throughline starts${aboutDemo}.` : "";
  const remedy = `Add one in Settings, or with \`throughline ${command}\`.${atStart}`;
  return new Problem("conflict", `Provider '${provider}' has no API key.`, remedy);
}
