import { SerialQueue } from "../base/serial-queue.ts";
import type { NewEntry } from "../chat/entry.ts";
import { filesOf, type Message, textMessage } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import type { Prompt } from "../chat/turn.ts";
import { commandOf } from "../continuity/context.ts";
import { readEntry } from "../store/entries.ts";
import type { Database } from "../store/schema/tables.ts";
import { mentionsIn } from "../text/mentions.ts";
import { describeUnreadable } from "../wording/models.ts";
import type { ChatContext } from "../workspace/chat-context.ts";
import type { FileDeps } from "./mentioned-files.ts";
import { noteOfReverts } from "./reverts.ts";

/** A prompt as it joins the log: with the files that it mentions, any reverts, and a notice of what the model does not get. */
export interface CompletedPrompt {
  prompt: Prompt;
  notices: Message[];
}

function involvesFiles({ text, files }: Prompt): boolean {
  return files.length > 0 || mentionsIn(text).length > 0;
}

/** The files are read once and kept, so that a later change to them does not change the cached history. */
export async function completePrompt(
  deps: FileDeps,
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
      : await (await import("./mentioned-files.ts")).readMentionedFiles(deps, context, mentions);
  // A prompt that is read back from the log has the copies of its first run.
  const prompt = { ...typed, files: [...typed.files.filter(({ mentioned }) => !mentioned), ...files] };
  const reverts = await noteOfReverts(deps.store, context.chat);
  if (reverts && !prompt.files.some(({ hash }) => hash === reverts.hash)) prompt.files.push(reverts);
  const unreadable = describeUnreadable(model, prompt.files);
  const texts = unreadable ? [...refusals, `${unreadable} Retry with another model if it matters.`] : refusals;
  return { prompt, notices: texts.map((text) => textMessage("notice", text)) };
}

/**
 * Adds the logged files for a further attempt, which must send what the log holds. Only the first prompt is sure to be
 * there.
 */
export async function withLoggedFiles(db: Database, prompts: Prompt[]): Promise<Prompt[]> {
  const [first, ...later] = prompts;
  if (!first) return prompts;
  const { message } = await readEntry(db, first.id);
  return [{ ...first, files: filesOf(message?.blocks ?? []) }, ...later];
}

/** Completes the prompts that steer one attempt, and keeps them in order while their files are read. */
export class SteeringFiles {
  private readonly reading = new SerialQueue();
  private readonly notices = new Map<string, Message[]>();

  constructor(
    private readonly complete: (prompt: Prompt) => Promise<CompletedPrompt>,
    private readonly steer: (prompt: Prompt) => void,
  ) {}

  async offer(typed: Prompt): Promise<void> {
    if (this.notices.size === 0 && !involvesFiles(typed)) return this.steer(typed);
    if (this.notices.has(typed.id)) return;
    this.notices.set(typed.id, []);
    await this.reading.run(async () => {
      const { prompt, notices } = await this.complete(typed);
      this.notices.set(typed.id, notices);
      this.steer(prompt);
    });
  }

  /** A prompt's notices wait for its entry, since the agent may never take it in. */
  withNotices(entries: NewEntry[]): NewEntry[] {
    return entries.flatMap((entry) => [
      entry,
      ...(this.notices.get(entry.id ?? "") ?? []).map((message) => ({ message })),
    ]);
  }
}
