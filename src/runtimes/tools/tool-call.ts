import type { Environment } from "../../chat/config.ts";
import type { NewEntry } from "../../chat/entry.ts";
import type { ToolCallBlock, ToolResultBlock } from "../../chat/message.ts";
import { messageOf } from "../../chat/problem.ts";
import { runsTool } from "../embedder.ts";
import type { SessionStart, TurnSettings } from "../runtime.ts";
import { tools as ownTools } from "./catalog.ts";
import { decide } from "./permissions.ts";
import type { Access, Tool, ToolOutput } from "./tool.ts";

/** The turn that a call belongs to. */
export interface Caller {
  start: SessionStart;
  /** The environment of its commands. */
  env: Environment;
  signal: AbortSignal;
  /** They may change in mid-turn, as after an approval. */
  settings(): TurnSettings;
  /** Those beyond the built-in ones. */
  tools(): Promise<Tool[]>;
}

/** Runs one call if it may be run. Whatever goes wrong becomes its result, so no call is left unanswered. */
export async function answerCall(turn: Caller, call: ToolCallBlock): Promise<NewEntry> {
  const answer = (content: ToolResultBlock["content"], isError: boolean): NewEntry => ({
    message: { role: "tool", blocks: [{ type: "tool_result", callId: call.id, content, isError }] },
  });
  try {
    const { embedder } = turn.start;
    if (embedder && runsTool(embedder, call.name)) {
      const { content, isError } = await embedder.resultOf(call.id, turn.signal);
      return answer(content, isError);
    }
    if (embedder?.builtInTools === false) throw new Error(`There is no tool ${call.name}.`);
    const output = await run(turn, call);
    if (typeof output === "string") return answer([{ type: "text", text: output }], false);
    return { ...answer([output.file], false), files: [output.bytes] };
  } catch (error) {
    return answer([{ type: "text", text: messageOf(error) }], true);
  }
}

async function run(turn: Caller, call: ToolCallBlock): Promise<ToolOutput> {
  const { env, signal } = turn;
  throwIfStopped(signal);
  const tools = [...ownTools, ...(await turn.tools())];
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) throw new Error(`There is no tool ${call.name}. Use one of ${tools.map(({ name }) => name).join(", ")}.`);
  const { bound, sandbox } = turn.start;
  const prepared = await tool.prepare(call.input, { folder: bound.folder, env, signal, sandbox });
  // File tools run in the server's own process, which no sandbox holds.
  if (sandbox && "place" in prepared.access && prepared.access.place.inFolder === null)
    throw new Error("That is outside the working folder, which a sandbox confines you to.");
  await seekPermission(turn, call, prepared.access);
  if (prepared.access.kind === "read") return prepared.run();
  const { host } = turn.start;
  await host.beforeTool({ id: call.id, paths: prepared.access.kind === "edit" ? [prepared.access.place.path] : null });
  throwIfStopped(signal);
  return prepared.run().finally(() => host.afterTool(call.id));
}

/** Rejects with what the model is to be told. */
export async function seekPermission(turn: Caller, call: ToolCallBlock, access: Access): Promise<void> {
  const decision = decide(call, access, turn.settings());
  if (decision.kind === "refuse") throw new Error(decision.cause);
  if (decision.kind === "allow") return;
  const answer = await turn.start.host.approve(decision.request, turn.signal);
  throwIfStopped(turn.signal);
  if (answer.decision !== "deny") return;
  const denial = access.kind === "plan" ? "The user did not approve the plan." : "The user did not allow this call.";
  throw new Error(answer.reason ? `${denial} Their reason: ${answer.reason}` : denial);
}

function throwIfStopped(signal: AbortSignal): void {
  if (signal.aborted) throw new Error("The user stopped the turn before this call ran.");
}
