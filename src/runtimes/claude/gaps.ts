import type { NewEntry } from "../../chat/entry.ts";
import { readRecord, type TranscriptRecord } from "./records.ts";

/** The hash of a transcript that lacks part of the conversation. No file reaches it. */
export const gapHash = "gap";

/**
 * The binary mirrors a record only once it has written it, and on a full disk it goes on in silence. This notices what
 * is missing, and makes up for it from the messages that the binary streamed.
 */
export class Gaps {
  /** From then on the chain of records is broken, and none of them can be resumed from. */
  isFound = false;
  private readonly mirrored = new Set<string>();
  private readonly awaited = new Map<string, NewEntry>();

  noteStreamed(record: TranscriptRecord): void {
    if (record.uuid === undefined || this.mirrored.has(record.uuid)) return;
    const entry = readRecord(record);
    if (entry.message?.role === "assistant" || entry.message?.role === "tool") this.awaited.set(record.uuid, entry);
  }

  /** Gives what was lost before this record. */
  noteMirrored({ uuid, parentUuid }: TranscriptRecord, awaitedPrompt: string | null): NewEntry[] {
    if (uuid === undefined) return [];
    // A resumed session's first record follows one from before our time.
    const mayBeOld = this.mirrored.size === 0 && parentUuid !== awaitedPrompt;
    this.isFound ||= Boolean(parentUuid) && !this.mirrored.has(parentUuid ?? "") && !mayBeOld;
    this.mirrored.add(uuid);
    const lost = this.isFound && this.awaited.has(uuid) ? this.takeUpTo(uuid) : [];
    this.awaited.delete(uuid);
    return lost;
  }

  /** Gives what never came. The binary mirrors all that it can before it reports a turn's success. */
  takeLost(): NewEntry[] {
    this.isFound ||= this.awaited.size > 0;
    return this.takeUpTo(null);
  }

  /** What a turn that was cut short has streamed may never be recorded, and is no gap. */
  forgetStreamed(): void {
    this.awaited.clear();
  }

  private takeUpTo(end: string | null): NewEntry[] {
    const lost: NewEntry[] = [];
    for (const [uuid, entry] of this.awaited) {
      if (uuid === end) break;
      this.awaited.delete(uuid);
      lost.push(entry);
    }
    return lost;
  }
}
