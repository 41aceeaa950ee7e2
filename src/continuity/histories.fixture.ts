import fc from "fast-check";
import { sha256 } from "../base/digest.ts";
import type { Block, FileBlock, Message } from "../chat/message.ts";
import type { SpokenEntry } from "./context.ts";

/** A PNG of one pixel. */
export const png = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
export const image: FileBlock = { type: "file", hash: sha256(png), mediaType: "image/png" };

export function entriesOf(turns: Message[][]): SpokenEntry[] {
  return turns.flatMap((messages, turn) =>
    messages.map((message, at) => ({ id: `${turn}.${at}`, parentId: null, turnId: `${turn}`, createdAt: "", message })),
  );
}

const words = fc.constantFrom("", " \n", "half \ud83d", "\udc00", "plain words", "whole 😀");
/** Few, so that calls and results often meet and ids are often used again. */
const id = fc.constantFrom("toolu_01A", "abcDEF123", "functions.Bash:0", "", "x".repeat(80), "\ud800", "call\n");
const text = words.map((text) => ({ type: "text" as const, text }));
const file = fc.constantFrom<FileBlock>(image, { ...image, name: "\ud83d.png" }, { ...image, mediaType: "image/tiff" });

const call = fc.record({
  type: fc.constant("tool_call" as const),
  id,
  name: fc.constantFrom("Read", "", "mcp.server/tool", "n".repeat(300)),
  input: fc.constantFrom<unknown>({ a: 1 }, null, undefined, "{broken", [1], 7, { "\ud83d": ["\udc00"] }),
});
const result = fc.record({
  type: fc.constant("tool_result" as const),
  callId: id,
  content: fc.array(fc.oneof(text, file), { maxLength: 3 }),
  isError: fc.boolean(),
});
const thinking = words.map((text) => ({ type: "thinking" as const, text }));

const anyMessage = fc.record({
  role: fc.constantFrom<Message["role"]>("user", "assistant", "assistant", "tool", "context"),
  blocks: fc.array<Block>(fc.oneof(text, file, call, result, thinking), { maxLength: 4 }),
});
const answeredCalls = fc
  .array(fc.tuple(call, result), { minLength: 1, maxLength: 3 })
  .map((pairs): Message[] => [
    { role: "assistant", blocks: pairs.map(([call]) => call) },
    ...pairs.map(([call, result]): Message => ({ role: "tool", blocks: [{ ...result, callId: call.id }] })),
  ]);

/** Turns with every fault that a log can hold. */
export const nastyTurns: fc.Arbitrary<Message[][]> = fc.array(
  fc
    .array(fc.oneof(fc.tuple(anyMessage), fc.tuple(anyMessage), answeredCalls), { maxLength: 4 })
    .map((groups) =>
      groups.flat().map((message) => ({ role: message.role, blocks: message.blocks.map((b) => ({ ...b })) })),
    ),
  { maxLength: 5 },
);
