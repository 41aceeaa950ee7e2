import { expect, test } from "vitest";
import { ThinkTags } from "./think-tags.ts";

function read(chunks: string[]): { thinking: string; text: string } {
  const tags = new ThinkTags();
  const said = { thinking: "", text: "" };
  for (const piece of [...chunks.flatMap((chunk) => tags.add(chunk)), ...tags.flush()]) {
    if (piece.kind === "was_thinking") Object.assign(said, { thinking: said.text, text: "" });
    else said[piece.kind] += piece.text;
  }
  return said;
}

function cutsOf(content: string): string[][] {
  return [[...content], ...[...content].map((_, at) => [content.slice(0, at), content.slice(at)])];
}

test.each([
  ["<think>Hm.</think>Hi", "Hm.", "Hi"],
  [" \n<think>a < b</think>\n\n    code", "a < b", "    code"],
  ["<think>Hm.</think> Write <think> and </think>.", "Hm.", "Write <think> and </think>."],
  ["<think>One.</think>\n<think>Two.</think>Hi", "One.Two.", "Hi"],
  ["<think>Never closed </thi", "Never closed </thi", ""],
  ["Hm.\n</think>\n\nHi", "Hm.\n", "Hi"],
  ["Say `hi`.</think>Hi", "Say `hi`.", "Hi"],
  ["</think>\n\nHi", "", "Hi"],
  ["<thinking>Of </think>.</thinking>Hi", "Of </think>.", "Hi"],
  ["<|channel>thought\nHm.<channel|>Hi", "\nHm.", "Hi"],
])("%j is parted into thinking and text, wherever it is cut", (content, thinking, text) => {
  for (const chunks of cutsOf(content)) expect(read(chunks)).toEqual({ thinking, text });
});

test.each([
  "Models write <think>this</think> first.",
  "`<think>` opens it.",
  "It ends at `</think>`.",
  "It ends at </think> as a rule.",
  'Split at "</think>".',
  "```\n</think>\n```",
  "Like so:\n\n    </think>",
  "<thinker> is no tag",
  "  <b>Hi</b> <",
  "<thi",
  "It ends at\n</thought>",
])("%j stays text, wherever it is cut", (text) => {
  for (const chunks of cutsOf(text)) expect(read(chunks)).toEqual({ thinking: "", text });
});
