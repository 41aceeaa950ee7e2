import type { Logger } from "../base/logger.ts";
import { withoutUndefined } from "../base/without-undefined.ts";
import type { AccountState } from "../chat/account.ts";
import { inSettings, knownServers, serverNames } from "../chat/known-servers.ts";
import { atField, notFound, Problem, parse } from "../chat/problem.ts";
import {
  AccountChanges,
  type AccountSettings,
  NewAccount,
  NewProvider,
  ProviderChanges,
  type ProviderSettings,
  type ProviderState,
  TestOptions,
  type TestResult,
} from "../chat/provider-settings.ts";
import type { SignalBus } from "../cluster/coordinator.ts";
import { isUsable } from "../providers/accounts.ts";
import { testConnection } from "../providers/connection-test.ts";
import { cleanBaseUrl, cleanKey } from "../providers/pasted.ts";
import type { SavedProvider, SavedProviders } from "../store/saved-providers.ts";
import type { ResolvedOptions } from "./options.ts";
import { entriesOf, type ProviderEntry } from "./provider-entries.ts";
import type { ProviderRegistry } from "./provider-registry.ts";
import { accountsOf } from "./providers.ts";

interface SettingsDeps {
  resolved: ResolvedOptions;
  registry: ProviderRegistry;
  coordinator: SignalBus;
  log: Logger;
  redact(text: string): string;
}

export function openProviderSettings(deps: SettingsDeps): ProviderSettings {
  const { resolved, registry, log } = deps;
  const { catalog } = registry;
  const entriesIn = (saved: SavedProviders): ProviderEntry[] => entriesOf({ ...resolved, saved });

  function find(saved: SavedProviders, name: string): ProviderEntry {
    const entry = entriesIn(saved).find((each) => each.name === name);
    if (entry) return entry;
    if (name === "claude") throw claudeHasAccounts();
    throw new Problem(
      "not_found",
      `There is no provider ${JSON.stringify(name)}.`,
      "`throughline providers` lists them.",
    );
  }

  async function put(name: string, make: (saved: SavedProviders) => SavedProvider): Promise<ProviderState> {
    const saved = await save(deps, (before) => ({
      providers: replacing(before.providers, make(before)),
      removed: before.removed.filter((each) => each !== name),
    }));
    // A server that is down can be saved all the same, and a test says what is wrong.
    await catalog.refreshModels(name).catch(() => log.info({ provider: name }, "a provider did not list its models"));
    return stateOf(find(saved, name));
  }

  return {
    list: async () => entriesIn(await registry.load()).map(stateOf),

    async add(input) {
      const { name, kind: given, ...changes } = parse(NewProvider, input);
      const server =
        changes.server ??
        serverNames.find((each) => each === name.toLowerCase() && !given?.match(/^(openai|google|codex)$/));
      return put(name, (saved) => {
        const taken = entriesIn(saved).find((each) => each.name === name);
        atField("name", () => {
          if (name === "claude") throw claudeHasAccounts();
          if (taken && (taken.source !== "built_in" || taken.apiKey)) throw nameTaken("provider", name);
        });
        const kind = given ?? (server ? undefined : taken?.settings.kind) ?? "openai-compatible";
        const baseUrl = taken?.settings.kind === kind ? taken.settings.baseUrl : undefined;
        const provider = changed({ name, kind, baseUrl }, { ...changes, server });
        const needsKey = provider.server ? knownServers[provider.server].needsKey : !provider.baseUrl;
        if (needsKey && !provider.apiKey && kind !== "codex")
          refuse("apiKey", "This provider needs a key.", "Give one.");
        return provider;
      });
    },

    async change(name, input) {
      const changes = parse(ProviderChanges, input);
      return put(name, (saved) => {
        const { settings, apiKey, keySource } = find(saved, name);
        const provider = changed({ name, ...settings, apiKey: keySource === inSettings ? apiKey : undefined }, changes);
        if (apiKey && provider.baseUrl !== settings.baseUrl && changes.apiKey === undefined)
          refuse(
            "apiKey",
            "The present key is never sent to another URL.",
            "Give the key again, or choose to send none.",
          );
        return provider;
      });
    },

    async remove(name) {
      await save(deps, (saved) => {
        const { source, keySource } = find(saved, name);
        if (source === "config") throw notSaved(`Provider '${name}' comes from config.json.`, "Take it out there");
        if (source === "built_in")
          throw notSaved(`Provider '${name}' is built in.`, keySource && `To switch it off, unset ${keySource}`);
        return { providers: saved.providers.filter((each) => each.name !== name), removed: [...saved.removed, name] };
      });
    },

    async test(name, options = {}) {
      find(await registry.load(), name);
      return redacted(deps, await testConnection(catalog, name, parse(TestOptions, options)));
    },
  };
}

export function openAccountSettings(deps: SettingsDeps): AccountSettings {
  const { resolved, registry, coordinator } = deps;
  const { accounts, catalog } = registry;
  const find = (saved: SavedProviders, name: string): ReturnType<typeof accountsOf>[number] | undefined =>
    accountsOf({ ...resolved, saved }).find((each) => each.name === name);

  async function put(name: string, pasted: string, check: (saved: SavedProviders) => void): Promise<AccountState> {
    const apiKey = atField("apiKey", () => cleanKey(pasted));
    await save(deps, (saved) => {
      check(saved);
      return { accounts: replacing(saved.accounts, { name, apiKey }) };
    });
    return (await accounts.list()).find((each) => each.name === name) ?? Promise.reject(notFound("account", name));
  }

  return {
    async add(input) {
      const { name, apiKey } = parse(NewAccount, input);
      return put(name, apiKey, (saved) =>
        atField("name", () => {
          if (find(saved, name)?.apiKey) throw nameTaken("account", name);
        }),
      );
    },

    change: async (name, input) =>
      put(name, parse(AccountChanges, input).apiKey, (saved) => {
        if (!find(saved, name)) throw notFound("account", name);
      }),

    async remove(name) {
      await save(deps, (saved) => {
        const account = find(saved, name);
        if (!account) throw notFound("account", name);
        if (account.source === inSettings) return { accounts: saved.accounts.filter((each) => each.name !== name) };
        if (resolved.config.accounts?.length)
          throw notSaved(`Account '${name}' comes from config.json.`, "Take it out there");
        throw notSaved(`Account '${name}' is built in.`, account.apiKey && `To drop its key, unset ${account.source}`);
      });
    },

    async test(name, options = {}) {
      await registry.load();
      const account = accounts.find(name);
      if (!isUsable(account))
        return { model: null, problem: { detail: `Account '${name}' has no key.`, remedy: "Give it one." } };
      const result = await testConnection(catalog, "claude", { ...parse(TestOptions, options), account });
      const block = (await accounts.list()).find((each) => each.name === name)?.blockedBy;
      // A limit may hold for another model than the one that answered.
      if (!result.problem && block && block !== "limit")
        await accounts.unblock(name).then(() => coordinator.signal("unblocked"));
      return redacted(deps, result);
    },
  };
}

async function save(
  { registry, coordinator }: SettingsDeps,
  edit: Parameters<ProviderRegistry["change"]>[0],
): Promise<SavedProviders> {
  const saved = await registry.change(edit);
  coordinator.signal("providers");
  return saved;
}

/** A provider may quote the key that it refuses. */
function redacted({ redact }: SettingsDeps, { model, problem }: TestResult): TestResult {
  return { model, problem: problem && { ...problem, detail: redact(problem.detail) } };
}

/** Keeps the order, on which the default model depends. */
function replacing<Item extends { name: string }>(all: Item[], item: Item): Item[] {
  const at = all.findIndex(({ name }) => name === item.name);
  return at === -1 ? [...all, item] : all.with(at, item);
}

function changed(before: SavedProvider, changes: ProviderChanges): SavedProvider {
  const { name, kind } = before;
  const given = { ...before, ...withoutUndefined(changes) };
  const server = given.server ?? undefined;
  if (server && kind !== "openai-compatible")
    refuse("server", `A provider of the kind ${kind} is no OpenAI-compatible server.`, "Give only one of the two.");
  const pasted = given.baseUrl?.trim() ? given.baseUrl : server && knownServers[server].baseUrl;
  const baseUrl =
    pasted && pasted !== before.baseUrl ? atField("baseUrl", () => cleanBaseUrl(pasted, { kind, server })) : pasted;
  if (!baseUrl && kind === "openai-compatible")
    refuse("baseUrl", "An OpenAI-compatible provider needs a URL.", "Give its server's address.");
  const key = given.apiKey ?? undefined;
  const apiKey = key === undefined ? key : atField("apiKey", () => cleanKey(key));
  const models = given.models?.length ? [...new Set(given.models)] : undefined;
  return { name, kind, server, baseUrl, apiKey, models, dialect: given.dialect ?? undefined };
}

function stateOf({ name, settings, source, overrides, keySource }: ProviderEntry): ProviderState {
  const { kind, server = null, baseUrl = null, models = [], dialect = null } = settings;
  return { name, kind, server, baseUrl, models, dialect, source, overrides, keySource };
}

function refuse(path: string, detail: string, remedy: string): never {
  throw new Problem("invalid", detail, remedy, [{ path, message: `${detail} ${remedy}` }]);
}

function nameTaken(what: string, name: string): Problem {
  return new Problem("conflict", `The ${what} '${name}' exists already.`, "Change that one, or choose another name.");
}

function notSaved(detail: string, step: string | null): Problem {
  return new Problem("conflict", detail, step ? `${step}, and start Throughline again.` : "Nothing is saved for it.");
}

function claudeHasAccounts(): Problem {
  const remedy = "Use Claude accounts in Settings, or `throughline accounts`.";
  return new Problem("invalid", "The provider 'claude' is built in, and its keys are accounts.", remedy);
}
