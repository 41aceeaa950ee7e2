import { fullNameOf, type HostTool } from "../host-tools.ts";
import type { Tool } from "./tool.ts";

export function hostedTool(tool: HostTool): Tool {
  const name = fullNameOf(tool);
  return {
    name,
    description: tool.description,
    input: tool.input,
    prepare: async (input, { signal }) => ({
      access: { kind: "hosted", readsOnly: tool.effect === "reads" },
      run: async () => JSON.stringify(await tool.call(input, signal)),
    }),
  };
}
