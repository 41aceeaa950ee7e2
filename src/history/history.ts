import { setImmediate as nextTick } from "node:timers/promises";
import type { ExportFormat } from "../chat/import.ts";
import type { ChatMatches, MessagePlace, OutlineItem, SearchHit, SearchProgram } from "../chat/search.ts";
import type { Page } from "../store/page.ts";
import type { HistoryDeps } from "./deps.ts";
import { type Export, exportChat } from "./export/export.ts";
import type { FollowingSwitch } from "./following/following.ts";
import { Imports } from "./importing/imports.ts";
import { findInChat, outlineOf } from "./search/in-chat.ts";
import { Indexer } from "./search/indexer.ts";
import { locateMessage } from "./search/locate.ts";
import { programs } from "./search/programs.ts";
import { type SearchRequest, search } from "./search/search.ts";
import { WorkThrottle } from "./work-throttle.ts";

/** Imports, exports and searches chats. */
export interface History {
  imports: Pick<Imports, "preview" | "start" | "get" | "list" | "cancel" | "undo" | "noteDrafts">;
  following: Pick<FollowingSwitch, "get" | "set">;
  search(query: SearchRequest): Promise<Page<SearchHit>>;
  /** Lists the programs that a chat can come from. */
  searchPrograms(): Promise<SearchProgram[]>;
  locateMessage(chatId: string, entryId: string): Promise<MessagePlace>;
  findInChat(chatId: string, phrase: string, signal?: AbortSignal): Promise<ChatMatches>;
  outlineChat(chatId: string): Promise<OutlineItem[]>;
  exportChat(chatId: string, format: ExportFormat): Promise<Export>;
}

interface OpenHistory {
  api: History;
  following: Pick<FollowingSwitch, "watch" | "sendAfterReading">;
  close(): Promise<void>;
}

export async function openHistory(deps: HistoryDeps): Promise<OpenHistory> {
  const { db } = deps.store;
  const throttle = new WorkThrottle(deps.store);
  const indexer = new Indexer(deps, throttle);
  const imports = new Imports(deps, throttle, indexer);
  const { following } = imports;
  await imports.recover();
  await following.apply();
  return {
    following,
    api: {
      imports,
      following,
      async search(query) {
        await indexer.catchUp(nextTick);
        return search(db, query, deps.keys);
      },
      searchPrograms: async () => [...programs],
      locateMessage: (chatId, entryId) => locateMessage(db, chatId, entryId),
      findInChat: (chatId, phrase, signal) => findInChat(db, deps.keys, chatId, phrase, signal),
      outlineChat: (chatId) => outlineOf(db, deps.keys, chatId),
      exportChat: (chatId, format) => exportChat(deps, chatId, format, throttle.until()),
    },
    async close() {
      throttle.close();
      await Promise.all([imports.idle(), indexer.close()]);
    },
  };
}
