import type { Model } from "../chat/model.ts";
import type { Retirement } from "../chat/retirement.ts";

export function byProvider(models: Model[]): [provider: string, models: Model[]][] {
  const providers = new Set(models.map(({ provider }) => provider));
  return [...providers].map((name) => [name, models.filter(({ provider }) => provider === name)]);
}

/** A dated snapshot that is not listed by itself retires with its family. */
export function retirementIn(models: Model[], id: string | null | undefined): Retirement | undefined {
  return (models.find((it) => it.id === id) ?? models.find((it) => id?.startsWith(`${it.id}-20`)))?.retirement;
}
