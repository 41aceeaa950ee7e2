import { once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type CallToolResult, CallToolResultSchema, type Tool as Listed } from "@modelcontextprotocol/sdk/types.js";
import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import type { McpServers } from "../../chat/mcp-servers.ts";
import type { Tool, ToolContext } from "./tool.ts";

/** Connects to one of a project's MCP servers. If the server dies, the next call starts it again. */
export class McpConnection {
  private client: Client | undefined;

  constructor(
    private readonly name: string,
    private readonly server: McpServers[string],
    private readonly context: Pick<ToolContext, "folder" | "env" | "sandbox">,
  ) {}

  async listTools(stopped: AbortSignal): Promise<Tool[]> {
    const signal = AbortSignal.any([stopped, AbortSignal.timeout(limits.mcpStartMs)]);
    const client = await this.connected(signal);
    const listed: Listed[] = [];
    let cursor: string | undefined;
    do {
      const page = await client.listTools({ cursor }, { signal });
      listed.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor);
    return listed.map((tool) => this.toolOf(tool));
  }

  async close(): Promise<void> {
    await this.client?.close();
  }

  private async connected(signal: AbortSignal): Promise<Client> {
    if (this.client?.transport) return this.client;
    const client = new Client({ name: "throughline", version: "1" });
    this.client = client;
    // A transport that is still opening does not heed the signal.
    const givenUp = once(signal, "abort").then(() => signal.throwIfAborted());
    try {
      await Promise.race([client.connect(this.newTransport()), givenUp]);
      return client;
    } catch (error) {
      this.client = undefined;
      void client.close().catch(() => {});
      throw error;
    }
  }

  private newTransport(): Transport {
    const { server, context } = this;
    if ("command" in server) {
      const variables = Object.entries({ ...context.env, ...server.env });
      const env = Object.fromEntries(variables.filter((pair): pair is [string, string] => pair[1] !== undefined));
      const { command, args } = context.sandbox?.confine(server) ?? server;
      return new StdioClientTransport({ command, args, env, cwd: context.folder, stderr: "ignore" });
    }
    const Remote = server.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    return new Remote(new URL(server.url), { requestInit: { headers: server.headers } });
  }

  private toolOf({ name, description = "", inputSchema }: Listed): Tool {
    const call = async (input: unknown, signal: AbortSignal): Promise<string> => {
      const client = await this.connected(AbortSignal.any([signal, AbortSignal.timeout(limits.mcpStartMs)]));
      const request = { method: "tools/call", params: { name, arguments: Object(input) } };
      const result = await client.request(request, CallToolResultSchema, { signal, timeout: limits.longestCommandMs });
      const text = shorten(textOfResult(result), limits.toolOutputChars);
      if (result.isError) throw new Error(text);
      return text;
    };
    const { $schema: _, ...schema } = inputSchema;
    return {
      // The name follows Claude Code's form, so that one history and one rule serve every model.
      name: `mcp__${this.name}__${name}`.replace(/[^\w-]/g, "_"),
      description,
      input: Object.assign({ properties: {} }, schema),
      // A server's word that a tool only reads is no reason to skip an approval.
      prepare: async (input, { signal }) => ({
        access: { kind: "tool", effect: "changes" },
        run: () => call(input, signal),
      }),
    };
  }
}

function textOfResult({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return part.uri;
    return part.type === "resource" && "text" in part.resource ? part.resource.text : `(${part.type} left out)`;
  });
  return parts.join("\n") || JSON.stringify(structuredContent) || "(No output.)";
}
