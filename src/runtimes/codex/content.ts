import type { FileBlock, TextBlock } from "../../chat/message.ts";
import { proseOfBlock } from "../../continuity/prose.ts";
import type { RepairedMessage, Target } from "../../continuity/repair.ts";
import { isImage, isText, targetOf } from "../../continuity/targets.ts";
import { decodeText } from "../../text/decoding.ts";
import type { EngineCallbacks } from "../runtime.ts";
import { attachedText } from "../transcript.ts";
import type { UserInput } from "./protocol.ts";

type ReadFile = EngineCallbacks["readFile"];

/** The Responses API reads a PDF, but Codex has no way to carry one. */
export const codexTarget: Target = {
  ...targetOf({ kind: "codex" }, true),
  takesFile: (file) => !file.withheld && (isText(file) || isImage(file)),
};

export function inputOf(blocks: readonly (TextBlock | FileBlock)[], readFile: ReadFile): Promise<UserInput[]> {
  const convert = async (block: TextBlock | FileBlock): Promise<UserInput> => {
    const isCarried = block.type === "file" && codexTarget.takesFile(block);
    // One lost attachment must not make the whole chat unusable.
    const bytes = isCarried ? await readFile(block.hash).catch(() => null) : null;
    if (!isCarried || !bytes) return { type: "text", text: proseOfBlock(block).toWellFormed() };
    if (isImage(block))
      return { type: "image", url: `data:${block.mediaType};base64,${Buffer.from(bytes).toString("base64")}` };
    const text = attachedText(block, decodeText(bytes));
    return { type: "text", text: text.toWellFormed() };
  };
  return Promise.all(blocks.map(convert));
}

export function messageItem(role: "assistant" | "developer", text: string): object {
  return { type: "message", role, content: [{ type: role === "assistant" ? "output_text" : "input_text", text }] };
}

/** Converts a message that Codex did not write to the items that it would have written. */
export async function itemsOf(message: RepairedMessage, readFile: ReadFile): Promise<object[]> {
  const partsOf = async (blocks: (TextBlock | FileBlock)[]): Promise<object[]> =>
    (await inputOf(blocks, readFile)).map((input) =>
      input.type === "text" ? { type: "input_text", text: input.text } : { type: "input_image", image_url: input.url },
    );
  switch (message.role) {
    case "user":
      return [{ type: "message", role: "user", content: await partsOf(message.blocks) }];
    case "assistant":
      return message.blocks.map((block) =>
        block.type === "text"
          ? messageItem("assistant", block.text)
          : { type: "function_call", name: block.name, arguments: JSON.stringify(block.input), call_id: block.id },
      );
    case "tool":
      return Promise.all(
        message.blocks.map(async ({ callId, content }) => ({
          type: "function_call_output",
          call_id: callId,
          output: await partsOf(content),
        })),
      );
  }
}
