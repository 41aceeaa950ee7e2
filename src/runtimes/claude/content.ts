import type { Block } from "../../chat/message.ts";
import { isImage } from "../../continuity/targets.ts";
import type { SessionHost } from "../runtime.ts";

/** Neutral blocks as the Messages API takes them. */
export function toApiContent(blocks: readonly Block[], readFile: SessionHost["readFile"]): Promise<object[]> {
  return Promise.all(blocks.map((block) => toApiBlock(block, readFile)));
}

async function toApiBlock(block: Block, readFile: SessionHost["readFile"]): Promise<object> {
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
    default:
      return { type: "text", text: block.text };
  }
}
