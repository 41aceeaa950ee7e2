import { z } from "zod";
import { Message } from "./message.ts";

/** A runtime's own record, kept byte for byte: a changed byte would miss the provider's cache. */
export interface NativeRecord {
  runtime: string;
  json: string;
  /** The runtime's id for the record. Where it is an entry's id, the record is the runtime's copy of that entry. */
  id?: string;
  /** Where the record belongs when that is not the main transcript. */
  path?: string;
}

export interface NewEntry {
  /** A prompt's entry has the prompt's id. Any other gets a new one. */
  id?: string;
  /** Absent where the record is only the runtime's bookkeeping. */
  message?: Message;
  native?: NativeRecord;
  /** The tool call whose subagent this entry belongs to. */
  parentCallId?: string;
  /** The bytes of the files that the message names. */
  files?: Uint8Array[];
}

/** One node of the append-only tree. A chat is the path from its head to the root. */
export interface Entry extends Omit<NewEntry, "files"> {
  id: string;
  parentId: string | null;
  turnId: string;
  createdAt: string;
}

/** An entry as clients see it. */
export const ChatMessage = Message.extend({
  id: z.string().meta({ description: "The entry's id." }),
  turnId: z.string(),
  parentCallId: z.string().optional().meta({ description: "The tool call whose subagent said this." }),
  createdAt: z.string(),
}).meta({ id: "ChatMessage" });
export type ChatMessage = z.infer<typeof ChatMessage>;

export function chatMessagesOf(entries: readonly Entry[]): ChatMessage[] {
  return entries.flatMap(({ id, turnId, parentCallId, createdAt, message }) =>
    message ? [{ id, turnId, parentCallId, createdAt, ...message }] : [],
  );
}

export function belongsToSubagent(entry: NewEntry): boolean {
  return entry.parentCallId !== undefined || entry.native?.path !== undefined;
}
