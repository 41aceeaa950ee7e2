import { isDeepStrictEqual } from "node:util";
import type { Project } from "../../chat/project.ts";
import { readBudgets } from "../../store/automation/budgets.ts";
import { readChat, readChatRow } from "../../store/chats.ts";
import { readEvents } from "../../store/events.ts";
import { hasDraft } from "../../store/history/drafts.ts";
import {
  hasRowsOfProject,
  type ImportedProject,
  isInToken,
  readImportedChat,
  wasContinued,
  wasForked,
  wasRewound,
} from "../../store/history/imported.ts";
import { readProject } from "../../store/projects.ts";
import type { Database } from "../../store/schema/tables.ts";
import { projectAsImported } from "./projects.ts";

/** Says what the user has done to an imported chat, or gives null if it is as the import made it. */
export async function describeChatChanges(db: Database, chatId: string): Promise<string | null> {
  const [chat, { titledByUser }] = [await readChat(db, chatId), await readChatRow(db, chatId)];
  // A chat's first event holds it as the import made it.
  const [first] = await readEvents(db, chatId, 0, 1);
  const before = first?.type === "chat" ? first.chat : chat;
  const settings = ["model", "thinking", "permissions", "continuity", "account"] as const;
  return sentenceOf({
    continued: chat.inTerminal || (await wasContinued(db, chatId)),
    // A later import may bring a new title too, which does not count as the user's.
    renamed:
      chat.title !== ((await readImportedChat(db, chatId))?.title ?? before.title) &&
      (Boolean(titledByUser) || chat.title === null),
    [chat.starred ? "starred" : "unstarred"]: chat.starred !== before.starred,
    [chat.archived ? "archived" : "unarchived"]: chat.archived !== before.archived,
    moved: chat.projectId !== before.projectId,
    forked: await wasForked(db, chatId),
    rewound: await wasRewound(db, chatId),
    "given a setting": settings.some((key) => chat[key] !== before[key]),
    "given a worktree": chat.worktree !== null,
    "given a draft": await hasDraft(db, chatId),
  });
}

/**
 * Says what the user has done to an imported project. An answer about trust is not worth a project that holds nothing
 * else.
 */
export async function describeProjectChanges(db: Database, imported: ImportedProject): Promise<string | null> {
  const project = await readProject(db, imported.projectId);
  const before = projectAsImported(imported.folder, JSON.parse(imported.settings));
  const { id, createdAt, standIn, trusted, name, path, mcpServers, pinnedFiles, ...settings } = project;
  const differs = (key: string): boolean =>
    !isDeepStrictEqual(project[key as keyof Project], before[key as keyof Project]);
  const isAutomated = (await hasRowsOfProject(db, "curators", id)) || (await hasRowsOfProject(db, "selfDriving", id));
  return sentenceOf({
    renamed: differs("name"),
    "given another folder": differs("path"),
    "given an MCP server": differs("mcpServers"),
    "given a pinned file": differs("pinnedFiles"),
    "given a setting": Object.keys(settings).some(differs) || isAutomated,
    "given a trigger": await hasRowsOfProject(db, "triggers", id),
    "given a budget": Object.values((await readBudgets(db)).get(id) ?? {}).some((amount) => amount !== null),
    "given a token": await isInToken(db, id),
  });
}

function sentenceOf(changes: Record<string, boolean>): string | null {
  const made = Object.keys(changes).filter((change) => changes[change]);
  return made.length > 0 ? `It was ${new Intl.ListFormat("en-GB").format(made)} since.` : null;
}
