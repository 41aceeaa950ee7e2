import { fullNameOf, type ServerTool } from "../server-tools.ts";
import type { Tool } from "./tool.ts";

export function serverTool(tool: ServerTool): Tool {
  const name = fullNameOf(tool);
  return {
    name,
    description: tool.description,
    input: tool.input,
    prepare: async (input, { signal }) => ({
      access: { kind: "tool", effect: tool.effect === "reads" ? "none" : "changes" },
      run: async () => JSON.stringify(await tool.call(input, signal)),
    }),
  };
}
