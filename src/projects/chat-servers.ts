import { sortKeys } from "../base/sort-keys.ts";
import { McpServers } from "../chat/mcp-servers.ts";
import { parse } from "../chat/problem.ts";
import { saveChatServers } from "../store/chat-servers.ts";
import { readLivingChat } from "../store/chats.ts";
import type { ProjectDeps } from "./deps.ts";

/** The keys are sorted, so that the same servers in another order keep the agent and its cache. */
export async function setChatServers({ store }: ProjectDeps, chatId: string, input: McpServers): Promise<void> {
  const servers = sortKeys(parse(McpServers, input)) as McpServers;
  await store.write(
    async ({ db }) => {
      await readLivingChat(db, chatId);
      await saveChatServers(db, chatId, servers);
    },
    { chatId },
  );
}
