import { limits } from "../chat/limits.ts";
import { parse } from "../chat/problem.ts";
import { NewPruning, type Pruning } from "../chat/pruning.ts";
import type { ChatControl } from "../engine/index.ts";
import type { Catalog } from "../providers/catalog.ts";
import { readSessionsAfter } from "../store/sessions.ts";
import type { Store } from "../store/store.ts";

export interface PruneDeps {
  store: Store;
  catalog: Catalog;
  control: Pick<ChatControl, "isLoaded">;
}

const dayMs = 24 * 3600 * 1000;

/** Removes this server's cached transcripts, but not those of a live agent, which would only be written again. */
export async function pruneTranscripts(
  { store, catalog, control }: PruneDeps,
  input: NewPruning = {},
): Promise<Pruning> {
  const { idleDays = 0 } = parse(NewPruning, input);
  const idleSince = new Date(Date.now() - idleDays * dayMs).toISOString();
  const pruned = { transcripts: 0, bytes: 0 };
  for (let after: string | undefined = ""; after !== undefined; ) {
    const sessions = await readSessionsAfter(store.db, after, idleSince, limits.pageItems);
    for (const { chatId, runtime, bound } of sessions) {
      if (control.isLoaded(chatId)) continue;
      const bytes = (await catalog.providers.get(runtime)?.runtime.prune?.(bound)) ?? 0;
      pruned.transcripts += Number(bytes > 0);
      pruned.bytes += bytes;
    }
    after = sessions.at(-1)?.bound.sessionId;
  }
  return pruned;
}
