import { EventEmitter, once } from "node:events";
import type { Options, SDKMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { type BranchReader, isImported, type NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import type { ToolResultBlock } from "../../chat/message.ts";
import { searchBranch } from "../../continuity/branch.ts";
import { proseOfBlock } from "../../continuity/prose.ts";
import { isImage, isText } from "../../continuity/targets.ts";
import type { ClientTools } from "../client-tools.ts";
import type { EngineCallbacks, SessionStart } from "../runtime.ts";
import { ownServerName } from "../server-tools.ts";
import { runtimeId } from "./records.ts";
import { inMemoryTimerTools } from "./server-tools.ts";

/** The size is the largest that the binary allows a tool. It shows the model only the start of a longer result. */
const toolMeta = { "anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": 500_000 };

/** A session needs these when a host runs its tools. */
interface ClientToolSetup {
  start: SessionStart;
  options: Options;
  observe(message: SDKMessage): void;
}

export async function setUpClientTools(start: SessionStart, clientTools: ClientTools): Promise<ClientToolSetup> {
  const { engine, account, mcpServers } = start;
  const { text: instructions, added } = await firstInstructions(await engine.history(), start.instructions);
  const reply = new ReplyCompletion();
  const emit: EngineCallbacks["emit"] = (event) => {
    if (event.type !== "records") return engine.emit(event);
    engine.emit({ ...event, entries: [...added.splice(0), ...event.entries] });
    reply.noteRecorded(event.entries);
  };
  const instance = serverOf(clientTools, reply, engine.readFile);
  const options: Options = {
    mcpServers: { ...mcpServers, [ownServerName]: { type: "sdk", name: ownServerName, instance } },
    extraArgs: { allowedTools: [`mcp__${ownServerName}`, ...clientTools.tools.map(({ name }) => name)].join() },
    systemPrompt: { type: "preset", preset: "claude_code", append: instructions || undefined, snapshot: false },
    // This takes away only the binary's own tools of those names.
    disallowedTools: [...inMemoryTimerTools, ...clientTools.tools.map(({ name }) => name)],
    // A host's prompts run no slash commands, and attach no files that they name after an @.
    verbatimPrompts: true,
    env: {
      CLAUDE_AGENT_SDK_MCP_NO_PREFIX: "1",
      CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH: String(limits.instructionsChars),
      // The host would never receive a turn that the agent started by itself.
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
    start: { ...start, engine: { ...engine, emit } },
    options: { ...options, ...(!clientTools.builtInTools && bare) },
    observe: (message) => reply.observe(message),
  };
}

/**
 * In bare mode the binary adds nothing of its own to the messages. It then reads neither a login nor a key from a pipe,
 * but it also has no shell that could inherit the key.
 */
function bareMode(apiKey: string): Options["env"] {
  return { CLAUDE_CODE_SIMPLE: "1", ANTHROPIC_API_KEY: apiKey };
}

/** Handles the protocol's requests directly, because the server's `registerTool` takes no JSON Schema. */
function serverOf(
  { tools, resultOf }: ClientTools,
  reply: ReplyCompletion,
  readFile: EngineCallbacks["readFile"],
): McpServer {
  const mcp = new McpServer({ name: ownServerName, version: "1" }, { capabilities: { tools: {} } });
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
  readFile: EngineCallbacks["readFile"],
): Promise<CallToolResult["content"][number]> {
  if (block.type === "text" || !(isImage(block) || isText(block))) return { type: "text", text: proseOfBlock(block) };
  const content = Buffer.from(await readFile(block.hash));
  if (isText(block)) return { type: "text", text: content.toString() };
  return { type: "image", mimeType: block.mediaType, data: content.toString("base64") };
}

const type = "throughline-instructions";

/**
 * Gives the instructions that a branch was first sent with, and the entry that the log lacks to remember them. The
 * binary's own snapshot of the system prompt would do, but that one also holds on to each tool's first description and
 * schema.
 */
async function firstInstructions(branch: BranchReader, now: string): Promise<{ text: string; added: NewEntry[] }> {
  const entries = searchBranch(branch, {
    reads: ({ runtime, messageBytes }) => messageBytes > 0 || runtime === runtimeId,
    needsRecord: ({ messageBytes }) => messageBytes === 0,
    endsBefore: isImported,
  });
  for await (const { message, native } of entries) {
    // The message that told of newer instructions may have gone into a summary.
    if (message?.role === "summary") break;
    if (native?.json.startsWith(`{"type":"${type}"`)) return { text: JSON.parse(native.json).text, added: [] };
  }
  return { text: now, added: [{ native: { runtime: runtimeId, json: JSON.stringify({ type, text: now }) } }] };
}

/** The binary starts a tool while the reply still streams, and mirrors the reply later. This tells when both are over. */
class ReplyCompletion {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly recorded = new Set<string>();
  private announced: string[] = [];
  private state: "streaming" | "whole" | "broken" = "whole";

  observe(message: SDKMessage): void {
    if (message.type === "result") {
      this.announced = [];
      this.recorded.clear();
    } else if (message.type === "assistant" && !message.parent_tool_use_id) {
      for (const block of message.message.content) if (block.type === "tool_use") this.announced.push(block.id);
    } else if (message.type === "stream_event" && !message.parent_tool_use_id) {
      const { type } = message.event;
      if (type === "message_start") [this.state, this.announced] = ["streaming", []];
      if (type === "message_delta") this.state = "whole";
      // The binary invents a message_stop when the stream breaks off, and then waits for the tools that it has started.
      if (type === "message_stop" && this.state === "streaming") this.state = "broken";
      this.changes.emit("changed");
    }
  }

  noteRecorded(entries: readonly NewEntry[]): void {
    for (const block of entries.flatMap(({ message }) => message?.blocks ?? []))
      if (block.type === "tool_call") this.recorded.add(block.id);
    this.changes.emit("changed");
  }

  /** Rejects if the reply that holds this call broke off, or if its records never come, as on a full disk. */
  async waitFor(callId: string, signal: AbortSignal): Promise<void> {
    while (this.state === "streaming") await once(this.changes, "changed", { signal });
    if (this.state === "broken") throw new Error("The reply broke off, so this call was not run.");
    const giveUp = AbortSignal.any([signal, AbortSignal.timeout(limits.firstEventMs)]);
    while (![callId, ...this.announced].every((id) => this.recorded.has(id)))
      await once(this.changes, "changed", { signal: giveUp });
  }
}
