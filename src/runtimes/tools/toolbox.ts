import { setTimeout as sleep } from "node:timers/promises";
import { sortedEntries } from "../../base/sort-keys.ts";
import { limits } from "../../chat/limits.ts";
import type { AgentProcesses } from "../agent-processes.ts";
import { describeMcpFailure } from "../failure.ts";
import type { SessionStart } from "../runtime.ts";
import { accessOfServerTool, fullNameOf, type ServerTool } from "../server-tools.ts";
import {
  checkServer,
  keyOf,
  type NamedServer,
  noteLateServer,
  readMcpServers,
  unreadableServerFiles,
} from "../setup/mcp-servers.ts";
import { scopeOf } from "../setup/settings.ts";
import type { Listed, McpConnection } from "./mcp-connection.ts";
import type { Tool } from "./tool.ts";

type Notify = (text: string) => void;

/**
 * This holds what each server last listed, so that a slow start changes no request. A server that is in `slow` has
 * kept a turn waiting, and is not waited for again.
 */
const lastListed = new Map<string, Listed[]>();
const slow = new Set<string>();

/** Holds a session's tools beyond the built-in ones: the server's own, and those of the MCP servers. */
export class Toolbox {
  private readonly connections: McpConnection[] = [];
  /** The MCP servers have their own process family, because a stopped turn ends that of the commands. */
  private readonly family: ReturnType<AgentProcesses["newFamily"]>;
  private listed: Tool[] | undefined;
  private isClosed = false;

  /** The servers in `more` take the place of the user's Claude servers with their names. */
  constructor(
    private readonly start: SessionStart,
    processes: AgentProcesses,
    private readonly more: NamedServer[] = [],
  ) {
    this.family = processes.newFamily();
  }

  /**
   * The tools are listed once, since they are part of the cached prefix. What has to be left out is told to `notify`.
   */
  async tools(signal: AbortSignal, notify: Notify): Promise<Tool[]> {
    if (this.listed) return this.listed;
    const lists = await Promise.all(
      this.servers(notify).map(async (server) => ({ server, tools: await this.toolsOf(server, signal, notify) })),
    );
    const byName = new Map((this.start.tools ?? []).map(serverTool).map((tool) => [tool.name, tool]));
    for (const { server, tools } of lists) {
      if (server.file !== null && byName.size + tools.length > limits.addedTools) {
        const detail = `its ${tools.length} tools would be more than a request may have`;
        this.start.reportServer?.(server.name, { state: "failed", detail });
        notify(describeMcpFailure(server.name, detail));
        continue;
      }
      const unfit = tools.filter((tool) => {
        const fits = tool.name.length <= limits.toolNameChars && !byName.has(tool.name);
        if (fits) byName.set(tool.name, tool);
        return !fits;
      });
      const which = `${unfit[0]?.name}${unfit.length > 1 ? `, like ${unfit.length - 1} more,` : ""}`;
      if (unfit.length > 0)
        notify(`The tool ${which} is left out: its name is taken or too long. Rename its MCP server.`);
    }
    this.listed = [...byName.values()];
    return this.listed;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    if (this.connections.length === 0) return;
    await Promise.allSettled(this.connections.map((connection) => connection.close()));
    await this.family.end();
  }

  /** The project's own servers come first, so that they are never the ones that find no room. */
  private servers(notify: Notify): NamedServer[] {
    const scope = scopeOf(this.start);
    for (const { file, error } of unreadableServerFiles(scope)) notify(`${file} may name MCP servers. ${error}`);
    const byName = new Map(this.more.map((server) => [server.name, server]));
    for (const found of readMcpServers(scope)) {
      if (found.file !== null && byName.has(found.name)) continue;
      const server = checkServer(found);
      if (!("state" in server)) byName.set(server.name, server);
      else if (server.state === "failed") notify(describeMcpFailure(found.name, server.detail ?? ""));
    }
    const sorted = sortedEntries(Object.fromEntries(byName)).map(([, server]) => server);
    return [...sorted.filter(({ file }) => file === null), ...sorted.filter(({ file }) => file !== null)];
  }

  private async toolsOf(server: NamedServer, signal: AbortSignal, notify: Notify): Promise<Tool[]> {
    const { bound, sandbox, reportServer } = this.start;
    const { McpConnection } = await import("./mcp-connection.ts");
    signal.throwIfAborted();
    const connection = new McpConnection(server, { folder: bound.folder, env: this.family.env, sandbox });
    this.connections.push(connection);
    const key = keyOf(bound.folder, server);
    let wasLeftOut = false;
    const listing = connection.listTools().then(
      (listed) => {
        lastListed.set(key, listed);
        if (wasLeftOut) noteLateServer(key);
        else slow.delete(key);
        reportServer?.(server.name, { state: "connected" });
        return listed;
      },
      (error) => {
        const report = connection.reportOf(error);
        if (!this.isClosed) reportServer?.(server.name, report);
        return report.detail;
      },
    );
    const waited = sleep(slow.has(key) ? 0 : limits.mcpWaitMs, undefined, { signal, ref: false });
    let outcome = await Promise.race([listing, waited]);
    if (outcome === undefined) {
      slow.add(key);
      wasLeftOut = !lastListed.has(key);
      outcome = lastListed.get(key) ?? "it has not answered yet; a later turn gets them once it has";
      if (wasLeftOut) reportServer?.(server.name, { state: "failed", detail: "it has not answered yet" });
    }
    if (typeof outcome !== "string") return outcome.map((listed) => connection.toolOf(listed));
    notify(describeMcpFailure(server.name, outcome));
    return [];
  }
}

function serverTool(tool: ServerTool): Tool {
  const name = fullNameOf(tool);
  return {
    name,
    description: tool.description,
    input: tool.input,
    prepare: async (input, { signal }) => ({
      access: accessOfServerTool(tool),
      run: async () => JSON.stringify(await tool.call(input, signal)),
    }),
  };
}
