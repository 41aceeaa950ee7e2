import { messageOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import type { UnlistedProvider } from "../chat/model.ts";
import type { ModelSource } from "../providers/model-lists.ts";
import type { ProviderRegistry } from "./provider-registry.ts";

/** Asks the providers for their models from time to time. Neither the start nor a turn waits for it. */
export class ModelListRefresher {
  private readonly dueAt = new WeakMap<ModelSource, number>();
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly registry: Pick<ProviderRegistry, "catalog" | "modelLists">,
    private readonly env: Environment,
    private readonly log: Logger,
  ) {}

  start(): void {
    if (this.timer || this.isStopped) return;
    const isDue = (source: ModelSource): boolean => this.mayAsk(source) && (this.dueAt.get(source) ?? 0) <= Date.now();
    this.timer = setInterval(() => this.refresh(isDue), limits.localModelListMs).unref();
    void this.refresh(isDue).then((failed) => {
      for (const each of this.isStopped ? [] : failed) this.log.info(each, "could not list a provider's models");
    });
  }

  stop(): void {
    this.isStopped = true;
    clearInterval(this.timer);
    this.registry.modelLists.close();
  }

  refreshNow(isAutomatic = false): Promise<UnlistedProvider[]> {
    return this.refresh((source) => !isAutomatic || this.mayAsk(source));
  }

  /** Whoever sets this variable wants no request to another machine that they did not ask for. */
  private mayAsk(source: ModelSource): boolean {
    return source.isLocal || !this.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC;
  }

  private async refresh(isWanted: (source: ModelSource) => boolean): Promise<UnlistedProvider[]> {
    const { catalog } = this.registry;
    const asked = [...catalog.providers].map(async ([provider, { source, problem }]) => {
      if (!source || problem || !isWanted(source)) return [];
      this.dueAt.set(source, Date.now() + (source.isLocal ? 0 : limits.remoteModelListMs));
      try {
        await catalog.refreshModels(provider);
        return [];
      } catch (error) {
        this.dueAt.set(source, Date.now() + (source.isLocal ? 0 : limits.modelListRetryMs));
        return [{ provider, detail: messageOf(error) }];
      }
    });
    return (await Promise.all(asked)).flat();
  }
}
