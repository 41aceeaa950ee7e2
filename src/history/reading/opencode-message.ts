import { digest } from "../../base/digest.ts";
import { type FileBlock, type TextBlock, textMessage, textOf } from "../../chat/message.ts";
import { callBlock, fileBlock, modelIdOf, noRecord, spoken, textBlocks } from "./blocks.ts";
import { countIn, dollarsIn, type Fields, fieldsIn, listIn, stringIn, timeIn } from "./fields.ts";
import type { StoredMessage } from "./opencode-store.ts";
import type { SourceEntry, SourceUsage } from "./transcript.ts";

/** What opencode adds to a prompt, such as the text of a file that it names, follows it as context. */
export function readPrompt({ info, parts }: StoredMessage): SourceEntry[] {
  // A prompt is written ahead of its parts.
  if (parts.length === 0) return [];
  const files: Uint8Array[] = [];
  const sent = parts.filter(({ ignored }) => !ignored);
  const typed = sent.flatMap<TextBlock | FileBlock>((part) => {
    if (part.type === "file") return attachmentOf(part, files);
    return part.synthetic ? [] : textBlocks(part.type === "subtask" ? part.prompt : part.text);
  });
  const added = sent.flatMap(({ synthetic, text }) => (synthetic ? textBlocks(text) : []));
  const [key, at] = [String(info.id), timeIn(fieldsIn(info.time).created)];
  // A role that is not known is shown, and not put into the user's mouth.
  const role = info.role === "user" ? "user" : "notice";
  const prompt = { key, at, json: JSON.stringify({ info, parts }), ...spoken(role, typed, files) };
  return added.length > 0
    ? [prompt, { key: `${key} context`, at, json: noRecord, ...spoken("context", added) }]
    : [prompt];
}

/** Gives the parts in their order, and the results of a step's calls at its end. */
export function readReply({ info, parts }: StoredMessage, isUnderWay: boolean): SourceEntry[] {
  const model = modelIdOf(info.providerID, info.modelID);
  const { created, completed } = fieldsIn(info.time);
  const entries: SourceEntry[] = [];
  const results: SourceEntry[] = [];
  let steps = 0;
  for (const part of parts) {
    const state = fieldsIn(part.state);
    const isOpen = state.status === "pending" || (part.time !== undefined && !fieldsIn(part.time).end);
    // What is stored is never changed, so a part that is still being written waits.
    if (isOpen && !completed && (isUnderWay || part.text === "")) break;
    const at = timeIn(fieldsIn(part.time ?? state.time).start) ?? timeIn(created);
    const entry: SourceEntry = { key: String(part.id), json: JSON.stringify(part), at };
    const [text] = info.summary === true ? [] : textBlocks(part.text);
    if (part.type === "text" && text) entry.message = { role: "assistant", blocks: [text], model };
    if (part.type === "reasoning" && text)
      entry.message = { role: "assistant", blocks: [{ type: "thinking", text: text.text }], model };
    if (part.type === "tool") {
      entry.message = { role: "assistant", blocks: [callBlock(part.callID, part.tool, state.input)], model };
      if (state.status === "completed" || state.status === "error") {
        results.push({ key: `${entry.key} result`, json: entry.json, ...readResult(part, state) });
        entry.json = noRecord;
      }
    }
    if (part.type === "step-finish") {
      entries.push(...results.splice(0));
      entry.usage = usageOf(part, model, [created ?? info.id, steps++]);
    }
    entries.push(entry);
  }
  if (isUnderWay) return entries;
  entries.push(...results);
  const usage = steps === 0 ? usageOf(info, model, [created ?? info.id, steps]) : undefined;
  if (!completed && !info.error && !usage) return entries;
  const end = { key: String(info.id), json: JSON.stringify(info), at: timeIn(completed), usage };
  return [...entries, { ...end, ...endingOf({ info, parts }) }];
}

function endingOf({ info, parts }: StoredMessage): Partial<SourceEntry> {
  if (info.error) {
    const { name, data } = fieldsIn(info.error);
    const why = name === "MessageAbortedError" ? "Stopped by the user." : (stringIn(fieldsIn(data).message) ?? name);
    return { ...spoken("notice", textBlocks(why)), stops: true };
  }
  const summary = textOf(parts.flatMap(({ type, text }) => (type === "text" ? textBlocks(text) : [])));
  return info.summary === true && summary ? { message: textMessage("summary", summary) } : {};
}

function readResult(part: Fields, state: Fields): Partial<SourceEntry> {
  const files: Uint8Array[] = [];
  const { exit, sessionId } = fieldsIn(state.metadata);
  // A command's status is kept beside its output, and one that was killed has null.
  const hasFailed = part.tool === "bash" && exit !== undefined && String(exit) !== "0";
  const output = stringIn(state.output ?? state.error) ?? "";
  const text = hasFailed && countIn(exit) ? `${output.trimEnd()}\nExit code ${exit}` : output;
  const content = [...textBlocks(text), ...listIn(state.attachments).flatMap((file) => attachmentOf(file, files))];
  const result = { callId: stringIn(part.callID) ?? "", content, isError: hasFailed || state.status === "error" };
  return {
    at: timeIn(fieldsIn(state.time).end),
    startedAgent: stringIn(sessionId),
    ...spoken("tool", [{ type: "tool_result", ...result }], files),
  };
}

/** A text file or a folder is only named here, since its content is in a part of its own. */
function attachmentOf({ url, mime }: Fields, files: Uint8Array[]): FileBlock[] {
  if (typeof url !== "string" || !url.startsWith("data:") || mime === "text/plain") return [];
  return [fileBlock(url.slice(url.indexOf(",") + 1), files)];
}

/** A fork copies messages under new ids, so a request is known by when it was made and what it used. */
function usageOf(record: Fields, model: string, moment: unknown[]): SourceUsage | undefined {
  const used = fieldsIn(record.tokens);
  const { read, write } = fieldsIn(used.cache);
  const input = { inputTokens: countIn(used.input), cacheReadTokens: countIn(read), cacheWriteTokens: countIn(write) };
  const contextTokens = input.inputTokens + input.cacheReadTokens + input.cacheWriteTokens;
  // Some versions count reasoning within the output, as their total shows.
  const hasReasoning = countIn(used.total) === contextTokens + countIn(used.output);
  const tokens = { ...input, outputTokens: countIn(used.output) + (hasReasoning ? 0 : countIn(used.reasoning)) };
  if (contextTokens + tokens.outputTokens === 0) return undefined;
  const requestId = `opencode ${digest(moment, model, tokens)}`;
  return { model, tokens, contextTokens, requestId, costUsd: dollarsIn(record.cost) };
}
