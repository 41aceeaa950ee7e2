import type { Options, SDKMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { limits } from "../../chat/limits.ts";
import type { ToolResultBlock } from "../../chat/message.ts";
import { proseOfBlock } from "../../continuity/prose.ts";
import { isImage, isText } from "../../continuity/targets.ts";
import type { ClientTools } from "../client-tools.ts";
import type { SessionHost, SessionStart } from "../runtime.ts";
import { hostServerName } from "../server-tools.ts";
import { firstInstructions } from "./first-instructions.ts";
import { fleetingTimers } from "./server-tools.ts";
import { WholeReply } from "./whole-reply.ts";

/** The size is the most that the binary lets a tool ask for. Of a longer result it shows the model only the start. */
const toolMeta = { "anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": 500_000 };

/** What a session needs when an embedder runs its tools. */
interface Embedded {
  start: SessionStart;
  options: Options;
  observe(message: SDKMessage): void;
}

export async function embed(start: SessionStart, clientTools: ClientTools): Promise<Embedded> {
  const { host, account, mcpServers } = start;
  const { text: instructions, added } = firstInstructions(await host.history(), start.instructions);
  const reply = new WholeReply();
  const emit: SessionHost["emit"] = (event) => {
    if (event.type !== "records") return host.emit(event);
    host.emit({ ...event, entries: [...added.splice(0), ...event.entries] });
    reply.noteRecorded(event.entries);
  };
  const instance = serverOf(clientTools, reply, host.readFile);
  const options: Options = {
    mcpServers: { ...mcpServers, [hostServerName]: { type: "sdk", name: hostServerName, instance } },
    extraArgs: { allowedTools: [`mcp__${hostServerName}`, ...clientTools.tools.map(({ name }) => name)].join() },
    systemPrompt: { type: "preset", preset: "claude_code", append: instructions || undefined, snapshot: false },
    // This takes away only the binary's own tools of those names.
    disallowedTools: [...fleetingTimers, ...clientTools.tools.map(({ name }) => name)],
    // No slash commands, and no reading of the files that a prompt names after an @.
    verbatimPrompts: true,
    env: {
      CLAUDE_AGENT_SDK_MCP_NO_PREFIX: "1",
      CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH: String(limits.instructionsChars),
      // Nobody would hear a turn that the agent started by itself.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      ...(!clientTools.builtInTools && account?.apiKey && bareMode(account.apiKey)),
    },
  };
  const bare: Options = {
    systemPrompt: { type: "custom", prompt: instructions, snapshot: false },
    tools: [],
    settingSources: [],
    strictMcpConfig: true,
    hooks: {},
  };
  return {
    start: { ...start, host: { ...host, emit } },
    options: { ...options, ...(!clientTools.builtInTools && bare) },
    observe: (message) => reply.hear(message),
  };
}

/**
 * In bare mode the binary adds nothing of its own to the messages. It then reads neither a login nor a key from a pipe,
 * but it also has no shell that could inherit the key.
 */
function bareMode(apiKey: string): Options["env"] {
  return { CLAUDE_CODE_SIMPLE: "1", ANTHROPIC_API_KEY: apiKey };
}

/** On the protocol's own requests, because the server's `registerTool` takes no JSON Schema. */
function serverOf({ tools, resultOf }: ClientTools, reply: WholeReply, readFile: SessionHost["readFile"]): McpServer {
  const mcp = new McpServer({ name: hostServerName, version: "1" }, { capabilities: { tools: {} } });
  mcp.server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map((tool) => ({ ...tool, _meta: toolMeta })),
  }));
  mcp.server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const callId = String(params._meta?.["claudecode/toolUseId"]);
    await reply.waitFor(callId, signal);
    const { content, isError } = await resultOf(callId, signal);
    return { isError, content: await Promise.all(content.map((block) => partOf(block, readFile))) };
  });
  return mcp;
}

async function partOf(
  block: ToolResultBlock["content"][number],
  readFile: SessionHost["readFile"],
): Promise<CallToolResult["content"][number]> {
  if (block.type === "text" || !(isImage(block) || isText(block))) return { type: "text", text: proseOfBlock(block) };
  const content = Buffer.from(await readFile(block.hash));
  if (isText(block)) return { type: "text", text: content.toString() };
  return { type: "image", mimeType: block.mediaType, data: content.toString("base64") };
}
