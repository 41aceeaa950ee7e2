import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { ownServerName, type ServerTool } from "./server-tools.ts";

/** Serves tools over whichever transport it is then connected to. The SDK turns a rejection into an error result. */
export function mcpServerOf(tools: readonly ServerTool[], version = "1"): McpServer {
  const server = new McpServer({ name: ownServerName, version });
  for (const { name, description, input, output, effect, call } of tools) {
    const annotations = { readOnlyHint: effect === "reads", destructiveHint: effect === "destroys" };
    const definition = { description, inputSchema: input, outputSchema: output, annotations };
    server.registerTool(name, definition, async (given, { signal }) => {
      const result = await call(given, signal);
      return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
    });
  }
  return server;
}
