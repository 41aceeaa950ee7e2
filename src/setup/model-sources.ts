import { digest } from "../base/digest.ts";
import type { Config } from "../chat/config.ts";
import { withoutDate } from "../chat/model.ts";
import { fetchFor } from "../network/fetch.ts";
import { type ConfiguredAccount, isUsable } from "../providers/accounts.ts";
import type { Provider } from "../providers/catalog.ts";
import type { CompatibleServer } from "../providers/listing/compatible-server.ts";
import type { ModelSource } from "../providers/model-lists.ts";
import { type Provider as AiSdkProvider, vendorUrls } from "../runtimes/ai-sdk/provider.ts";
import type { ClaudeConfig } from "../runtimes/claude/config.ts";
import { signInOf, usesKeyAlone } from "../runtimes/claude/sign-in.ts";
import { cloudOf } from "../runtimes/claude/sign-in-variables.ts";
import type { ProviderEntry } from "./provider-entries.ts";

// The readers of lists load on first use, so that a start does not wait for them.
const vendors = () => import("../providers/listing/vendors.ts");

function sourceAt(provider: string, baseUrl: string, read: ModelSource["read"]): ModelSource {
  const isLocal = /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])([:/]|$)/.test(baseUrl);
  return { id: digest(provider, baseUrl), isLocal, read };
}

/** A key asks the API, at the address where the account's turns go. Only the binary can use any other login. */
export function claudeSource(config: ClaudeConfig, accounts: ConfiguredAccount[]): ModelSource {
  const keyed = accounts.find((account) => usesKeyAlone(config, account));
  if (keyed?.apiKey) {
    const { apiKey } = keyed;
    const baseUrl = signInOf(config, keyed).env.ANTHROPIC_BASE_URL || config.upstream.baseUrl;
    const endpoint = { baseUrl, apiKey, fetch: fetchFor(config.upstream.env) };
    return sourceAt("claude", baseUrl, async () => (await vendors()).listAnthropic(endpoint));
  }
  return {
    id: digest("claude"),
    isLocal: false,
    isPartial: true,
    async read() {
      // On a cloud the binary's start makes paid requests.
      const account = accounts.find((each) => isUsable(each) && !cloudOf(signInOf(config, each).env));
      return account ? (await import("../runtimes/claude/model-list.ts")).listClaudeModels(config, account) : [];
    },
  };
}

/** Gives what the catalog and the runtime need to learn of a provider's models from the provider. */
export function listingOf(
  { name, settings: { kind, server, ...settings }, apiKey }: ProviderEntry,
  config: Config,
  fetch: typeof globalThis.fetch,
): Pick<Provider, "source" | "windowOf"> & Pick<AiSdkProvider, "loadedWindow"> {
  const baseUrl = settings.baseUrl ?? vendorUrls[kind === "google" ? "google" : "openai"];
  const endpoint = { baseUrl, apiKey, fetch };
  if (kind === "google") return { source: sourceAt(name, baseUrl, async () => (await vendors()).listGoogle(endpoint)) };
  if (kind !== "openai-compatible")
    return { source: sourceAt(name, baseUrl, async () => (await vendors()).listCompatible(endpoint)) };

  let opened: Promise<CompatibleServer> | undefined;
  const open = (): Promise<CompatibleServer> => {
    opened ??= import("../providers/listing/compatible-server.ts").then(
      (it) => new it.CompatibleServer(endpoint, server),
    );
    return opened;
  };
  const windows = new Map<string, number | undefined>();
  return {
    source: sourceAt(name, baseUrl, async () => (await open()).list()),
    windowOf: (model) => windows.get(model),
    async loadedWindow(model, signal) {
      const configured = config.models?.[`${name}/${model}`] ?? config.models?.[`${name}/${withoutDate(model)}`];
      const window = await (await open()).window(model, configured?.contextTokens, signal);
      windows.set(model, window?.tokens);
      return window;
    },
  };
}
