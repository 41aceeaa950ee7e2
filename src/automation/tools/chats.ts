import { z } from "zod";
import { type BranchPoint, Chat } from "../../chat/chat.ts";
import { Problem } from "../../chat/problem.ts";
import { Label, Permissions } from "../../chat/project.ts";
import { NewTurn } from "../../chat/turn.ts";
import type { Caller } from "./caller.ts";
import { defineTool, pageOf, paging, projectId, projectOf } from "./tool.ts";

const ChatView = Chat.pick({
  id: true,
  projectId: true,
  title: true,
  model: true,
  status: true,
  archived: true,
  updatedAt: true,
});
const StartedChat = ChatView.extend({ turnId: z.string().nullable().describe("Of its first message.") });

const start = {
  text: NewTurn.shape.text.optional().describe("A first message, sent at once."),
  title: Label.optional(),
  model: z.string().optional().describe("As provider/model."),
  permissions: Permissions.optional(),
};

const asChild =
  "Started by an agent, it is that agent's child: it works in the same folder at the same time, has no wider " +
  "permissions, and its result wakes the agent, which should end its turn meanwhile.";

async function begin(caller: Caller, chat: Chat, text: string | undefined): Promise<z.infer<typeof StartedChat>> {
  const turn = text === undefined ? null : await caller.send(chat, { text });
  return { ...(await caller.app.chats.get(chat.id)), turnId: turn?.id ?? null };
}

export const listChats = defineTool({
  name: "list_chats",
  description: "Lists chats, the most recently active first.",
  effect: "reads",
  input: z.strictObject({
    projectId: z.string().optional(),
    view: z.enum(["active", "archived"]).optional(),
    ...paging,
  }),
  output: pageOf(ChatView),
  run({ app, access }, filter) {
    if (filter.projectId !== undefined) access.requireProject(filter.projectId);
    return app.chats.list({ ...filter, projectIds: access.projectIds });
  },
});

export const createChat = defineTool({
  name: "create_chat",
  description: `Starts a chat with no history. ${asChild}`,
  effect: "adds",
  input: z.strictObject({ projectId, ...start }),
  output: StartedChat,
  run: async (caller, { projectId, ...start }) =>
    begin(caller, await caller.createChat(projectOf(caller, projectId), start), start.text),
});

export const forkChat = defineTool({
  name: "fork_chat",
  description: `Starts a chat that shares another's history and cache, without a turn that is still running. ${asChild}`,
  effect: "adds",
  input: z.strictObject({
    chatId: z.string().optional().describe("An agent's own chat by default."),
    afterTurn: z.string().optional().describe("The last finished turn by default."),
    ...start,
  }),
  output: StartedChat,
  async run(caller, { chatId = caller.home.chatId, afterTurn, ...start }) {
    if (chatId === undefined) throw new Problem("invalid", "chatId is missing.", "list_chats gives the ids.");
    const source = await caller.access.requireChat(chatId);
    const point = afterTurn === undefined ? await endOfFinishedTurns(caller, chatId) : { afterTurn };
    return begin(caller, await caller.forkChat(source, point, start), start.text);
  },
});

async function endOfFinishedTurns({ app }: Caller, chatId: string): Promise<BranchPoint> {
  const [last] = (await app.chats.messages(chatId, { limit: 1 })).turns;
  if (!last) return { afterEntry: null };
  return last.endedAt ? { afterTurn: last.id } : { beforeTurn: last.id };
}

export const stopChat = defineTool({
  name: "stop_chat",
  description: "Stops the turn that a chat is on. An agent can stop only its own children, and stops theirs with them.",
  effect: "destroys",
  input: z.strictObject({
    chatId: z.string(),
    children: z.boolean().default(false).describe("Also its queued turns, its wake-ups and every chat below it."),
  }),
  output: ChatView,
  async run(caller, { chatId, children }) {
    await caller.stop(await caller.access.requireChat(chatId), children);
    return caller.app.chats.get(chatId);
  },
});

export const archiveChat = defineTool({
  name: "archive_chat",
  description:
    "Takes a chat out of the list, or brings it back. Nothing is lost. An agent can archive only its own children.",
  effect: "destroys",
  input: z.strictObject({ chatId: z.string(), archived: z.boolean().default(true) }),
  output: ChatView,
  run: async (caller, { chatId, archived }) => caller.archive(await caller.access.requireChat(chatId), archived),
});
