import { type Block, type FileBlock, type TextBlock, type ToolResultBlock, textOf } from "../../chat/message.ts";
import { fileBlock, spoken, textBlocks } from "./blocks.ts";
import { countIn, type Fields, fieldsIn, listIn, stringIn } from "./fields.ts";
import type { SourceEntry, SourceUsage } from "./transcript.ts";

/** Gemini CLI puts these to the model in the user's name. They describe its own setup, which a chat here does not have. */
const briefing =
  /^(<session_context>|This is the Gemini CLI\. We are setting up|Here is (the user's editor|a summary of changes in the user's editor) context)/;
const fromProgram = /^(System: (Please continue|Potential loop)|I ran the following shell command:)/;
/** It puts these in the model's mouth, so that the two sides take turns. */
const filler = /^(\[The previous response was interrupted|Got it\. Thanks for the|Binary content received\.)/;

/** A content is a text, a part or a list of either. */
export function partsOf(content: unknown): Fields[] {
  return [content ?? []].flat().map((part) => (typeof part === "string" ? { text: part } : fieldsIn(part)));
}

export function isSummary({ type, content }: Fields): boolean {
  const text = stringIn(partsOf(content)[0]?.text) ?? "";
  return type === "user" && /^\s*(```\w*\s*)?(<scratchpad>.*)?<state_snapshot>/s.test(text);
}

/** Gives what the user typed, and what the program added to it, such as the text of a file that the prompt names. */
export function readPrompt({ content, displayContent }: Fields): Partial<SourceEntry>[] {
  const files: Uint8Array[] = [];
  const blocks = readParts(content, files).filter((block) => block.type !== "text" || !briefing.test(block.text));
  const [texts, attached] = [
    blocks.filter(({ type }) => type === "text"),
    blocks.filter(({ type }) => type === "file"),
  ];
  if (fromProgram.test(textOf(texts))) return [spoken("context", blocks, files)];
  const shown = displayContent ? readParts(displayContent, []) : texts;
  const typed = shown.filter((block) => block.type === "text" && !block.text.startsWith("<hook_context>"));
  const added = texts.filter((block) => !typed.some((each) => textOf([each]) === textOf([block])));
  return [spoken("user", [...typed, ...attached], files), spoken("context", added)];
}

/** Gives a reply's thinking and text, without its calls. */
export function readReply({ content, thoughts, model }: Fields): { blocks: Block[]; files: Uint8Array[] } {
  const parts = partsOf(content).filter(({ text }) => model || !filler.test(stringIn(text) ?? ""));
  const noted = listIn(thoughts).map(({ subject, description }) =>
    [stringIn(subject) && `**${subject}**`, stringIn(description)].filter(Boolean).join("\n"),
  );
  const thinking = textOf([...noted, ...parts.map(({ thought, text }) => thought && text)].flatMap(textBlocks));
  const files: Uint8Array[] = [];
  const said = readParts(
    parts.filter(({ thought }) => !thought),
    files,
  );
  return { blocks: thinking ? [{ type: "thinking", text: thinking }, ...said] : said, files };
}

/** A call may hold the responses of all the calls beside it. Older versions put a file next to the response. */
export function readResult(call: Fields): Partial<SourceEntry> {
  const parts = partsOf(call.result);
  const responses = parts.flatMap(({ functionResponse }) => (functionResponse ? [fieldsIn(functionResponse)] : []));
  const own: Fields = responses.find(({ id }) => id === call.id) ?? responses[0] ?? {};
  const { output, error } = fieldsIn(own.response);
  const answer = error ?? output ?? own.response;
  const text = typeof answer === "string" ? answer : JSON.stringify(answer);
  const files: Uint8Array[] = [];
  const content = [
    ...textBlocks(text),
    ...readParts(own.parts, files),
    ...readParts(responses.length > 1 ? [] : parts, files),
  ];
  const hasFailed =
    own.name === "run_shell_command" &&
    /^Exit Code: -?[1-9]\d*\n(Signal|Background|Process Group|<\/untrusted)/m.test(text);
  const isError = hasFailed || error !== undefined || call.status === "error" || call.status === "cancelled";
  const result: ToolResultBlock = { type: "tool_result", callId: stringIn(call.id) ?? "", content, isError };
  return { ...spoken("tool", [result], files), startedAgent: stringIn(call.agentId) };
}

export function readParts(content: unknown, files: Uint8Array[]): (TextBlock | FileBlock)[] {
  return partsOf(content).flatMap<TextBlock | FileBlock>(({ text, inlineData }) => {
    const data = stringIn(fieldsIn(inlineData).data);
    return data ? [fileBlock(data, files)] : textBlocks(text);
  });
}

/** `input` includes what was cached, and `output` leaves out the thinking. */
export function usageOf({ id, timestamp, tokens: used }: Fields, model: string): SourceUsage {
  const { input, cached, output, thoughts, tool } = fieldsIn(used);
  const contextTokens = countIn(input) + countIn(tool);
  const cacheReadTokens = Math.min(contextTokens, countIn(cached));
  const outputTokens = countIn(output) + countIn(thoughts);
  const tokens = { inputTokens: contextTokens - cacheReadTokens, cacheReadTokens, cacheWriteTokens: 0, outputTokens };
  return { model, tokens, contextTokens, requestId: `gemini ${id} ${timestamp} ${contextTokens}` };
}
