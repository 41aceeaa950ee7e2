import type { Catalog } from "./catalog.ts";

/** Brings each provider's `problem` up to date. One that cannot be asked keeps none, and its turn names the fault. */
export async function checkSignIns({ providers }: Catalog): Promise<void> {
  await Promise.allSettled([...providers.values()].map(({ runtime }) => runtime.checkSignIn?.()));
}
