import { SerialQueue } from "../base/serial-queue.ts";
import type { NewEntry } from "../chat/entry.ts";
import type { Message } from "../chat/message.ts";
import type { Prompt } from "../chat/turn.ts";
import { type CompletedPrompt, involvesFiles } from "./prompt-files.ts";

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
