import type { Block } from "../../chat/message.ts";
import { isImage } from "../../continuity/targets.ts";
import type { SessionHost } from "../runtime.ts";

/** Neutral blocks as the Messages API takes them. */
export async function toApiContent(blocks: readonly Block[], readFile: SessionHost["readFile"]): Promise<object[]> {
  const content: object[] = [];
  for (const block of blocks)
    content.push("text" in block ? { type: "text", text: block.text } : await toApiBlock(block, readFile));
  return content;
}

async function toApiBlock(block: Exclude<Block, { text: string }>, readFile: SessionHost["readFile"]): Promise<object> {
  switch (block.type) {
    case "tool_call":
      return { type: "tool_use", id: block.id, name: block.name, input: block.input };
    case "tool_result": {
      const content = await toApiContent(block.content, readFile);
      return { type: "tool_result", tool_use_id: block.callId, content, is_error: block.isError };
    }
    case "file": {
      const content = Buffer.from(await readFile(block.hash));
      if (block.mediaType === "text/plain") {
        return { type: "text", text: `The attached file ${block.name ?? ""}:\n\n${content.toString()}` };
      }
      const source = { type: "base64", media_type: block.mediaType, data: content.toString("base64") };
      return { type: isImage(block) ? "image" : "document", source };
    }
  }
}
