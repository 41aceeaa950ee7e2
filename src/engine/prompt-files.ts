import { filesOf, type Message, textMessage } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import type { Prompt } from "../chat/turn.ts";
import { commandOf } from "../continuity/context.ts";
import { readEntry } from "../store/entries.ts";
import type { Database } from "../store/schema/tables.ts";
import { mentionsIn } from "../text/mentions.ts";
import { describeUnreadable } from "../wording/unreadable-files.ts";
import type { Services } from "./services.ts";
import type { ChatContext } from "./setting.ts";

/** A prompt as it joins the log: with the files that it mentions, and a notice of each that the model does not get. */
export interface CompletedPrompt {
  prompt: Prompt;
  notices: Message[];
}

export function involvesFiles({ text, files }: Prompt): boolean {
  return files.length > 0 || mentionsIn(text).length > 0;
}

/** The files are read once and kept, so that a later change to them does not change the cached history. */
export async function completePrompt(
  services: Services,
  context: ChatContext,
  model: Model,
  typed: Prompt,
): Promise<CompletedPrompt> {
  // A host compares its own messages with the log's.
  if (context.clientTools || commandOf(typed.text)) return { prompt: typed, notices: [] };
  const mentions = mentionsIn(typed.text);
  const { files, refusals } =
    mentions.length === 0
      ? { files: [], refusals: [] }
      : await (await import("./mentioned-files.ts")).readMentionedFiles(services, context, mentions);
  // A prompt that is read back from the log has the copies of its first run.
  const prompt = { ...typed, files: [...typed.files.filter(({ mentioned }) => !mentioned), ...files] };
  const unreadable = describeUnreadable(model, prompt.files);
  const texts = unreadable ? [...refusals, `${unreadable} Retry with another model if it matters.`] : refusals;
  return { prompt, notices: texts.map((text) => textMessage("notice", text)) };
}

/** For a further attempt, which must send what the log holds. Only the first prompt is sure to be there. */
export async function withLoggedFiles(db: Database, prompts: Prompt[]): Promise<Prompt[]> {
  const [first, ...later] = prompts;
  if (!first || mentionsIn(first.text).length === 0) return prompts;
  const { message } = await readEntry(db, first.id);
  return [{ ...first, files: filesOf(message?.blocks ?? []) }, ...later];
}
