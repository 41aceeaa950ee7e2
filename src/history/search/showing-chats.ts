import type { ChatRow } from "../../store/chats.ts";
import { readReached, readRelatives } from "../../store/family.ts";
import type { SearchDocument } from "../../store/history/search.ts";
import type { Database } from "../../store/schema/tables.ts";

export type ShowingChat = Pick<ChatRow, "id" | "title" | "projectId" | "trashedAt">;

/** Finds the chat in which to open a match: the one where it was said or, if that is gone, a fork that shares it. */
export class ShowingChats {
  private readonly chats = new Map<string, ShowingChat | undefined>();
  private readonly relatives = new Map<string, string[]>();
  private readonly reached = new Map<string, Map<string, string>>();

  constructor(
    private readonly db: Database,
    private readonly projectIds: readonly string[] | null | undefined,
  ) {}

  /** Reads at once the chats that `showing` is about to be asked for. */
  async expect(chatIds: readonly string[]): Promise<void> {
    const unread = [...new Set(chatIds)].filter((id) => !this.chats.has(id));
    if (unread.length === 0) return;
    for (const id of unread) this.chats.set(id, undefined);
    const query = this.db.selectFrom("chats").select(["id", "title", "projectId", "trashedAt"]);
    for (const chat of await query.where("id", "in", unread).execute()) this.chats.set(chat.id, chat);
  }

  async showing({ chatId, entryId }: Pick<SearchDocument, "chatId" | "entryId">): Promise<ShowingChat | undefined> {
    const own = await this.living(chatId);
    if (own || entryId === null) return own;
    for (const id of await remembered(this.relatives, chatId, () => readRelatives(this.db, chatId))) {
      const fork = await this.living(id);
      if (fork && (await remembered(this.reached, id, () => readReached(this.db, id))).has(entryId)) return fork;
    }
    return undefined;
  }

  private async living(id: string): Promise<ShowingChat | undefined> {
    await this.expect([id]);
    const chat = this.chats.get(id);
    return chat && !chat.trashedAt && (this.projectIds?.includes(chat.projectId) ?? true) ? chat : undefined;
  }
}

async function remembered<T>(memory: Map<string, T>, key: string, read: () => Promise<T>): Promise<T> {
  if (!memory.has(key)) memory.set(key, await read());
  return memory.get(key) as T;
}
