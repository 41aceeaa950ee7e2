import { join } from "node:path";
import { digest } from "../base/digest.ts";
import type { Provider } from "../providers/catalog.ts";
import type { AgentProcesses } from "../runtimes/agent-processes.ts";
import { type CodexConfig, findBinary, notInstalled } from "../runtimes/codex/config.ts";
import { launchConfigOf, problemOfCredential, withUserModel } from "../runtimes/codex/credential.ts";
import { codexRuntime } from "../runtimes/codex/runtime.ts";
import type { ProviderEntry, ProviderSources } from "./provider-entries.ts";
import { keysOf, usualKeyVariables } from "./secrets.ts";
import { userSetupOf } from "./user-setup.ts";

/** Adds to `offer`, which describes the provider on a key alone, what the user's own Codex brings. */
export function codexProvider(
  entry: ProviderEntry,
  sources: ProviderSources,
  processes: AgentProcesses,
  { connection, ...offer }: Omit<Provider, "runtime"> & { connection: string },
): Provider {
  const { name, apiKey, keySource, settings } = entry;
  const { env, dataFolder, demo } = sources;
  const config: CodexConfig = {
    name,
    binary: findBinary(env.PATH),
    baseUrl: settings.baseUrl,
    apiKey,
    keyName: keySource,
    // The demo must never run on a real login.
    isConfigured: Boolean(demo) || namesOwnAccess(entry),
    keys: sources.keys ?? keysOf(sources),
    env,
    userFolder: userSetupOf(env).codexFolder,
    folder: join(dataFolder, "codex"),
    processes,
  };
  // The user may sign in, or change their settings, while the server runs.
  return {
    ...offer,
    runtime: { ...codexRuntime(config), connection },
    source: {
      id: digest(name, settings.baseUrl),
      isLocal: false,
      isPartial: true,
      read: async () => (await import("../runtimes/codex/complete.ts")).listCodexModels(launchConfigOf(config)),
    },
    isKeyless: offer.isKeyless && config.isConfigured,
    get models() {
      return settings.models ? offer.models : withUserModel(offer.models, config);
    },
    get problem() {
      if (!config.binary) return notInstalled(name);
      return config.isConfigured ? offer.problem : problemOfCredential(config);
    },
  };
}

/** Tells whether the owner gave the provider an address, or a variable for its key. */
function namesOwnAccess({ source, settings, variables }: ProviderEntry): boolean {
  const namesVariable = variables.length > 0 && variables !== usualKeyVariables.codex;
  return namesVariable || (source !== "built_in" && settings.baseUrl !== undefined);
}
