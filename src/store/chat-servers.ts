import type { McpServers } from "../chat/mcp-servers.ts";
import { notFound } from "../chat/problem.ts";
import type { ChatRow } from "./chats.ts";
import { compiledOnce } from "./compiled.ts";
import type { Database } from "./schema/tables.ts";

// The MCP servers that one chat has beside its project's, such as those of the editor that holds it.

const select = compiledOnce((db, chatId: string) =>
  db
    .selectFrom("chats")
    .leftJoin("chatServers", "chatServers.chatId", "chats.id")
    .selectAll("chats")
    .select("servers")
    .where("chats.id", "=", chatId),
);

/** One statement reads both, since a turn needs them several times before its first token. */
export async function readChatWithServers(
  db: Database,
  chatId: string,
): Promise<{ chat: ChatRow; servers: McpServers }> {
  const [row] = await select(db, chatId);
  if (!row) throw notFound("chat", chatId);
  const { servers, ...chat } = row;
  return { chat, servers: servers === null ? {} : JSON.parse(servers) };
}

export async function saveChatServers(db: Database, chatId: string, servers: McpServers): Promise<void> {
  await db.deleteFrom("chatServers").where("chatId", "=", chatId).execute();
  if (Object.keys(servers).length === 0) return;
  await db
    .insertInto("chatServers")
    .values({ chatId, servers: JSON.stringify(servers) })
    .execute();
}
