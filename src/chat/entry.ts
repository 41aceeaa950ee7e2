import { z } from "zod";
import { Message } from "./message.ts";

/** A runtime's own record, kept byte for byte: a changed byte would miss the provider's cache. */
export interface NativeRecord {
  runtime: string;
  json: string;
  /** The runtime's id for the record. Where it is an entry's id, the record is the runtime's copy of that entry. */
  id?: string;
  /** The file that the record belongs in, if that is not the main transcript. */
  path?: string;
}

export interface NewEntry {
  /** A prompt's entry has the prompt's id. Any other gets a new one. */
  id?: string;
  /** It is absent where the record is only the runtime's bookkeeping. */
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

/** What is known of an entry without reading its message or its record. */
export interface EntryOutline {
  id: string;
  turnId: string;
  runtime: string | null;
  nativeId: string | null;
  isSubagent: boolean;
  /** The stored sizes, which leave out files. They are 0 where the entry has no message, or no record. */
  messageBytes: number;
  recordBytes: number;
}

/** Reads one branch in pages, because it may be far larger than memory. */
export interface BranchReader {
  /** Gives the entries from the head, or from another of them, towards the root. */
  outlines(fromId?: string): AsyncIterable<EntryOutline[]>;
  /** Gives these entries, in this order. The `json` of a record that is not needed, or is too large, is empty. */
  load(outlines: readonly EntryOutline[], needsRecord: (outline: EntryOutline) => boolean): AsyncIterable<Entry>;
}

/** Only imported entries lie before an imported one, so a search for our own records can end there. */
export function isImported({ runtime }: Pick<EntryOutline, "runtime">): boolean {
  return runtime?.startsWith("import:") ?? false;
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
