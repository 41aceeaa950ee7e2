import type { McpServers } from "../chat/mcp-servers.ts";
import { compiledOnce } from "./compiled.ts";
import type { Database } from "./schema/tables.ts";

// The MCP servers that one chat has beside its project's, such as those of the editor that holds it.

const select = compiledOnce((db, chatId: string) =>
  db.selectFrom("chatServers").select("servers").where("chatId", "=", chatId),
);

export async function readChatServers(db: Database, chatId: string): Promise<McpServers> {
  const [row] = await select(db, chatId);
  return row ? JSON.parse(row.servers) : {};
}

export async function saveChatServers(db: Database, chatId: string, servers: McpServers): Promise<void> {
  await db.deleteFrom("chatServers").where("chatId", "=", chatId).execute();
  if (Object.keys(servers).length === 0) return;
  await db
    .insertInto("chatServers")
    .values({ chatId, servers: JSON.stringify(servers) })
    .execute();
}
