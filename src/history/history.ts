import { setImmediate as nextTick } from "node:timers/promises";
import type { ExportFormat } from "../chat/import.ts";
import type { MessagePlace, SearchHit } from "../chat/search.ts";
import type { Core } from "../engine/core.ts";
import type { Page } from "../store/page.ts";
import { type Export, exportChat } from "./export/export.ts";
import { type ImportOptions, Imports } from "./importing/imports.ts";
import { Pace } from "./pace.ts";
import { Indexer } from "./search/indexer.ts";
import { locateMessage } from "./search/locate.ts";
import { type SearchRequest, search } from "./search/search.ts";

/** Chats in, chats out, and finding what was said. */
export interface History {
  imports: Pick<Imports, "preview" | "start" | "get" | "list" | "cancel" | "undo" | "noteDrafts">;
  search(query: SearchRequest): Promise<Page<SearchHit>>;
  locateMessage(chatId: string, entryId: string): Promise<MessagePlace>;
  exportChat(chatId: string, format: ExportFormat): Promise<Export>;
}

export async function openHistory(
  core: Core,
  options: ImportOptions,
): Promise<{ history: History; close(): Promise<void> }> {
  const { db } = core.store;
  const pace = new Pace(core.store);
  const indexer = new Indexer(core, pace);
  const imports = new Imports(core, options, pace, indexer);
  await imports.recover();
  return {
    history: {
      imports,
      async search(query) {
        await indexer.catchUp(nextTick);
        return search(db, query, core.keys);
      },
      locateMessage: (chatId, entryId) => locateMessage(db, chatId, entryId),
      exportChat: (chatId, format) => exportChat(core, chatId, format, pace.until()),
    },
    async close() {
      pace.close();
      await Promise.all([imports.idle(), indexer.close()]);
    },
  };
}
