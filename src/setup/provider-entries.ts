import type { Environment, ProviderConfig } from "../chat/config.ts";
import { inSettings, knownServers, serverAt } from "../chat/known-servers.ts";
import type { ProviderState } from "../chat/provider-settings.ts";
import type { SavedProvider, SavedProviders } from "../store/saved-providers.ts";
import type { Keys } from "../text/keys.ts";
import type { ResolvedOptions } from "./options.ts";
import { usualKeyVariables } from "./secrets.ts";

/** All that accounts and providers come from. */
export interface ProviderSources extends ResolvedOptions {
  saved?: SavedProviders;
  /** A running server passes its own, which also learn of the keys that are saved later. */
  keys?: Keys;
}

/** A provider other than Claude, as its sources give it together. */
export interface ProviderEntry extends Pick<ProviderState, "name" | "source" | "overrides" | "keySource"> {
  settings: Omit<ProviderConfig, "apiKeyEnv">;
  apiKey: string | undefined;
  /** The variables that could give it a key. */
  variables: string[];
  needsKey: boolean;
}

/**
 * Lists the providers of config.json, then the saved ones, then OpenAI, Google and Codex. A saved provider takes the
 * place of one with its name, since saving is the owner's latest word and can be undone without a restart.
 */
export function entriesOf({ config, env, saved }: ProviderSources): ProviderEntry[] {
  const configured = Object.entries(config.providers ?? {}).map(([name, it]) => unsavedEntry(name, it, "config", env));
  const builtIn = (["openai", "google", "codex"] as const).map((kind) => {
    const baseUrl = (kind !== "google" && env.OPENAI_BASE_URL) || undefined;
    return unsavedEntry(kind, { kind, baseUrl }, "built_in", env);
  });
  const unsaved = (name: string): ProviderEntry | undefined =>
    [...configured, ...builtIn].find((it) => it.name === name);
  const own = new Map(saved?.providers.map((it) => [it.name, savedEntry(it, unsaved(it.name))]));
  const names = new Set([...configured, ...own.values(), ...builtIn].map(({ name }) => name));
  return [...names].flatMap((name) => own.get(name) ?? unsaved(name) ?? []);
}

function unsavedEntry(
  name: string,
  { apiKeyEnv, ...given }: ProviderConfig,
  source: "config" | "built_in",
  env: Environment,
): ProviderEntry {
  const settings = withServer(given);
  const variables = apiKeyEnv ? [apiKeyEnv] : usualKeyVariables[settings.kind];
  const keySource = variables.find((variable) => env[variable]?.trim()) ?? null;
  const apiKey = keySource ? env[keySource]?.trim() : undefined;
  // A server that config.json names may be one's own, and need no key.
  const needsKey = apiKeyEnv !== undefined || source === "built_in" || !settings.baseUrl;
  return { name, settings, source, overrides: null, apiKey, keySource, variables, needsKey };
}

function savedEntry({ name, apiKey, ...given }: SavedProvider, under: ProviderEntry | undefined): ProviderEntry {
  const settings = withServer(given);
  // The environment's key goes only to the address that it was set for.
  const same =
    under?.settings.kind === settings.kind && under.settings.baseUrl === settings.baseUrl ? under : undefined;
  return {
    name,
    settings,
    source: "settings",
    overrides: under ? (under.source === "config" ? "config" : "built_in") : null,
    apiKey: apiKey ?? same?.apiKey,
    keySource: apiKey ? inSettings : (same?.keySource ?? null),
    variables: same?.variables ?? [],
    needsKey: settings.server ? knownServers[settings.server].needsKey : !settings.baseUrl,
  };
}

function withServer(settings: ProviderEntry["settings"]): ProviderEntry["settings"] {
  const { kind, server, baseUrl } = settings;
  if (kind !== "openai-compatible") return settings;
  if (server) return { ...settings, baseUrl: baseUrl ?? knownServers[server].baseUrl };
  return { ...settings, server: baseUrl ? serverAt(baseUrl) : undefined };
}
