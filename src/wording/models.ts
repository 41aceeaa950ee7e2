import type { FileBlock } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import type { ProviderState } from "../chat/provider-settings.ts";
import type { Retirement } from "../chat/retirement.ts";

/** An editor's stop reason is read from this notice, since the turn itself ends as any other. */
export const outputLimitNotice = "The reply reached the model's output limit.";

export function byProvider(models: Model[]): [provider: string, models: Model[]][] {
  const providers = new Set(models.map(({ provider }) => provider));
  return [...providers].map((name) => [name, models.filter(({ provider }) => provider === name)]);
}

/** A dated snapshot that is not listed by itself retires with its family. */
export function retirementIn(models: Model[], id: string | null | undefined): Retirement | undefined {
  return (models.find((it) => it.id === id) ?? models.find((it) => id?.startsWith(`${it.id}-20`)))?.retirement;
}

export function describeSource({ source, overrides }: Pick<ProviderState, "source" | "overrides">): string {
  if (source === "settings") return overrides === "config" ? "Settings, in place of config.json" : "Settings";
  return source === "config" ? "config.json" : "built in";
}

/** Names the files of which a model gets only the name. Returns null if it reads them all. */
export function describeUnreadable(model: Model, files: readonly FileBlock[], modelName = model.id): string | null {
  const unreadable = files.filter(({ mediaType }) => model.unreadableTypes?.includes(mediaType));
  if (unreadable.length === 0) return null;
  const names = unreadable.map(({ name, mediaType }) => name ?? mediaType).join(", ");
  return `${modelName} cannot read ${names}, and gets only the ${unreadable.length === 1 ? "name" : "names"}.`;
}
