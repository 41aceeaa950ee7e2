import { join } from "node:path";
import { digest } from "../base/digest.ts";
import { SerialQueue } from "../base/serial-queue.ts";
import { shareAuthorities } from "../network/authorities.ts";
import { directToLoopback } from "../network/proxy.ts";
import { Accounts } from "../providers/accounts.ts";
import { Catalog } from "../providers/catalog.ts";
import { ModelLists } from "../providers/model-lists.ts";
import { type AgentProcesses, agentProcesses, watchFor } from "../runtimes/agent-processes.ts";
import { withRedactedOutput } from "../runtimes/output-redaction.ts";
import { allKeysOf, readSavedProviders, type SavedProviders, saveProviders } from "../store/saved-providers.ts";
import type { Store } from "../store/store.ts";
import type { Keys } from "../text/keys.ts";
import type { ResolvedOptions } from "./options.ts";
import { accountsOf, providersOf } from "./providers.ts";
import { agentEnvironment, keysOf } from "./secrets.ts";

/** Keeps the catalog, the accounts and the redacted keys level with what the owner has saved. */
export class ProviderRegistry {
  readonly keys: Keys;
  readonly catalog: Catalog;
  readonly modelLists: ModelLists;
  readonly accounts: Accounts;
  readonly processes: AgentProcesses;
  private readonly agentEnv: Record<string, string | undefined>;
  private readonly loading = new SerialQueue();
  private applied = "";

  constructor(
    private readonly resolved: ResolvedOptions,
    private readonly store: Store,
  ) {
    const { config, env, dataFolder } = resolved;
    this.keys = keysOf(resolved);
    this.modelLists = new ModelLists(store);
    this.catalog = new Catalog(new Map(), config, this.modelLists);
    this.accounts = new Accounts(store, []);
    this.agentEnv = {
      ...agentEnvironment(env, config),
      ...directToLoopback(env),
      ...shareAuthorities(env, dataFolder),
    };
    // Processes are tagged by path, so that a server on a copy of the folder never ends this one's agents.
    const id = digest(dataFolder);
    this.processes = agentProcesses(id, this.agentEnv, watchFor(id, join(dataFolder, "processes.json")));
  }

  /** Reads what is saved, perhaps by another server, and puts it in force. */
  load(): Promise<SavedProviders> {
    return this.loading.run(async () => {
      const saved = await readSavedProviders(this.store.db);
      if (digest(saved) !== this.applied) this.apply(saved);
      await this.modelLists.load();
      return saved;
    });
  }

  /** Saves what `edit` makes of the stored settings. Every key that it drops stays redacted. */
  async change(edit: (saved: SavedProviders) => Partial<SavedProviders>): Promise<SavedProviders> {
    await this.store.write(
      async ({ db }) => {
        const before = await readSavedProviders(db);
        const after = { ...before, ...edit(before), formerKeys: [] };
        const formerKeys = [...new Set(allKeysOf(before))].filter((key) => !allKeysOf(after).includes(key));
        await saveProviders(db, { ...after, formerKeys });
      },
      { area: "secrets", durable: true },
    );
    return this.load();
  }

  /** A session keeps the runtime that opened it, so a running turn ends as it began. */
  private apply(saved: SavedProviders): void {
    const { keys, agentEnv } = this;
    keys.add(allKeysOf(saved));
    // The same key may be in the environment too, under a name that only its owner knows.
    for (const [name, value = ""] of Object.entries(agentEnv))
      if (allKeysOf(saved).includes(value.trim()) && keys.find(value).length > 0) delete agentEnv[name];
    const sources = { ...this.resolved, saved, keys };
    const providers = providersOf(sources, this.processes);
    for (const provider of providers.values()) provider.runtime = withRedactedOutput(provider.runtime, keys);
    this.catalog.replace(providers, saved.removed);
    this.accounts.replace(accountsOf(sources));
    this.applied = digest(saved);
  }
}
