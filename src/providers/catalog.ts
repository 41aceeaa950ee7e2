import { type CacheRules, cacheRulesOf } from "../chat/cache.ts";
import type { Config, ProviderConfig } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import {
  claudeNameOf,
  type ListedModel,
  type Model,
  type ModelFacts,
  type Prices,
  splitModelId,
  withoutDate,
} from "../chat/model.ts";
import { modelTable, unknownModel } from "../chat/model-table.ts";
import type { Payer } from "../chat/payer.ts";
import { costOfReport, type UsageReport } from "../chat/pricing.ts";
import { Problem } from "../chat/problem.ts";
import type { Status } from "../chat/status.ts";
import type { TurnError } from "../chat/turn.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import { binaryTypes } from "../workspace/attachments.ts";
import { listPricesOf, makersPricesOf } from "./list-prices.ts";
import type { ModelLists, ModelSource } from "./model-lists.ts";
import { isRetired, retirementOf, saysModelIsMissing, successorAmong } from "./retirement.ts";

export interface Provider {
  runtime: Runtime;
  /** The built-in table has its models under this name. It is absent for Claude. */
  kind?: ProviderConfig["kind"];
  /** The prices of a compatible server are known by its address. */
  baseUrl?: string;
  /** Its own names for the models that the table or the owner gives it. */
  models: string[];
  /** It is called with no key, as a model on one's own machine is, so nobody can be billed. */
  isKeyless?: boolean;
  /** Who pays, where that does not depend on what the runtime finds. */
  payer?: Payer;
  /** What is missing before it can be used, if anything is. */
  problem: Problem | null;
  source?: ModelSource;
  /** The owner has named its models, so its own list only describes them. */
  offersOnlyNamed?: boolean;
  /** Gives the window that its server was last seen to have loaded a model with. */
  windowOf?(name: string): number | undefined;
}

/** These kinds of provider charge a vendor's list prices. */
const vendors = new Map(Object.entries({ claude: "anthropic", codex: "openai", openai: "openai", google: "google" }));

/** The models that exist, what is known of them, and the runtime of each. */
export class Catalog {
  private removed: readonly string[] = [];

  constructor(
    private current: ReadonlyMap<string, Provider>,
    private readonly config: Pick<Config, "models" | "defaultModel">,
    private readonly lists?: ModelLists,
  ) {}

  /** The owner may change these at any time, so nobody keeps them beyond a turn. */
  get providers(): ReadonlyMap<string, Provider> {
    return this.current;
  }

  /** `removed` names the providers that there once were. */
  replace(providers: ReadonlyMap<string, Provider>, removed: readonly string[]): void {
    this.current = providers;
    this.removed = removed;
  }

  /** Rejects with a `FailureError`, and then keeps the models that it knew. */
  async refreshModels(name: string): Promise<void> {
    const provider = this.current.get(name);
    if (provider?.source && !provider.problem) await this.lists?.refresh(provider.source);
  }

  /**
   * Each provider's models come in the order in which they are worth showing, and the retired ones come after all
   * others.
   */
  usableIds(): string[] {
    const usable = [...this.providers].flatMap(([name, { problem }]) => (problem ? [] : this.idsOf(name)));
    const retired = new Set(usable.filter((id) => isRetired(this.factsOf(id))));
    return [...usable.filter((id) => !retired.has(id)), ...retired];
  }

  usableModels(): Model[] {
    return this.usableIds().map((id) => this.describe(id));
  }

  defaultModel(): string {
    const [first = ""] = Object.keys(modelTable);
    const { defaultModel } = this.config;
    if (defaultModel !== undefined && !this.wasRemoved(defaultModel)) return defaultModel;
    for (const [name, { problem }] of this.providers) {
      const [id] = problem ? [] : this.currentIdsOf(name);
      if (id) return id;
    }
    return this.usableIds()[0] ?? first;
  }

  status(): Pick<Status, "defaultModel" | "providers"> {
    const providers = [...this.providers].map(([name, { problem }]) => ({
      name,
      models: this.currentIdsOf(name).length,
      problem: problem && { detail: problem.detail, remedy: problem.remedy },
    }));
    return { defaultModel: this.defaultModel(), providers };
  }

  describe(id: string): Model {
    const facts = this.factsOf(id);
    const { contextTokens, vision, thinkingLevels, thinkingBudget, retiresOn } = facts;
    const prices = this.pricesOf(id);
    const retirement = isRetired(facts) ? retirementOf(id, facts, this.successorOf(id)) : undefined;
    const known = { contextTokens, vision, prices, thinkingLevels, thinkingBudget, retiresOn, retirement };
    const model = { id, ...splitModelId(id), ...known };
    const runtime = this.providers.get(model.provider)?.runtime;
    const unreadableTypes = binaryTypes.filter(
      (mediaType) => runtime?.takesFile?.({ type: "file", hash: "", mediaType }, model.vision) === false,
    );
    return { ...model, unreadableTypes };
  }

  cacheRulesOf(id: string): CacheRules {
    const { provider, name } = splitModelId(id);
    return cacheRulesOf(this.providers.get(provider)?.kind, name);
  }

  /**
   * Gives the owner's prices, or else the provider's own, or else the list prices at that time. The provider need not
   * be one of ours: an imported chat may name any, such as `anthropic` or `github-copilot`.
   */
  pricesOf(id: string, at?: Date): Prices | null {
    const { provider: providerName, name } = splitModelId(id);
    const provider = this.providers.get(providerName);
    const given = this.configured(id)?.prices ?? (provider && this.listed(provider, name)?.prices);
    if (given) return given;
    const vendor = vendors.get(providerName) ?? vendors.get(provider?.kind ?? "");
    if (vendor) return listPricesOf({ name: vendor }, name, at);
    if (!provider) return makersPricesOf(name, at) ?? listPricesOf({ name: providerName }, name, at);
    return provider.baseUrl && !provider.isKeyless ? listPricesOf({ baseUrl: provider.baseUrl }, name, at) : null;
  }

  /** Gives US dollars, or null where no price is known. */
  costOf(report: UsageReport, at?: Date): number | null {
    const areOwners = this.configured(report.model)?.prices !== undefined;
    return costOfReport(report, this.pricesOf(report.model, at), areOwners);
  }

  /** Adds a way on to the error of a turn whose provider said that there is no such model. */
  withSuccessor(error: TurnError, id: string): TurnError {
    const successor = saysModelIsMissing(error.detail) && this.successorOf(id);
    if (!successor) return error;
    const cause = this.describe(id).retirement?.detail ?? `${id} may be retired, or not open to this account.`;
    return { ...error, remedy: `${cause} Switch to ${successor} or another model, and retry.`, successor };
  }

  private successorOf(id: string): string | null {
    const { provider } = splitModelId(id);
    const others = this.currentIdsOf(provider).filter((each) => each !== id && each !== withoutDate(id));
    const named = `${provider}/${this.factsOf(id).successor}`;
    return others.includes(named) ? named : successorAmong(others, id);
  }

  /** Tells whether the table or the owner names a model, and not only its provider's list. */
  isNamed(id: string): boolean {
    const { provider, name } = splitModelId(id);
    const models = this.providers.get(provider)?.models ?? [];
    return models.includes(name) || models.includes(withoutDate(name));
  }

  /** Gives undefined where the model's provider has left the configuration. */
  runtimeOf(id: string): Runtime | undefined {
    return this.providers.get(splitModelId(id).provider)?.runtime;
  }

  /** A turn may report a model that cannot be chosen, as one that a skill named. */
  ifKnown(id: string | undefined): string | undefined {
    if (id === undefined || this.isNamed(id)) return id;
    const { provider: providerName, name } = splitModelId(id);
    const provider = this.providers.get(providerName);
    if (!provider?.source || provider.offersOnlyNamed || !name) return undefined;
    // Until a server of which the table knows nothing has given its list, only it can say whether a name is right.
    const awaitsList = provider.kind === "openai-compatible" && !this.lists?.get(provider.source);
    return awaitsList || this.listed(provider, name) ? id : undefined;
  }

  /** Refuses a model that does not exist. One whose key is missing may still be chosen for a chat. */
  find(id: string): Provider {
    const { provider: providerName } = splitModelId(id);
    const provider = this.providers.get(providerName);
    if (provider && this.ifKnown(id)) return provider;
    if (this.wasRemoved(id)) {
      const remedy = "Choose another model, or add the provider again in Settings.";
      throw new Problem("invalid", `Provider '${providerName}' was removed.`, remedy);
    }
    const ids = this.currentIdsOf(providerName);
    const more = ids.length > limits.shownModels ? " and the others that `throughline models --all` lists" : "";
    const remedy = provider
      ? `Choose one of ${ids.slice(0, limits.shownModels).join(", ")}${more}, or add it to the provider's models in Settings or config.json.`
      : `A model id is provider/model, as in ${this.defaultModel()}. The providers are ${[...this.providers.keys()].join(", ")}.`;
    throw new Problem("invalid", `There is no model ${JSON.stringify(id)}.`, remedy);
  }

  /** Refuses a model that cannot answer now. */
  resolve(id: string): { model: Model; runtime: Runtime } {
    const { runtime, problem } = this.find(id);
    if (problem) throw problem;
    return { model: this.describe(id), runtime };
  }

  private idsOf(name: string): string[] {
    const provider = this.providers.get(name);
    if (!provider) return [];
    const list = provider.source && !provider.offersOnlyNamed ? this.lists?.get(provider.source)?.models : undefined;
    const named = new Set(provider.models);
    const isNew = (model: ListedModel): boolean =>
      ![model.name, withoutDate(model.name), ...(model.aliases ?? [])].some((each) => named.has(each));
    return [...named, ...(list ?? []).filter(isNew).map((model) => model.name)].map((each) => `${name}/${each}`);
  }

  private currentIdsOf(name: string): string[] {
    return this.idsOf(name).filter((id) => !isRetired(this.factsOf(id)));
  }

  private listed({ source }: Provider, name: string): ListedModel | undefined {
    const byName = source && this.lists?.get(source)?.byName;
    return byName?.get(name) ?? byName?.get(withoutDate(name));
  }

  private configured(id: string): NonNullable<Config["models"]>[string] | undefined {
    const { models } = this.config;
    const { provider, name } = splitModelId(id);
    // Claude's binary reports a model under a cloud's id, or with a suffix for its window.
    const plain = provider === "claude" ? claudeNameOf(name) : undefined;
    return models?.[id] ?? models?.[withoutDate(id)] ?? (plain ? models?.[`claude/${plain}`] : undefined);
  }

  /** The owner's facts override the provider's, which override the table's. */
  private factsOf(id: string): ModelFacts & Pick<ListedModel, "isDropped"> {
    const { provider: providerName, name } = splitModelId(id);
    const provider = this.providers.get(providerName);
    const builtIn = modelTable[withoutDate(id)] ?? modelTable[`${provider?.kind}/${withoutDate(name)}`];
    const listed = provider && this.listed(provider, name);
    const configured = this.configured(id);
    const facts = { ...(builtIn ?? unknownModel), ...listed, ...configured };
    // A binary that runs the model keeps to its own window, whatever the API would take.
    if (builtIn && provider?.runtime.capabilities.process && !configured?.contextTokens)
      facts.contextTokens = Math.min(facts.contextTokens, builtIn.contextTokens);
    return { ...facts, contextTokens: provider?.windowOf?.(name) ?? facts.contextTokens };
  }

  private wasRemoved(id: string): boolean {
    const { provider } = splitModelId(id);
    return this.removed.includes(provider) && !this.current.has(provider);
  }
}
