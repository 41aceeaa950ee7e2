import { execFile } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type CallToolResult, CallToolResultSchema, type Tool as Listed } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../base/errors.ts";
import { oneLine, shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import type { ServerReport } from "../../chat/loaded.ts";
import { fetchFor } from "../../network/fetch.ts";
import type { NamedServer } from "../setup/mcp-servers.ts";
import type { Tool, ToolContext } from "./tool.ts";

export type { Listed };

/** Connects to one MCP server. If the server dies, the next call starts it again. */
export class McpConnection {
  private client: Client | undefined;
  private connecting: Promise<Client> | undefined;
  private readonly closed = new AbortController();
  private readonly config: NamedServer["config"];
  /** A failure's words may repeat these, and must not show them. */
  private readonly secrets: string[] = [];

  constructor(
    private readonly server: NamedServer,
    private readonly context: Pick<ToolContext, "folder" | "env" | "sandbox">,
  ) {
    const { config, variables } = server;
    const values = { ...context.env, ...variables };
    const expand = (text: string): string =>
      text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (whole, name: string, fallback?: string) => {
        return (Object.hasOwn(values, name) ? values[name] : undefined) ?? fallback ?? whole;
      });
    // The shell of a helper expands variables itself.
    const revive = (key: string, value: unknown): unknown =>
      typeof value === "string" && key !== "headersHelper" ? expand(value) : value;
    this.config = variables ? JSON.parse(JSON.stringify(config), revive) : config;
  }

  async listTools(): Promise<Listed[]> {
    const signal = AbortSignal.any([this.closed.signal, AbortSignal.timeout(limits.mcpStartMs)]);
    const client = await this.connected();
    const listed: Listed[] = [];
    if (!client.getServerCapabilities()?.tools) return listed;
    let cursor: string | undefined;
    do {
      const page = await client.listTools({ cursor }, { signal });
      listed.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor);
    return listed;
  }

  reportOf(error: unknown): Required<ServerReport> {
    if (Object(error).code === 401) return { state: "needs_sign_in", detail: "it asks for a sign-in" };
    if (Object(error).name === "TimeoutError") return { state: "failed", detail: "it did not answer in time" };
    const { cause } = Object(error);
    const words = cause instanceof Error ? `${messageOf(error)}: ${cause.message}` : messageOf(error);
    const secrets = this.secrets.filter(({ length }) => length > 3).sort((a, b) => b.length - a.length);
    const detail = secrets.reduce((text, secret) => text.replaceAll(secret, "…"), words);
    return { state: "failed", detail: shorten(oneLine(detail), limits.failureDetailChars) };
  }

  async close(): Promise<void> {
    this.closed.abort();
    await this.client?.close();
  }

  private async connected(): Promise<Client> {
    if (!this.connecting && this.client?.transport) return this.client;
    this.connecting ??= this.connect().finally(() => {
      this.connecting = undefined;
    });
    return this.connecting;
  }

  private async connect(): Promise<Client> {
    const signal = AbortSignal.any([this.closed.signal, AbortSignal.timeout(limits.mcpStartMs)]);
    const transport = await this.newTransport(signal);
    signal.throwIfAborted();
    const client = new Client({ name: "throughline", version: "1" });
    this.client = client;
    try {
      await unlessAborted(client.connect(transport), signal);
      return client;
    } catch (error) {
      this.client = undefined;
      void client.close().catch(() => {});
      throw error;
    }
  }

  private async newTransport(signal: AbortSignal): Promise<Transport> {
    const { config, context } = this;
    const { folder: cwd, sandbox } = context;
    const { variables = {} } = this.server;
    const own = "command" in config ? config.env : {};
    const all = Object.entries({ ...context.env, CLAUDE_PROJECT_DIR: cwd, ...variables, ...own });
    const env = Object.fromEntries(all.filter((pair): pair is [string, string] => pair[1] !== undefined));
    const readable = variables.CLAUDE_PLUGIN_ROOT ? [variables.CLAUDE_PLUGIN_ROOT] : [];
    if ("command" in config) {
      this.secrets.push(...Object.values(config.env ?? {}));
      const { command, args } = sandbox?.confine(config, { readable }) ?? config;
      return new StdioClientTransport({ command, args, env, cwd, stderr: "ignore" });
    }
    const url = URL.parse(config.url);
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error("its url is no HTTP address, or lacks a variable");
    const headers = { ...config.headers };
    if (config.headersHelper) {
      const shell = { command: "sh", args: ["-c", config.headersHelper] };
      const { command, args } = sandbox?.confine(shell, { readable }) ?? shell;
      const named = { ...env, CLAUDE_CODE_MCP_SERVER_NAME: this.server.name, CLAUDE_CODE_MCP_SERVER_URL: config.url };
      try {
        Object.assign(
          headers,
          JSON.parse((await promisify(execFile)(command, args, { cwd, env: named, signal })).stdout),
        );
      } catch {
        // Both the command and its output may hold a secret.
        throw new Error("its headersHelper did not print a JSON object");
      }
    }
    const inUrl = [url.href, url.username, url.password, ...url.pathname.split("/"), ...url.searchParams.values()];
    this.secrets.push(...inUrl, ...Object.values(headers).flatMap((value) => String(value).split(" ")));
    const Remote = config.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    return new Remote(url, { requestInit: { headers }, fetch: fetchFor(context.env) });
  }

  toolOf({ name, description = "", inputSchema }: Listed): Tool {
    const call = async (input: unknown, signal: AbortSignal): Promise<string> => {
      const client = await unlessAborted(this.connected(), signal).catch((error) => {
        throw new Error(`The MCP server did not start: ${this.reportOf(error).detail}`);
      });
      const request = { method: "tools/call", params: { name, arguments: Object(input) } };
      const result = await client.request(request, CallToolResultSchema, { signal, timeout: limits.longestCommandMs });
      const text = shorten(textOfResult(result), limits.toolOutputChars);
      if (result.isError) throw new Error(text);
      return text;
    };
    const { $schema: _, ...schema } = inputSchema;
    return {
      // The name follows Claude Code's form, so that one history and one rule serve every model.
      name: `mcp__${this.server.name}__${name}`.replace(/[^\w-]/g, "_"),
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

/** A transport that is still opening heeds no signal. */
function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return Promise.race([work, once(signal, "abort").then(() => Promise.reject(signal.reason))]);
}

function textOfResult({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return part.uri;
    return part.type === "resource" && "text" in part.resource ? part.resource.text : `(${part.type} left out)`;
  });
  return parts.join("\n") || JSON.stringify(structuredContent) || "(No output.)";
}
