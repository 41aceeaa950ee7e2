import { sortedEntries } from "../../base/sort-keys.ts";
import { limits } from "../../chat/limits.ts";
import { messageOf } from "../../chat/problem.ts";
import type { AgentProcesses } from "../agent-processes.ts";
import { describeMcpFailure } from "../failure.ts";
import type { SessionStart } from "../runtime.ts";
import { fullNameOf, type ServerTool } from "../server-tools.ts";
import type { McpConnection } from "./mcp-connection.ts";
import type { Tool } from "./tool.ts";

/** Holds a session's tools beyond the built-in ones: the server's own, and those of the project's MCP servers. */
export class Toolbox {
  private readonly connections: McpConnection[] = [];
  /** The MCP servers have their own process family, because a stopped turn ends that of the commands. */
  private readonly family: ReturnType<AgentProcesses["newFamily"]>;
  private listed: Tool[] | undefined;

  constructor(
    private readonly start: SessionStart,
    processes: AgentProcesses,
  ) {
    this.family = processes.newFamily();
  }

  /**
   * The tools are listed once, since they are part of the cached prefix. What has to be left out is told to `notify`.
   */
  async tools(signal: AbortSignal, notify: (text: string) => void): Promise<Tool[]> {
    if (this.listed) return this.listed;
    const servers = sortedEntries(this.start.mcpServers ?? {});
    const lists = servers.map(async ([name, server]) => {
      const { McpConnection } = await import("./mcp-connection.ts");
      signal.throwIfAborted();
      const connection = new McpConnection(name, server, {
        folder: this.start.bound.folder,
        env: this.family.env,
        sandbox: this.start.sandbox,
      });
      this.connections.push(connection);
      return connection.listTools(signal).catch((error) => {
        signal.throwIfAborted();
        notify(describeMcpFailure(name, messageOf(error)));
        return [];
      });
    });
    const byName = new Map<string, Tool>();
    for (const tool of [...(this.start.tools ?? []).map(serverTool), ...(await Promise.all(lists)).flat()]) {
      if (tool.name.length <= limits.toolNameChars && !byName.has(tool.name)) byName.set(tool.name, tool);
      else notify(`The tool ${tool.name} is left out: its name is taken or too long. Rename its MCP server.`);
    }
    this.listed = [...byName.values()];
    return this.listed;
  }

  async close(): Promise<void> {
    if (this.connections.length === 0) return;
    await Promise.allSettled(this.connections.map((connection) => connection.close()));
    await this.family.end();
  }
}

function serverTool(tool: ServerTool): Tool {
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
