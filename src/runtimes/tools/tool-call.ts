import { messageOf } from "../../base/errors.ts";
import type { NewEntry } from "../../chat/entry.ts";
import type { ToolCallBlock, ToolResultBlock } from "../../chat/message.ts";
import { runsTool } from "../client-tools.ts";
import {
  type CallingTurn,
  reportToolStart,
  requirePermission,
  throwIfStopped,
  toolContextOf,
} from "../permissions/gate.ts";
import { tools as ownTools } from "./catalog.ts";
import type { Tool, ToolOutput } from "./tool.ts";

export interface ToolCaller extends CallingTurn {
  /** Lists the tools beyond the built-in ones. */
  tools(): Promise<Tool[]>;
}

/** Runs one call if it may be run. Whatever goes wrong becomes its result, so no call is left unanswered. */
export async function answerCall(turn: ToolCaller, call: ToolCallBlock): Promise<NewEntry> {
  const answer = (content: ToolResultBlock["content"], isError: boolean): NewEntry => ({
    message: { role: "tool", blocks: [{ type: "tool_result", callId: call.id, content, isError }] },
  });
  try {
    const { clientTools } = turn.start;
    if (clientTools && runsTool(clientTools, call.name)) {
      const { content, isError } = await clientTools.resultOf(call.id, turn.signal);
      return answer(content, isError);
    }
    if (clientTools?.builtInTools === false) throw new Error(`There is no tool ${call.name}.`);
    const output = await run(turn, call);
    if (typeof output === "string") return answer([{ type: "text", text: output }], false);
    return { ...answer([output.file], false), files: [output.bytes] };
  } catch (error) {
    return answer([{ type: "text", text: messageOf(error) }], true);
  }
}

async function run(turn: ToolCaller, call: ToolCallBlock): Promise<ToolOutput> {
  throwIfStopped(turn.signal);
  const tools = [...ownTools, ...(await turn.tools())];
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) throw new Error(`There is no tool ${call.name}. Use one of ${tools.map(({ name }) => name).join(", ")}.`);
  const { access, run } = await tool.prepare(call.input, toolContextOf(turn));
  // File tools run in the server's own process, which no sandbox holds.
  if (turn.start.sandbox && "target" in access && access.target.inFolder === null)
    throw new Error("That is outside the working folder, which a sandbox confines you to.");
  await requirePermission(turn, call, access);
  const wasReported = await reportToolStart(turn, call.id, [access]);
  return run().finally(() => wasReported && turn.start.engine.afterTool(call.id));
}
