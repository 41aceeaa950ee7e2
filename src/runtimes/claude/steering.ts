import type { NewEntry } from "../../chat/entry.ts";
import { messageOfPrompt, type Prompt } from "../../chat/turn.ts";
import type { TranscriptRecord } from "./records.ts";
import { unrecordedPrompt } from "./render.ts";

/** Hands one turn's steering prompts to the binary, one at a time: it would merge several into a single record. */
export class Steering {
  private readonly offered = new Set<string>();
  private readonly waiting: Prompt[] = [];
  private sent: Prompt | null = null;
  private isDealtWith = false;

  constructor(private readonly write: (prompt: Prompt) => void) {}

  /** The binary holds a prompt that it has not recorded, and would go on with it. */
  get isOpen(): boolean {
    return this.sent !== null;
  }

  offer(prompt: Prompt): void {
    if (this.offered.has(prompt.id)) return;
    this.offered.add(prompt.id);
    this.waiting.push(prompt);
    if (!this.sent) this.sendNext();
  }

  /** Between tool calls the binary records a prompt as an attachment, and after the last as a message of its own. */
  takenIn({ uuid, attachment }: TranscriptRecord): NewEntry[] {
    return this.sent?.id === (attachment?.source_uuid ?? uuid ?? "") ? this.take(!attachment) : [];
  }

  commandEnded(id: string): void {
    this.isDealtWith ||= id === this.sent?.id;
  }

  /** Call once the mirror has caught up. A prompt that a hook blocked has ended with no record. */
  takenUnrecorded(): NewEntry[] {
    return this.isDealtWith ? this.take(false) : [];
  }

  private take(hasOwnRecord: boolean): NewEntry[] {
    const prompt = this.sent;
    if (!prompt) return [];
    this.sendNext();
    const entry = { id: prompt.id, message: messageOfPrompt(prompt) };
    return hasOwnRecord ? [entry] : [entry, { native: unrecordedPrompt(prompt.id) }];
  }

  private sendNext(): void {
    this.isDealtWith = false;
    this.sent = this.waiting.shift() ?? null;
    if (this.sent) this.write(this.sent);
  }
}
