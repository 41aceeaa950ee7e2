import type { NewEntry } from "../../chat/entry.ts";
import { type Block, type FileBlock, type Message, type TextBlock, textOf } from "../../chat/message.ts";
import { extractFile, noticeEntry } from "../transcript.ts";

export const runtimeId = "claude";

/** We read only these fields of a transcript line. The format is the binary's own, and all of it is stored. */
export interface TranscriptRecord {
  type: string;
  subtype?: string;
  uuid?: string;
  parentUuid?: string | null;
  content?: string;
  message?: { model?: string; content?: string | ApiBlock[]; usage?: CacheUsage };
  isMeta?: boolean;
  isAbortedMidStream?: boolean;
  isApiErrorMessage?: boolean;
  isCompactSummary?: boolean;
  compactMetadata?: { preservedSegment?: { headUuid?: string } };
  origin?: { kind?: string };
  toolUseId?: string;
  error?: ApiError;
  attachment?: { source_uuid?: string; prompt?: string | ApiBlock[] };
}

interface CacheUsage {
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  cache_creation?: { ephemeral_1h_input_tokens?: number };
}

/** The record of a failed request holds this. */
export interface ApiError {
  status?: number | null;
  /** This holds the status, and then the API's own message. */
  formatted?: string;
}

export interface ApiBlock {
  type: string;
  cache_control?: object;
  text?: string;
  thinking?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  tool_name?: string;
  content?: string | ApiBlock[];
  is_error?: boolean;
  source?: { type: string; media_type: string; data: string };
}

/** Converts a record to a neutral message, with the bytes of its images. Most records are bookkeeping and give none. */
export function readRecord(record: TranscriptRecord): Pick<NewEntry, "message" | "files"> {
  if (record.subtype === "local_command") {
    const output = record.content?.match(/^<local-command-std(?:out|err)>(.+)<\/local-command-std\w+>$/s)?.[1];
    return output ? noticeEntry(output) : {};
  }
  const files: Uint8Array[] = [];
  const blocks = blocksOf(record.message?.content).flatMap((block) => readBlock(block, files));
  const role = roleOf(record, blocks);
  if (!role || blocks.length === 0) return {};
  const model = role === "assistant" ? `${runtimeId}/${record.message?.model}` : undefined;
  return { message: { role, blocks, model }, files };
}

/** Gives the very same record if it has no mark. A steering prompt is recorded as an attachment. */
export function withoutCacheMark(record: TranscriptRecord): TranscriptRecord {
  const { message, attachment } = record;
  const blocks = message?.content ?? attachment?.prompt;
  if (!Array.isArray(blocks) || !blocks.some((block) => block?.cache_control)) return record;
  const bare = blocks.map(({ cache_control, ...block }) => block);
  return message
    ? { ...record, message: { ...message, content: bare } }
    : { ...record, attachment: { ...attachment, prompt: bare } };
}

export function isInterruptionNote(record: TranscriptRecord): boolean {
  const [first] = blocksOf(record.message?.content);
  return record.type === "user" && first?.text?.startsWith("[Request interrupted by user") === true;
}

function roleOf(record: TranscriptRecord, blocks: Block[]): Message["role"] | null {
  // The binary words API errors and fillers as replies of a model named <synthetic>.
  if (record.type === "assistant") return record.message?.model === "<synthetic>" ? null : "assistant";
  if (record.type !== "user") return null;
  if (record.isCompactSummary) return "summary";
  if (blocks.some((block) => block.type === "tool_result")) return "tool";
  if (record.origin?.kind && record.origin.kind !== "human") return "context";
  if (record.isMeta || isInterruptionNote(record)) return null;
  return /^<(local-command-|command-name>|system-reminder>)/.test(textOf(blocks)) ? null : "user";
}

function blocksOf(content: string | ApiBlock[] | undefined): ApiBlock[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

function readBlock(block: ApiBlock, files: Uint8Array[]): Block[] {
  switch (block.type) {
    case "thinking":
      return block.thinking ? [{ type: "thinking", text: block.thinking }] : [];
    case "tool_use":
      return [{ type: "tool_call", id: block.id ?? "", name: block.name ?? "", input: block.input }];
    case "tool_result": {
      const content = blocksOf(block.content).flatMap((inner) => readContent(inner, files));
      return [{ type: "tool_result", callId: block.tool_use_id ?? "", content, isError: block.is_error === true }];
    }
    default:
      return readContent(block, files);
  }
}

function readContent(block: ApiBlock, files: Uint8Array[]): (TextBlock | FileBlock)[] {
  if (block.type === "tool_reference") return [{ type: "text", text: `Loaded the tool ${block.tool_name}.` }];
  if (block.source?.type !== "base64") return block.text ? [{ type: "text", text: block.text }] : [];
  return [extractFile(block.source.data, block.source.media_type, files)];
}
