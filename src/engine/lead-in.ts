import { randomUUID } from "node:crypto";
import { digest } from "../base/digest.ts";
import { type Message, textMessage } from "../chat/message.ts";
import type { Untrusted } from "../runtimes/untrusted.ts";
import type { Database } from "../store/schema/tables.ts";
import { readInstructionsAt } from "../store/turns.ts";
import { workingFolderOf } from "./folders.ts";
import type { TurnHook } from "./hooks.ts";
import type { ChatContext } from "./setting.ts";

/** What joins the log just ahead of a turn's prompt. */
export type LeadIn = { id: string; message: Message }[];

export async function readLeadIn(
  db: Database,
  context: ChatContext,
  hooks: readonly TurnHook[] = [],
  untrusted?: Untrusted,
): Promise<LeadIn> {
  const isFirst = context.chat.headId === null;
  const opening = isFirst && !context.clientTools && (await hooks.find((hook) => hook.opening)?.opening?.(context));
  const messages = [
    await newInstructions(db, context),
    standInNotice(context),
    untrusted && !untrusted.isHarmless ? trustNotice(context) : null,
    opening ? textMessage("context", opening) : null,
  ];
  return messages.flatMap((message) => (message ? { id: randomUUID(), message } : []));
}

/** Changed instructions are appended as a message, because a changed system prompt would lose the cache. */
async function newInstructions(
  db: Database,
  { chat, project: { instructions } }: ChatContext,
): Promise<Message | null> {
  if (chat.headId === null) return null;
  if (((await readInstructionsAt(db, chat.headId)) ?? digest("")) === digest(instructions)) return null;
  const text = instructions
    ? `The project's instructions have changed. These replace the earlier ones:\n\n${instructions}`
    : "The project's earlier instructions no longer apply.";
  return textMessage("context", text);
}

function standInNotice({ chat, project }: ChatContext): Message | null {
  if (chat.cause !== "imported" || workingFolderOf(project) === project.path) return null;
  const text = `The folder ${project.path} does not exist, so the agent works in a stand-in. Give the project its new path.`;
  return textMessage("notice", text);
}

function trustNotice({ chat, project }: ChatContext): Message | null {
  if (chat.headId !== null && chat.cause !== "imported") return null;
  const text = `The folder ${project.path} is not trusted, so the agent works without its setup. Decide in the project's settings.`;
  return textMessage("notice", text);
}
