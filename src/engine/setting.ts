import type { Permissions, Project } from "../chat/project.ts";
import { type ChatRow, readChatRow } from "../store/chats.ts";
import { readProject } from "../store/projects.ts";
import type { Database } from "../store/schema.ts";
import { workingFolderOf } from "./folders.ts";

/** A chat in its project, with the chat's choices laid over the project's. */
export interface Setting {
  chat: ChatRow;
  /** Its `path` is the folder in which the agent really works. */
  project: Project;
  permissions: Permissions;
  continuity: boolean;
}

export async function readSetting(db: Database, chatId: string): Promise<Setting> {
  const chat = await readChatRow(db, chatId);
  const stored = await readProject(db, chat.projectId);
  const project = { ...stored, path: workingFolderOf(stored) };
  const continuity = chat.continuity === null ? project.continuity : Boolean(chat.continuity);
  return { chat, project, permissions: chat.permissions ?? project.permissions, continuity };
}
