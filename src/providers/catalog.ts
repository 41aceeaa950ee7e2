import type { Config } from "../chat/config.ts";
import { type Model, splitModelId, withoutDate } from "../chat/model.ts";
import { modelTable, unknownModel } from "../chat/model-table.ts";
import { Problem } from "../chat/problem.ts";
import type { Status } from "../chat/status.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import { binaryTypes } from "../workspace/attachments.ts";

export interface Provider {
  runtime: Runtime;
  /** Its own names for the models that it offers. */
  models: string[];
  /** It is called with no key, as a model on one's own machine is, so nobody can be billed. */
  isKeyless?: boolean;
  /** What is missing before it can be used, if anything is. */
  problem: Problem | null;
  /** Asks it for its models. This is absent where they are known. */
  listModels?(): Promise<string[]>;
}

/** The models that exist, what is known of them, and the runtime of each. */
export class Catalog {
  private removed: readonly string[] = [];

  constructor(
    private current: ReadonlyMap<string, Provider>,
    private readonly config: Pick<Config, "models" | "defaultModel">,
  ) {}

  /** The owner may change these at any time, so nobody keeps them beyond a turn. */
  get providers(): ReadonlyMap<string, Provider> {
    return this.current;
  }

  /** `removed` names the providers that there once were. */
  replace(providers: ReadonlyMap<string, Provider>, removed: readonly string[]): void {
    for (const [name, provider] of providers) {
      const before = this.current.get(name);
      if (provider.listModels && before?.listModels) provider.models = before.models;
    }
    this.current = providers;
    this.removed = removed;
  }

  /** Rejects with a `FailureError`, and then keeps the models that it knew. */
  async refreshModels(name: string): Promise<void> {
    const provider = this.current.get(name);
    if (!provider?.listModels || provider.problem) return;
    provider.models = [...new Set([...provider.models, ...(await provider.listModels())])];
  }

  usableModels(): Model[] {
    return [...this.providers].flatMap(([provider, { models, problem }]) =>
      problem ? [] : models.map((name) => this.describe(`${provider}/${name}`)),
    );
  }

  defaultModel(): string {
    const [first = ""] = Object.keys(modelTable);
    const { defaultModel } = this.config;
    if (defaultModel !== undefined && !this.wasRemoved(defaultModel)) return defaultModel;
    return this.usableModels()[0]?.id ?? first;
  }

  status(): Pick<Status, "defaultModel" | "providers"> {
    const providers = [...this.providers].map(([name, { models, problem }]) => ({
      name,
      models: models.length,
      problem: problem && { detail: problem.detail, remedy: problem.remedy },
    }));
    return { defaultModel: this.defaultModel(), providers };
  }

  describe(id: string): Model {
    const facts = modelTable[withoutDate(id)] ?? unknownModel;
    const model = {
      id,
      ...splitModelId(id),
      ...facts,
      ...(this.config.models?.[id] ?? this.config.models?.[withoutDate(id)]),
    };
    const runtime = this.providers.get(model.provider)?.runtime;
    const unreadableTypes = binaryTypes.filter(
      (mediaType) => runtime?.takesFile?.({ type: "file", hash: "", mediaType }, model.vision) === false,
    );
    return { ...model, unreadableTypes };
  }

  /** Gives undefined where the model's provider has left the configuration. */
  runtimeOf(id: string): Runtime | undefined {
    return this.providers.get(splitModelId(id).provider)?.runtime;
  }

  /** A turn may report a model that cannot be chosen, as one that a skill named. */
  ifKnown(id: string | undefined): string | undefined {
    const { provider, name } = splitModelId(id ?? "");
    const models = this.providers.get(provider)?.models ?? [];
    return models.includes(name) || models.includes(withoutDate(name)) ? id : undefined;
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
    const remedy = provider
      ? `Choose one of ${provider.models.map((each) => `${providerName}/${each}`).join(", ")}, or add it to the provider's models in Settings or config.json.`
      : `A model id is provider/model, as in ${this.defaultModel()}. The providers are ${[...this.providers.keys()].join(", ")}.`;
    throw new Problem("invalid", `There is no model ${JSON.stringify(id)}.`, remedy);
  }

  /** Refuses a model that cannot answer now. */
  resolve(id: string): { model: Model; runtime: Runtime } {
    const { runtime, problem } = this.find(id);
    if (problem) throw problem;
    return { model: this.describe(id), runtime };
  }

  private wasRemoved(id: string): boolean {
    const { provider } = splitModelId(id);
    return this.removed.includes(provider) && !this.current.has(provider);
  }
}
